import pytest

from streams.errors import WeighpointError
from streams.monitor.rules import rules_in
from tests.support import Program, event, losing, person, story, why

LIMITS = [{"measurement": "Systolic BP", "above": 160, "below": 90}]
LIMITS += [{"measurement": "glucose", "below": 3.9}]


def measured(day, value, kind="systolic_bp", **fields):
    return event("measurement", day, kind=kind, value=value, **fields)


def told(*events, **rules):
    participant = person([*losing(61), *events], 60, limits=LIMITS, **rules)
    return story(participant, "measurement_limit"), participant


def test_it_opens_beyond_either_limit_and_resolves_with_a_value_within():
    values = {5: 160, 10: 172, 12: 181, 20: 150, 25: 85, 27: 90}
    alerts, participant = told(*(measured(day, value) for day, value in values.items()))
    assert [each[1:] for each in alerts] == [(10, 20), (25, 27)]
    assert list(map(why, participant.alerts)) == [
        "Systolic bp was 172 on 16 Jan 2025, above the limit of 160.",
        "Systolic bp was 85 on 31 Jan 2025, below the limit of 90.",
    ]


def test_an_old_value_stops_counting_and_other_kinds_never_do():
    others = measured(3, 9000, "steps"), event("activity", 4, kind="glucose")
    assert told(measured(10, 172), *others)[0] == [("measurement_limit", 10, 38)]
    assert told(measured(10, 172), off=["measurement_limit"])[0] == []


def test_the_latest_of_a_day_counts_and_without_times_the_worst():
    assert told(measured(50, 172, clock="T08:00Z"), measured(50, 140, clock="T08:10Z"))[0] == []
    for values in ((172, 140), (140, 172)):
        assert len(told(*(measured(50, each) for each in values))[0]) == 1


def test_a_retracted_value_does_not_count():
    wrong = measured(10, 1720, event_id="m1")
    assert told(wrong, event("retracted", 11, target_id="m1"))[0] == [("measurement_limit", 10, 11)]


def test_a_second_measurement_is_news():
    alerts, participant = told(measured(50, 172), measured(52, 3.1, "glucose"), measured(53, 170))
    assert [each[1:] for each in alerts] == [(50, 52), (52, None)]
    assert "Glucose was 3.1" in why(participant.alerts[1])


def test_limits_are_stored_and_reach_other_processes(place):
    Program(place, programs={"heart": {"preset": "online", "limits": LIMITS}})
    worker = Program(place)
    enrolled = event("enrolled", 0, program="heart")
    worker.day(0, enrolled, measured(0, 172), measured(0, 172, who="elsewhere"))
    assert worker.delivered() == [("measurement_limit", "opened")]


@pytest.mark.parametrize(
    "limit", [{}, {"over": 1}, {"above": "high"}, {"above": 1, "below": 2}, {"above": "nan"}]
)
def test_a_limit_that_makes_no_sense_is_refused(limit):
    with pytest.raises(WeighpointError, match="limits"):
        rules_in({"limits": [{"measurement": "steps", **limit}]})
