from tests.monitor.support import alerts_of, through
from tests.support import event, losing, person, story, visit, why


def dispensed(day):
    supply = {"drug": "semaglutide", "dose_mg": 0.5, "days_supply": 28}
    return event("medication", day, status="dispensed", **supply)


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


def test_silence_takes_a_fortnight_and_one_missed_visit_alerts():
    participant = person([*losing(21), visit(10, "missed")], until=40, program="glp1")
    assert story(participant) == [("missed_appointments", 10, None), ("silent", 35, None)]


def test_a_kind_can_be_switched_off():
    assert story(person(losing(21), until=40, off=["silent"])) == []
