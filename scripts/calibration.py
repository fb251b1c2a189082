"""Prints the figures in docs/simulator.md."""

from datetime import date

from streams.events.times import to_day
from trainers.simulator import simulate
from trainers.simulator.calibration import measure, measure_treatment

if __name__ == "__main__":
    last_day = to_day(date(2026, 1, 1))
    for name, value in measure(simulate(10_000, 0, last_day), last_day).items():
        print(f"{name:25} {value}")
    for name, value in measure_treatment(simulate(4000, 0, last_day, "glp1"), last_day).items():
        print(f"glp1 {name:20} {value}")
