import numpy as np
import pytest

from streams.events.profile import FIELDS, read_profile
from streams.events.times import to_day
from streams.monitor.baseline import DISCHARGE, WEIGHTS, baseline
from tests.support import ROOT, day_of, event, on, weigh
from tests.trainers.support import intake_rows, table

LOW_RISK = {
    **{"age": 44, "sex": "male", "bmi": 24.9, "waist_cm": 93, "daily_activity": True},
    **{"daily_fruit_vegetables": True, "bp_medication": False, "past_high_glucose": False},
    "family_diabetes": "none",
}


@pytest.mark.parametrize(
    ("column", "cell", "field", "value"),
    [
        ("Gender", "F", "sex", 0),
        ("male", 1, "sex", 1),
        ("female", "yes", "sex", 0),
        ("Waist (in)", 40, "waist_cm", 101.6),
        ("waist", 104, "waist_cm", 104),
        ("waist_cm", 55, "waist_cm", 55),
        ("waist", 63, "waist_cm", None),  # a slim waist in cm, or a very large one in inches
        ("HEIGHT", 70, "height_cm", 177.8),
        ("height", "1,70", "height_cm", 170),
        ("HbA1c (mmol/mol)", 48, "hba1c", 6.54),
        ("A1c", "6.5%", "hba1c", 6.5),
        ("Smoking status", "Former", "smoker", 0),
        ("GLP-1", "Y", "glp1", 1),
        ("Income", ">50K ", "profile.income", ">50k"),
        ("waist", "63 in", "waist_cm", 160.02),
        ("weight_kg", "91.5kg", "weight_kg", 91.5),
        ("weight", 200, "weight_kg", None),
        ("age", 999, "age", None),
        ("age", "N/A", "age", None),
    ],
)
def test_usual_spellings_and_units(column, cell, field, value):
    assert read_profile({column: cell}).get(field) == pytest.approx(value, abs=0.01)


def test_age_and_bmi_are_worked_out():
    values = read_profile({"dob": "1975-06-01", "height_cm": 200}, to_day(on(0)), kg=120)
    assert (values["age"], values["bmi"]) == (49, 30)


@pytest.mark.parametrize(
    ("change", "points"),
    [
        ({}, 0),
        *(({"age": age}, n) for age, n in ((45, 2), (54, 2), (55, 3), (64, 3), (65, 4))),
        *(({"bmi": bmi}, n) for bmi, n in ((25, 1), (30, 1), (30.1, 3))),
        *(({"waist_cm": cm}, n) for cm, n in ((94, 3), (102, 3), (103, 4))),
        *(({"sex": "f", "waist_cm": cm}, n) for cm, n in ((79, 0), (80, 3), (88, 3), (89, 4))),
        ({"daily_activity": "no"}, 2),
        ({"daily_fruit_vegetables": 0}, 1),
        ({"bp_medication": "yes"}, 2),
        ({"past_high_glucose": True}, 5),
        ({"family_diabetes": "second_degree"}, 3),
        ({"family_diabetes": "Parent"}, 5),
        ({"findrisc": 17}, 17),
        ({"waist_cm": None}, None),
    ],
)
def test_findrisc(change, points):
    assert read_profile(LOW_RISK | change).get("findrisc") == points


def test_a_known_column_in_an_unknown_coding_is_still_used():
    rows = [row | {"physical_activity": str(n % 8)} for n, row in enumerate(intake_rows(80))]
    features = table(rows).features
    assert features["profile.physical_activity"].count() == 80
    assert {"age", "profile.plan=family_plan"} < set(features)
    assert not {"profile.age", "profile.id", "profile.dropout"} & set(features)


def test_ten_weights_are_evenly_spaced_over_the_first_fortnight():
    weights = [weigh(0, 100), weigh(7, 98.6), weigh(14, 97.2), weigh(16, 95)]
    discharged = event("enrolled", 0, profile={"discharge_weight_kg": 96})
    cohort = day_of(weights, [weigh(0, 80)], [discharged, *weights], until=20)
    columns = baseline(cohort, np.arange(3), [*WEIGHTS, DISCHARGE])
    changes = -0.2 * np.linspace(0, 14, 10)[1:]
    assert [columns[name][0] for name in WEIGHTS] == pytest.approx([100, *changes])
    assert columns[DISCHARGE] == pytest.approx([-2.8, np.nan, -4], nan_ok=True)
    assert (columns["early_kg_a_day"][0], columns["early_records"][0]) == pytest.approx((-0.2, 3))


def test_a_tables_weights_may_carry_their_unit():
    row = {"weight_day0": "100 kg", "weight_day14_lb": "220.462", "dropout": "0"}
    (weights,) = table([row], "day14").rows([WEIGHTS[0], WEIGHTS[-1]])
    assert weights == pytest.approx([100, 0], abs=0.01)


def test_the_manual_lists_every_field_and_spelling():
    page = (ROOT / "docs/profile.md").read_text(encoding="utf-8")
    names = [name for field in FIELDS.values() for name in (field.name, *field.spellings)]
    assert [name for name in names if f"`{name}`" not in page] == []
