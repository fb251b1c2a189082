import pytest

from streams.events.identity import event_id
from streams.monitor.history import add as limits
from streams.monitor.history.add import OUTCOMES, Outcome
from streams.monitor.history.log import gather
from tests.support import daily, day_of, event, on, person, weigh


def outcomes(*events):
    gathered = gather(events, "UTC")
    return OUTCOMES[gathered.added.outcome].tolist(), gathered.histories()[0]


def test_a_repeat_is_a_duplicate_with_or_without_its_shown_id():
    reading = weigh(0, 80)
    found, history = outcomes(reading, reading, weigh(0, 80, event_id=event_id(reading)))
    assert found == [Outcome.ADDED, Outcome.DUPLICATE, Outcome.DUPLICATE]
    assert [each.event_id for each in history.events()] == [event_id(reading)]


@pytest.mark.parametrize("step", [1, -1])
def test_a_higher_revision_replaces(step):
    summary = person(
        [weigh(0, 80, event_id="w"), weigh(0, 81, event_id="w", revision=2)][::step]
    ).summary
    assert (summary.weigh_ins, summary.last_kg) == (1, 81)


def test_one_id_for_three_days_keeps_all_and_reports_it():
    events = daily([80, 80.1, 80.2], event_id="same")
    found, history = outcomes(*events)
    assert found == [Outcome.ADDED, Outcome.CONFLICT, Outcome.CONFLICT]
    assert history.conflicts() == ["same"]
    assert person(events).summary.weigh_ins == 3


def test_a_retraction_may_come_before_its_target():
    events = [event("retracted", 0, target_id="w"), weigh(0, 80), weigh(1, 81, event_id="w")]
    assert person(events).summary.last_kg == 80


def test_a_retraction_can_be_retracted():
    events = [weigh(0, 80, event_id="w"), event("retracted", 1, target_id="w", event_id="r")]
    assert person(events).summary.weigh_ins == 0
    assert person([*events, event("retracted", 2, target_id="r")]).summary.weigh_ins == 1


def test_an_exit_can_be_retracted():
    events = [weigh(0, 80), event("exited", 1, event_id="x"), event("retracted", 2, target_id="x")]
    assert person(events).summary.status == "active"


def test_a_later_enrolment_updates_the_details():
    events = [event("enrolled", 0, coach="a", group="g", ends_on=on(5)), *daily([80] * 9)]
    summary = person([*events, event("enrolled", 3, coach="b", ends_on=on(50))]).summary
    assert (summary.coach, summary.group, summary.status, summary.weigh_ins) == (
        "b",
        "g",
        "active",
        9,
    )


@pytest.mark.parametrize(
    "ending",
    [[event("exited", 5)], [event("enrolled", 0, ends_on=on(5))], []],
    ids=["exit", "end", "dropout"],
)
def test_enrolling_after_an_ending_starts_a_new_baseline(ending):
    events = [*daily([80, 80, 80]), *ending, event("enrolled", 200), weigh(200, 90)]
    participant = person(events)
    assert (participant.summary.status, participant.summary.first_kg) == ("active", 90)
    assert participant.open_alerts == []


def test_a_full_history_refuses_more(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ENTRIES", 2)
    found, _ = outcomes(*daily([80, 80, 80]), weigh(0, 80))
    assert found == [Outcome.ADDED, Outcome.ADDED, Outcome.OVERFLOW, Outcome.DUPLICATE]


def test_a_long_history_finds_repeats_and_corrections():
    rows = daily([80] * 50, sheet=[])
    found, _ = outcomes(*rows, *rows, weigh(0, 81, sheet=[]), weigh(49, 81, sheet=[]))
    assert found[50:] == [Outcome.DUPLICATE] * 50 + [Outcome.CORRECTED] * 2


def test_the_latest_enrolment_has_the_last_word_on_name_and_age():
    first = event("enrolled", 0, profile={"name": "Ann", "Age": "50 years", "smoker": True})
    later = event("enrolled", 5, profile={"name": "Anne", "Age": None, "DOB": "1960-01-01"})
    for until, name, age in [(4, "Ann", 50), (5, "Anne", 65)]:
        day = day_of([first, later], until=until)
        assert (day.states.details_of(0).name, day["age"][0]) == (name, age)


def test_readings_in_reverse_are_put_in_order():
    weights = [100 - day / 10 for day in range(300)]
    backwards, forwards = (day_of(daily(weights)[::step]) for step in (-1, 1))
    assert backwards["trend_kg"] == forwards["trend_kg"] == pytest.approx(70.8, abs=0.1)
