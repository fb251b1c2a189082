import json

import pytest

from streams.delivery.messages import to_queue
from streams.engine import Engine
from streams.monitor.rules import rules_for
from streams.store import lists, progress
from streams.store.contract import Receipt
from streams.store.people import find
from tests.support import at, daily, event, losing, on, person, starters, story, visit, weigh


class Program:
    """An engine whose clock the test moves."""

    def __init__(self, store):
        self.store, self.now = store, at(0)
        self.engine = Engine(
            store, rules_for(), starters(), [to_queue("out", "x")], lambda: self.now
        )

    def day(self, day, *events, hour=12, **options):
        self.now = at(day, hour)
        self.engine.apply(events, **options)
        self.engine.sweep()

    def story(self, who="p1"):
        return story(find(self.store, who))

    def delivered(self):
        messages = self.store.claim("out", self.now, 30, 100)
        self.store.sent(messages)
        events = [json.loads(message.body) for message in messages]
        return [(each["data"]["kind"], each["type"].rpartition(".")[2]) for each in events]


@pytest.fixture
def program(store):
    return Program(store)


def test_silence_alerts_at_the_participants_own_midnight(program):
    program.day(0, event("enrolled", 0, timezone="America/New_York"))
    program.day(15, hour=4.9)
    assert program.delivered() == []
    program.day(15, hour=5)
    program.day(16)
    assert program.delivered() == [("silent", "opened")]


def test_nothing_more_is_sent_after_an_exit(program):
    program.day(15, event("enrolled", 0))
    assert program.delivered() == [("silent", "opened")]
    program.day(16, event("exited", 16))
    assert program.delivered() == [("silent", "resolved")]
    program.day(46)
    assert (program.delivered(), program.store.count(lists.DUE)) == ([], 0)


def test_an_opening_that_was_not_sent_in_time_is_dropped(program):
    program.day(15, event("enrolled", 0))
    program.day(16, weigh(16, 80))
    assert program.delivered() == [("silent", "resolved")]


def test_a_weigh_in_that_lands_while_its_deadline_is_handled_wins(program):
    program.day(3, *losing(4))
    program.now, rival, raced = at(11), Program(program.store), []

    def score_while_the_weigh_in_lands(cohort):
        if not raced:
            raced.append(rival.day(11, weigh(11, 99)))
        return starters()(cohort)

    program.engine.score = score_while_the_weigh_in_lands
    assert program.engine.sweep().changes == []
    assert raced
    assert (program.story(), program.delivered()) == ([], [])


def test_an_import_opens_only_what_holds_today(program):
    gaps = {day for start in (30, 90, 150, 210, 270) for day in range(start, start + 20)}
    year = [weigh(day, 120 - day / 10) for day in range(355) if day not in gaps]
    assert len(story(person(year), "silent")) == 5
    program.day(365, *year)
    assert program.story() == [("silent", 365, None)]


def test_an_import_gives_alerts_the_ids_that_live_monitoring_would(program):
    weights = [100 - day / 8 if day < 50 else 93.75 + (day - 50) / 12 for day in range(130)]
    events = [*daily(weights), visit(120, "missed"), visit(127, "missed")]
    program.day(140, *events)
    imported = {alert.id: alert.kind for alert in find(program.store, "p1").open_alerts}
    assert imported == {alert.id: alert.kind for alert in person(events, 140).open_alerts}
    assert len(imported) == 4


def test_a_retracted_wrong_weight_resolves_its_alert_for_good(program):
    old_file = [weigh(0, 90), weigh(20, 88), weigh(40, 86), weigh(60, 93, event_id="typo")]
    program.day(60, *old_file)
    program.day(61, event("retracted", 61, target_id="typo"))
    program.day(62, *old_file)
    assert [each for each in program.story() if each[0] == "regain"] == [("regain", 60, 61)]


def test_an_alert_that_returns_with_the_same_onset_has_a_new_id(program):
    program.day(20, weigh(0, 80), weigh(20, 85, event_id="a"))
    program.day(20, event("retracted", 20, target_id="a"))
    program.day(20, weigh(20, 84))
    assert len({a.id for a in find(program.store, "p1").alerts if a.kind == "regain"}) == 2


def test_attendance_typed_four_days_late_raises_nothing_in_a_group(program):
    closed = range(45, 59)
    program.engine.rules = rules_for("group", closures=[on(day) for day in closed])
    sessions = {d for d in (*range(0, 112, 7), *range(136, 361, 30)) if d not in closed}
    program.day(0, event("enrolled", 0))
    for day in range(1, 375):
        program.day(day, *([visit(day - 4)] if day - 4 in sessions else []))
    assert (program.story(), find(program.store, "p1").summary.status) == ([], "completed")


def test_half_a_backfill_is_not_an_absence(program):
    program.day(60, *losing(30), settle=5)
    program.day(60, *losing(30, start=30), settle=5)
    program.day(60, hour=12.01)
    assert program.story() == []
    program.day(70, *losing(30, who="p2"), settle=5)
    assert program.story("p2") == []
    program.day(70, hour=12.01)
    assert program.story("p2") == [("silent", 70, None)]


def test_absence_is_not_judged_while_partitions_are_unread(program):
    def read_to(day):
        program.store.write([], Receipt(progress.read_to_marks({0: at(day), 1: at(day)})))

    read_to(3)
    program.day(3, *losing(4), *losing(4, who="gone"))
    for reading in losing(11, start=4):
        program.day(14, reading)
    assert program.story() == program.story("gone") == []
    read_to(14)
    program.day(14)
    assert (program.story(), program.story("gone")) == ([], [("silent", 14, None)])


def test_a_weekly_attender_is_not_at_risk_on_the_morning_of_their_session(program):
    weekly = [visit(day) for day in range(0, 50, 7)]
    program.day(56, *weekly, hour=6)
    assert find(program.store, "p1").scores == person(weekly, until=55).scores


def test_the_worklist_puts_safety_first_and_then_those_who_can_be_won_back(program):
    for away in (8, 60, 400):
        program.day(
            500, *(weigh(500 - away - back, 80 + back / 10, who=str(away)) for back in range(30))
        )
    program.day(500, *daily([130 - day / 3 for day in range(25)], start=476, who="rapid"))
    assert [id for id, _ in program.store.listed(lists.WORKLIST, limit=9)] == ["rapid", "8", "60"]
