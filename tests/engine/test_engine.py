import pytest

from streams.database import offsets, schedule
from streams.engine.sweep import sweep
from streams.models.scorer import Models
from tests.support import Program, at, daily, event, losing, on, person, story, visit, weigh


@pytest.fixture
def program(place):
    return Program(place)


def test_silence_alerts_at_the_participants_own_midnight(program):
    program.day(0, event("enrolled", 0, timezone="America/New_York"))
    program.day(15, hour=4.9)
    assert program.delivered() == []
    program.day(15, hour=5)
    program.day(16)
    assert program.delivered() == [("silent", "opened")]


def test_nothing_more_is_sent_after_an_exit(program):
    program.day(0, event("enrolled", 0))
    program.day(15)
    assert program.delivered() == [("silent", "opened")]
    program.day(16, event("exited", 16))
    assert program.delivered() == [("silent", "resolved")]
    program.day(46)
    assert (program.delivered(), schedule.next_in(program.db, "UTC", "", 9)) == ([], [])


def test_an_opening_that_was_not_sent_in_time_is_dropped(program):
    program.day(0, event("enrolled", 0))
    program.day(15)
    program.day(16, weigh(16, 80))
    assert program.delivered() == [("silent", "resolved")]


def test_a_weigh_in_that_lands_while_its_midnight_is_handled_wins(program, place, monkeypatch):
    program.day(3, *losing(4))
    program.now, rival, raced, score = at(11), Program(place), [], Models.__call__
    rival.now = at(11)

    def score_while_the_weigh_in_lands(models, day):
        if not raced:
            raced.append(True)
            rival.apply(weigh(11, 99))
        return score(models, day)

    monkeypatch.setattr(Models, "__call__", score_while_the_weigh_in_lands)
    assert [applied.transitions for applied in sweep(program.engine)] == [[]]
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
    imported = {alert.id: alert.kind for alert in program.person().open_alerts}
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
    assert len({a.id for a in program.person().alerts if a.kind == "regain"}) == 2


def test_attendance_typed_four_days_late_raises_nothing_in_a_group(on_sqlite):
    closed = range(45, 59)
    program = Program(on_sqlite, program="group", rules={"closures": [on(day) for day in closed]})
    sessions = {d for d in (*range(0, 112, 7), *range(136, 361, 30)) if d not in closed}
    program.day(0, event("enrolled", 0))
    for day in range(1, 375):
        program.day(day, *([visit(day - 4)] if day - 4 in sessions else []))
    assert (program.story(), program.person().summary.status) == ([], "completed")


def test_half_a_backfill_is_not_an_absence_though_its_sender_pauses(program):
    program.day(60, *losing(30), fed=True)
    program.day(60, hour=12 + 14 / 60)
    program.day(60, *losing(30, start=30), hour=12 + 14 / 60, fed=True)
    program.day(60, hour=13)
    assert program.story() == []


def test_after_backdated_events_absence_waits_a_quarter_of_an_hour_and_the_rest_seconds(program):
    program.day(70, *daily([130 - day / 3 for day in range(25)], start=36), fed=True)
    assert program.delivered() == []
    program.day(70, hour=12 + 6 / 3600)
    assert program.delivered() == [("rapid_loss", "opened")]
    program.day(70, hour=12 + 14.9 / 60)
    assert program.delivered() == []
    program.day(70, hour=12 + 15 / 60)
    assert program.delivered() == [("silent", "opened")]


def test_a_backfill_delays_only_that_persons_alerts(program):
    fast = daily([130 - day / 3 for day in range(22)], start=39, who="fast")
    program.day(59, *fast[:-1])
    program.day(60, weigh(1, 80, who="old"), fast[-1], fed=True)
    assert program.delivered() == [("rapid_loss", "opened")]


def test_a_feed_that_keeps_repeating_old_events_holds_nothing_back(program):
    program.day(3, *losing(4))
    program.day(11, *losing(4), fed=True)
    assert program.story() == [("silent", 11, None)]


def test_a_roster_that_comes_before_its_weights_raises_nothing(program):
    program.day(60, *(event("enrolled", 0, who=f"p{n}") for n in range(200)))
    program.day(
        61, *(weigh(day, 90 - day / 9, who=f"p{n}") for n in range(199) for day in (40, 50, 60))
    )
    program.day(62, hour=11.9)
    assert program.delivered() == []
    program.day(62)
    assert (program.delivered(), program.listed()) == ([("silent", "opened")], ["p199"])


def test_someone_written_just_before_midnight_is_judged_just_after_it(program):
    program.day(10, weigh(10, 90, who="other"))
    program.day(11, hour=0.001)
    program.now = at(10, 23.999)  # a slow writer, whose commit comes after the walk
    program.apply(*losing(4))
    program.day(11, hour=0.002)
    assert program.story() == [("silent", 11, None)]


def test_midnight_goes_on_from_its_cursor(program, place, monkeypatch):
    program.day(3, *(e for n in range(7) for e in losing(4, who=f"p{n}")))
    monkeypatch.setattr("streams.engine.sweep._PAGES", 1)
    program.now, program.engine.room = at(11), 4
    sweep(program.engine)
    assert program.listed() == ["p0", "p1", "p2", "p3"]
    assert schedule.zones(program.db)[0].cursor == "p3"
    successor = Program(place)
    successor.now = at(11)
    assert [len(applied.transitions) for applied in sweep(successor.engine)] == [3]
    assert sweep(successor.engine) == []


def test_absence_is_not_judged_while_partitions_are_unread(program):
    def read_to(day):
        offsets.move_watermark(program.db, 0, at(day), at(day))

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
    assert program.person().scores == person(weekly, until=55).scores


def test_the_worklist_puts_safety_first_and_then_those_who_can_be_won_back(program):
    for away in (8, 60, 400):
        program.day(
            500, *(weigh(500 - away - back, 80 + back / 10, who=str(away)) for back in range(30))
        )
    program.day(500, *daily([130 - day / 3 for day in range(25)], start=476, who="rapid"))
    assert program.listed() == ["rapid", "8", "60"]
