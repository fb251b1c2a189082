"""The profile fields that Weighpoint knows, with their units and usual spellings.

A profile is stored as it came. This module reads it, alike for training and for serving.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from streams.events.schema import KG_PER, Profile
from streams.events.times import to_day

# Dictionary fields under their own names, as numbers, and each column as it came, after OWN.
Values = dict[str, float | str]
OWN = "profile."


class Measure(NamedTuple):
    """A unit that a field is written in."""

    suffixes: str
    convert: Callable[[float], float]
    # A value whose column names no unit is in this one if it lies here. No two ranges overlap.
    telltale: tuple[float, float] = (math.inf, math.inf)


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Literal["number", "flag", "choice"]
    aliases: str = ""
    unit: str = ""
    limits: tuple[float, float] = (0, 1)  # outside them it is a typo, or a code such as 999
    measures: tuple[Measure, ...] = ()
    choices: tuple[str, ...] = ()  # the spellings of 0, of 1, and so on
    private: bool = False  # never named in an alert, which may travel by mail or chat

    @property
    def spellings(self) -> list[str]:
        return self.aliases.split()


_NO, _YES = "no n false f 0 never absent", "yes y true t 1 present"
_BLANK = {"", "na", "n_a", "nan", "null", "unknown", "missing", "not_reported"}
_ANSWERS: Values = {"no": 0.0, "false": 0.0, "yes": 1.0, "true": 1.0}
_AS_GIVEN = Measure("", float, (-math.inf, math.inf))
_CM = ("cm", float)
_INCHES = ("in inch inches", lambda inches: inches * 2.54)
_MASS = (Measure("kg", float), Measure("lb lbs", lambda lb: lb * KG_PER["lb"]))


def _flag(name: str, label: str, aliases: str, *, private: bool = True) -> Field:
    return Field(name, label, "flag", aliases, choices=(_NO, _YES), private=private)


_FIELDS = (
    Field("age", "age", "number", "age_years age_yrs age_at_enrolment age_at_enrollment",
          "years", (2, 110)),
    Field("sex", "sex", "choice", "gender sex_at_birth",
          choices=("female f woman w", "male m man")),
    Field("height_cm", "height", "number", "height", "cm", (100, 240),
          (Measure(*_CM, (100, 240)), Measure(*_INCHES, (40, 94)),
           Measure("m", lambda m: m * 100, (1, 2.4)))),
    Field("weight_kg", "weight at intake", "number",
          "weight baseline_weight start_weight starting_weight initial_weight",
          "kg", (30, 400), _MASS),
    Field("bmi", "BMI", "number", "body_mass_index bmi_kg_m2 bmi_kg_m² baseline_bmi",
          "kg/m²", (12, 120)),
    Field("waist_cm", "waist", "number", "waist waist_circumference wc", "cm", (45, 250),
          (Measure(*_CM, (68, 250)), Measure(*_INCHES, (20, 58)))),
    Field("systolic_bp", "systolic pressure", "number",
          "sbp systolic systolic_blood_pressure bp_systolic", "mmHg", (60, 280),
          (Measure("mmhg", float, (60, 280)),), private=True),
    Field("hba1c", "HbA1c", "number", "a1c hb_a1c hemoglobin_a1c haemoglobin_a1c", "%", (3, 20),
          (Measure("percent pct", float, (3, 19.9)),
           Measure("mmol_mol ifcc", lambda ifcc: ifcc * 0.09148 + 2.152, (20, 195))),
          private=True),
    Field("glucose_mmol_l", "blood glucose", "number",
          "glucose blood_glucose fasting_glucose fpg", "mmol/L", (2, 35),
          (Measure("mmol_l mmol", float, (2, 35)),
           Measure("mg_dl", lambda mg: mg / 18.016, (40, 630))), private=True),
    Field("findrisc", "FINDRISC", "number", "findrisk findrisc_score findrisk_score",
          "points", (0, 26), private=True),
    Field("discharge_weight_kg", "weight at discharge", "number",
          "discharge_weight discharge_body_weight", "kg", (30, 400), _MASS),
    _flag("diabetes", "type 2 diabetes", "t2d t2dm dm type_2_diabetes type2_diabetes diabetic"),
    _flag("oral_antidiabetic", "oral antidiabetic drugs",
          "oad oha oral_antidiabetics oral_antidiabetic_drugs oral_hypoglycemic_agent"),
    _flag("insulin", "insulin", "insulin_use insulin_therapy on_insulin"),
    _flag("glp1", "a GLP-1 receptor agonist", "glp_1 glp1_ra glp_1_ra glp_1_analogs"),
    _flag("hypertension", "hypertension", "htn high_blood_pressure"),
    _flag("bp_medication", "blood-pressure medication",
          "bp_meds blood_pressure_medication antihypertensive antihypertensives"),
    _flag("psychiatric_disease", "psychiatric disease",
          "psychiatric psychiatric_disorder mental_illness"),
    _flag("depression", "depression", "depressed depressive_disorder"),
    _flag("insomnia", "insomnia", ""),
    _flag("antipsychotic", "antipsychotic drugs",
          "antipsychotics antipsychotic_use antipsychotic_drug_use"),
    Field("smoker", "smoking", "flag", "smoking smokes smoking_status current_smoker tobacco_use",
          choices=(f"{_NO} former ex past non_smoker ex_smoker former_smoker never_smoker",
                   f"{_YES} current smoker current_smoker daily occasional")),
    _flag("daily_activity", "30 minutes' activity a day",
          "physical_activity physically_active daily_exercise", private=False),
    _flag("daily_fruit_vegetables", "fruit or vegetables every day",
          "fruit_vegetables fruit_veg daily_fruit_veg fruit_vegetable_intake", private=False),
    _flag("past_high_glucose", "high blood glucose in the past",
          "high_glucose high_blood_glucose history_of_high_glucose"),
    Field("family_diabetes", "diabetes in the family", "choice",
          "family_history family_history_diabetes family_history_of_diabetes diabetes_history",
          choices=("none no n false 0", "second_degree second 2nd_degree grandparent aunt uncle "
                   "cousin", "first_degree first 1st_degree parent mother father sibling child"),
          private=True),
    _flag("encouraged_to_walk", "encouragement to walk or cycle",
          "encouragement encouragement_to_walk encouragement_to_walk_bicycle", private=False),
)  # fmt: skip
FIELDS = {field.name: field for field in _FIELDS}
_BORN = ("date_of_birth", "birth_date", "birthdate", "dob")


def _columns() -> dict[str, tuple[Field, tuple[Measure, ...], bool]]:
    """For each spelling: its field, the units it may be in, and whether it names the unit."""
    columns: dict[str, tuple[Field, tuple[Measure, ...], bool]] = {}
    for field in _FIELDS:
        for stem in (field.name, *field.spellings):
            columns.setdefault(stem, (field, field.measures, False))
            for measure in field.measures:
                for suffix in measure.suffixes.split():
                    columns[f"{stem}_{suffix}"] = (field, (measure,), True)
    return columns


_COLUMNS = _columns()


@lru_cache(maxsize=1 << 12)
def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text.casefold()).strip("_")


def read_profile(profile: Profile, day: int | None = None, kg: float = math.nan) -> Values:
    """`day` is the day of enrolment and `kg` the weight then, for what must be worked out."""
    values: Values = {}
    for entries in map(_entries, profile, profile.values()):
        values |= entries
    born = values.pop("born", None)
    if "age" not in values and isinstance(born, float) and day is not None and day > born:
        values["age"] = (day - born) // 365.25
    weight, height = values.get("weight_kg", kg), values.get("height_cm")
    if "bmi" not in values and height and weight == weight:
        values["bmi"] = round(float(weight) / (float(height) / 100) ** 2, 1)
    if "findrisc" not in values and (score := findrisc(values)) is not None:
        values["findrisc"] = score
    return values


def findrisc(values: Values) -> float | None:
    """The Finnish Diabetes Risk Score, if all its items are known."""
    try:
        age, male, bmi, waist, active, greens, medicated, glucose, family = (
            float(values[name]) for name in _FINDRISC_ITEMS
        )
    except KeyError:
        return None
    raised, high = (94, 102) if male else (80, 88)
    return (
        (4 if age >= 65 else 3 if age >= 55 else 2 if age >= 45 else 0)
        + (3 if bmi > 30 else 1 if bmi >= 25 else 0)
        + (4 if waist > high else 3 if waist >= raised else 0)
        + 2 * (1 - active)
        + (1 - greens)
        + 2 * medicated
        + 5 * glucose
        + (0, 3, 5)[int(family)]
    )


_FINDRISC_ITEMS = (
    *("age", "sex", "bmi", "waist_cm", "daily_activity", "daily_fruit_vegetables"),
    *("bp_medication", "past_high_glucose", "family_diabetes"),
)


def number(cell: object) -> float | None:
    """Also with a decimal comma. `1,200` could be either, and is no number."""
    if isinstance(cell, str):
        cell = re.sub(r"^(-?\d+),(\d{1,2})$", r"\1.\2", cell.strip().removesuffix("%"))
    try:
        value = float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return value if abs(value) < 1e15 else None


def with_unit(cell: object) -> tuple[float | None, str]:
    """`104 cm` as its number and its unit, which is empty for a bare number."""
    if match := re.fullmatch(r"\s*([\d.,]+)\s*([A-Za-z][A-Za-z/]*)\s*", str(cell)):
        return number(match[1]), slug(match[2])
    return number(cell), ""


def field_of(column: str) -> str | None:
    """The dictionary field that a column's name spells."""
    if column in ("male", "female"):
        return "sex"
    return _COLUMNS[column][0].name if column in _COLUMNS else None


