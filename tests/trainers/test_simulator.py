import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from streams.events.schema import Medication
from streams.events.times import to_day
from streams.monitor.weight.patterns import PATTERNS
from tests.support import PARSER, on
from trainers.simulator import people, simulate
from trainers.simulator.calibration import measure, measure_treatment

LAST_DAY = to_day(on(0))


@pytest.fixture(scope="module")
def cohort():
    return list(people(3000, 5, LAST_DAY))


def test_the_seed_decides_everything():
    assert simulate(5, 1, LAST_DAY) == simulate(5, 1, LAST_DAY) != simulate(5, 2, LAST_DAY)


@pytest.mark.parametrize("program", ["online", "group", "clinic", "glp1"])
def test_every_event_is_valid_and_marked(program):
    for event in simulate(60, 1, LAST_DAY, program):
        assert PARSER.json(msgspec.json.encode(event)).source == "simulated"


def test_it_has_every_pattern_and_cadence(cohort):
    assert {person.pattern for person, _ in cohort} == set(PATTERNS)
    assert {person.cadence for person, _ in cohort} == {"daily", "weekly", "visits"}


def test_it_matches_the_published_figures(cohort):
    figures = measure([event for _, events in cohort for event in events], LAST_DAY)
    published = {
        "lost_percent": (7.9, 0.5),
        "lost_percent_sd": (5.1, 0.5),
        "days": (133, 8),
        "days_sd": (69, 8),
        "steady_decrease": (30.6, 4),
        "plateau_then_decline": (15.8, 4),
        "plateau_then_increase": (46.9, 4),
        "no_substantial_decrease": (6.7, 2),
        "retained": (63, 4),
        "day_to_day_kg": (0.5, 0.15),
    }
    for name, (value, tolerance) in published.items():
        assert figures[name] == pytest.approx(value, abs=tolerance), name
    assert figures["retained_if_losing"] > figures["retained_if_not"] + 3


def test_drug_treatment_has_its_loss_its_stops_and_its_regain():
    treated = list(people(1000, 0, LAST_DAY, "glp1"))
    events = [event for _, theirs in treated for event in theirs]
    figures = measure_treatment(events, LAST_DAY)
    assert figures["lost_percent"] == pytest.approx(15, abs=1.5)
    assert figures["under_5_percent"] == pytest.approx(100 / 7, abs=4)
    assert {e.status for e in events if isinstance(e, Medication)} == {"dispensed", "stopped"}
    _, stops, lost = next(p.course for p, _ in treated if 100 < (p.course.stops or 0) < 365)
    assert lost[stops + 365] == pytest.approx(lost[stops] / 3, rel=0.05)


def test_profiles_follow_tokyo_and_predict_dropout_only_weakly(cohort):
    table = pd.get_dummies(pd.DataFrame([person.profile for person, _ in cohort])).astype(float)
    tokyo = {
        "age": 49.3,
        "bmi": 42,
        "waist_cm": 123,
        "hba1c": 7.6,
        "diabetes": 0.765,
        "sex_male": 0.42,
    }
    assert table[list(tokyo)].mean().to_dict() == pytest.approx(tokyo, rel=0.05)
    left = np.array([person.leaves is not None for person, _ in cohort])
    scaled = (table - table.mean()) / table.std()
    assert (
        0.55 < cross_val_score(LogisticRegression(), scaled, left, scoring="roc_auc").mean() < 0.65
    )
