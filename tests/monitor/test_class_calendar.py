"""A class's calendar against the same rules written plainly. It meets weekly from day 0."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from streams.events.times import to_day
from streams.monitor.attendance.classes import ClassCalendar, Classes
from streams.monitor.caution import Caution
from streams.monitor.history.entries import code
from streams.monitor.judge import no_models
from streams.monitor.participant import participants
from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from streams.monitor.step import NO_NEWS, step
from tests.support import at, event, on, states_of, visit

WEEKS = range(0, 56, 7)
MARKS = st.lists(
    st.sampled_from([None, None, "attended", "missed", "cancelled"]), min_size=8, max_size=8
)


def plainly(marks, entered, today):
    misses = 0
    for day, mark in zip(WEEKS, marks, strict=True):
        if day <= today and mark == "attended":
            misses = 0
        elif (day <= today and mark == "missed") or (day < today and not mark and day in entered):
            misses += 1
    return {0: set(), 1: {"make_up"}}.get(misses, {"missed_appointments"})


@settings(max_examples=60)
@given(st.lists(MARKS, min_size=1, max_size=4), st.sets(st.sampled_from(WEEKS)), st.integers(1, 49))
def test_misses_are_those_of_entered_sessions(people, entered, today):
    days = [tuple(to_day(on(day)) for day in sorted(each)) for each in (WEEKS, entered)]
    classes = Classes({code("g"): ClassCalendar(*days)})
    rules = replace(rules_for("group", rare_visit_days=99), classes=classes)
    states = states_of(
        *(
            [
                event("enrolled", 0, group="g"),
                *(visit(d, m) for d, m in zip(WEEKS, marks, strict=True) if m and d <= today),
            ]
            for marks in people
        ),
        [event("enrolled", 0, group="another"), visit(0)],
    )
    # The digest of an earlier day, and of no calendar, must not be kept.
    for day, used in ((today - 1, rules_for("group")), (today - 1, rules), (today, rules)):
        states = step(states, NO_NEWS, at(day), Only(used), no_models, Caution()).states
    *members, outsider = participants(states)
    for marks, member in zip(people, members, strict=True):
        kinds, expected = {each.kind for each in member.open_alerts}, plainly(marks, entered, today)
        assert kinds - {"silent"} == expected
        assert "silent" not in kinds or expected == {"missed_appointments"}
    assert [each.kind for each in outsider.open_alerts] == ["silent"] * (today >= 22)