@lru_cache(maxsize=1 << 14, typed=True)
def _entries(column: str, cell: bool | float | str | None) -> Values:
    name, value = slug(column), number(cell)
    word = slug(str(cell)) if value is None else f"{value:g}"
    if cell is None or word in _BLANK:
        return {}
    amount, unit = with_unit(cell)
    if unit and amount is not None and f"{name}_{unit}" in _COLUMNS:
        return _entries(f"{name}_{unit}", amount)
    if name in _BORN:
        try:
            return {"born": float(to_day(date.fromisoformat(str(cell)[:10])))}
        except ValueError:
            return {}
    # Every column is also the program's own, for when it is coded in a way that the dictionary
    # does not know, such as physical_activity in minutes.
    text = "_".join(str(cell).casefold().split())  # `<50k` and `>50k` have one slug
    own = _ANSWERS.get(word, text) if value is None else value
    entries: Values = {OWN + name: own}
    if name in ("male", "female") and own in (0, 1):
        entries["sex"] = float(own == (name == "male"))
    elif name in _COLUMNS:
        field, measures, named = _COLUMNS[name]
        for code, spellings in enumerate(field.choices):
            if word in spellings.split():
                entries[field.name] = float(code)
        if field.kind == "number" and value is not None:
            for measure in measures or (_AS_GIVEN,):
                converted, (least, most) = measure.convert(value), measure.telltale
                if (named or least <= value <= most) and (
                    field.limits[0] <= converted <= field.limits[1]
                ):
                    entries[field.name] = converted
    return entries


def json_schema() -> dict[str, dict[str, Any]]:
    """The dictionary as the `properties` of a profile. It describes, and refuses nothing."""
    return {field.name: {"description": describe(field)} for field in _FIELDS}


def describe(field: Field) -> str:
    if field.kind == "number":
        values = f"{field.limits[0]:g} to {field.limits[1]:g} {field.unit}"
    else:
        values = " or ".join(spellings.split()[0] for spellings in field.choices)
    also = f" Also spelled {', '.join(field.spellings)}." if field.spellings else ""
    return f"{field.label[0].upper()}{field.label[1:]}: {values}.{also}"
