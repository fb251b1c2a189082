"""What a coach has answered stays answered."""

import pytest

from streams.events.identity import event_id
from tests.monitor.support import answer, showing, through
from tests.support import Program, event, losing, visit, weigh


@pytest.mark.parametrize(("action", "days"), [("close", None), ("snooze", 7)])
@pytest.mark.parametrize("interruption", ["paused", "exited"])
def test_a_hidden_alert_stays_hidden_through(on_sqlite, interruption, action, days):
    program = Program(on_sqlite)
    program.day(60, *through((0, 100), (30, 95), (60, 99)))
    answer(program, action, "regain", days)
    for day in (61, 63):
        program.day(day, stop := event(interruption, day))
        assert not program.person().open_alerts
        undo = event("retracted", day + 1, target_id=event_id(stop))
        program.day(day + 1, event("resumed", day + 1) if interruption == "paused" else undo)
        assert [alert.kind for alert in program.person().open_alerts] == ["regain"]
        assert showing(program) == {}
    program.day(67, weigh(67, 99))
    assert showing(program) == ({"regain": "acknowledged"} if days else {})


def missing_visits(place):
    program = Program(place)
    program.day(27, *losing(21), visit(22, "missed"), visit(26, "missed"))
    assert showing(program) == {"missed_appointments": "new"}
    return program


def test_silence_joins_snoozed_missed_visits_and_comes_back_with_them(on_sqlite):
    program = missing_visits(on_sqlite)
    answer(program, "snooze", "missed_appointments", 7)
    program.day(28)
    assert (len(program.person().open_alerts), showing(program)) == (2, {})
    program.day(34)
    assert showing(program) == {"missed_appointments": "acknowledged", "silent": "acknowledged"}


def test_a_new_absence_is_new_though_the_last_was_closed(on_sqlite):
    program = missing_visits(on_sqlite)
    answer(program, "close", "missed_appointments")
    program.day(28)
    program.day(30, visit(30), weigh(30, 97))
    program.day(40)
    assert showing(program) == {"silent": "new"}


def test_closing_one_concern_hides_no_other(on_sqlite):
    program = missing_visits(on_sqlite)
    answer(program, "close", "missed_appointments")
    program.day(28, weigh(27, 93), weigh(28, 92.8))
    assert showing(program) == {"rapid_loss": "new"}
