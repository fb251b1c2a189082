"""The 25 inputs of the Tokyo study's network."""

from streams.monitor.baseline import DISCHARGE, WEIGHTS

BINARY = (
    *("sex", "oral_antidiabetic", "insulin", "glp1", "diabetes", "hypertension"),
    *("psychiatric_disease", "depression", "insomnia", "antipsychotic"),
)
CONTINUOUS = (DISCHARGE, "age", "waist_cm", "systolic_bp", "hba1c")
INPUTS = (*BINARY, *CONTINUOUS, *WEIGHTS)
