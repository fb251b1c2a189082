import pytest

from tests.monitor.support import alerts_of, through
from tests.support import event, losing, person, story, visit, weigh, why


def dispensed(day, **more):
    supply = {"drug": "semaglutide", "dose_mg": 0.5, "days_supply": 28}
    return event("medication", day, status="dispensed", **supply, **more)


def test_a_refill_is_overdue_after_a_week_until_the_next_or_a_stop():
    supplies = [dispensed(0), dispensed(34), dispensed(75)]
    events = [*losing(150), *supplies, event("medication", 115, status="stopped")]
    participant = person(events, program="glp1")
    assert story(participant) == [("refill_overdue", 69, 75), ("refill_overdue", 110, 115)]
    assert why(participant.alerts[0]) == (
        "The supply of semaglutide (0.5 mg) dispensed on 9 Feb 2025 ran out on 9 Mar 2025, "
        "and no refill or stop is recorded."
    )


def test_the_checkpoint_is_5_percent_on_day_180_of_treatment():
    weights = through((0, 100), (220, 96))
    treated = person([*weights, dispensed(30)], program="glp1")
    assert story(treated, "low_response", "slow_start") == [("low_response", 210, None)]
    (alert,) = alerts_of(treated, "low_response")
    assert why(alert).endswith("the 5% loss expected by day 180 of treatment.")
    assert story(person(weights, program="glp1"), "low_response") == [("low_response", 180, None)]


@pytest.mark.parametrize(("before", "after", "is_low"), [(92, 91, True), (106, 99, False)])
def test_the_response_counts_from_the_weight_at_the_start_of_treatment(before, after, is_low):
    weights = through((0, 100), (60, before), (120, before), (300, after))
    alerts = alerts_of(person([*weights, dispensed(120)], program="glp1"), "low_response")
    said = [why(alert).split(" to ")[0] for alert in alerts]
    assert said == ["Down 1.0 kg (1.0%) in the 180 days"] * is_low


def test_a_weight_from_long_before_treatment_is_not_its_baseline():
    events = [weigh(0, 110), dispensed(100), *through((0, 100), (300, 100))[103:]]
    assert story(person(events, program="glp1"), "low_response") == [("low_response", 283, None)]


def test_a_supply_that_two_sources_state_counts_once_and_an_early_refill_adds_to_it():
    supplies = [dispensed(0), dispensed(0, source="pharmacy", event_id="rx"), dispensed(21)]
    participant = person([*losing(100), *supplies], program="glp1")
    assert story(participant) == [("refill_overdue", 63, None)]


def test_stopping_another_drug_on_the_day_of_a_supply_is_a_switch():
    stop = event("medication", 0, status="stopped", drug="liraglutide")
    participant = person([*losing(50), stop, dispensed(0)], program="glp1")
    assert story(participant) == [("refill_overdue", 35, None)]


def test_silence_takes_a_fortnight_and_one_missed_visit_alerts():
    participant = person([*losing(21), visit(10, "missed")], until=40, program="glp1")
    assert story(participant) == [("missed_appointments", 10, None), ("silent", 35, None)]


def test_a_kind_can_be_switched_off():
    assert story(person(losing(21), until=40, off=["silent"])) == []
