from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.monitor.actions import Action
from streams.monitor.participant import Alert
from tests.reports.support import Written, source_of
from tests.support import event, on, visit, weigh
from trainers.options import Options
from trainers.reports.cells import Measure, breakdown, pooled
from trainers.reports.document import HIDDEN
from trainers.reports.program import program_report


def member(who, weeks, lost, coach="c1"):
    """Comes weekly, from week 0 to this one, and loses so many percent."""
    events = [event("enrolled", 0, who=who, coach=coach, ends_on=on(280))]
    for week in range(weeks + 1):
        events += [visit(7 * week, who=who), weigh(7 * week, 100 - lost * week / weeks, who=who)]
    return events + [visit(7 * weeks + 7, "missed", who=who)] * (weeks < 40)


def members(*kinds):
    return [
        e for k, (n, *rest) in enumerate(kinds) for i in range(n) for e in member(f"{k}-{i}", *rest)
    ]


def report_of(source):
    return Written(program_report(source, Options()))


def test_the_figures_of_a_program_worked_by_hand():
    events = members((10, 40, 5), (5, 40, 2), (5, 4, 1), (5, 20, 6))
    events += [e for i in range(5) for e in member(f"moved-{i}", 2, 0)[:-1]]
    events += [event("exited", 15, who=f"moved-{i}", reason="Moved away") for i in range(5)]
    report = report_of(source_of(events))

    retention = report.line("retention")
    assert [retention[f"month_{n}_percent"] for n in (4, 7, 10)] == pytest.approx([80, 60, 60])
    visits = 15 * 41 + 5 * 5 + 5 * 21 + 5 * 3
    assert report.line("attendance")["visits_a_person"] == pytest.approx(visits / 30)
    kept = report.line("attendance")["appointments_kept_percent"]
    assert kept == pytest.approx(100 * visits / (visits + 10))
    seen = [float(row["seen_percent"]) for row in report.rows("weeks")]
    assert (seen[2], seen[3], seen[5], len(seen)) == pytest.approx((100, 250 / 3, 200 / 3, 40))
    loss = list(report.line("weight-loss").values())[2:-1]
    assert loss == pytest.approx([30, 95 / 30, 50, 15, 4, 200 / 3])
    assert "Files carry no contacts" in report.html


def test_contacts_and_returns_are_counted_from_the_first_attempt():
    source = source_of(members((5, 40, 5), (5, 20, 5), (5, 20, 5), (5, 40, 5), (5, 20, 5)))
    attempts = {"0": [(152, "no_answer"), (156, "reached")], "1": [(155, "no_answer")]}
    attempts |= {"2": [(159, "booked")], "3": [(149, "reached"), (171, "reached")]}
    for each in source.participants:
        each.alerts = [Alert("a", "silent", on(150), on(150), "", on(170))]
        each.actions = [
            Action(str(day), "contact", 0, on(day), "c1", outcome=outcome)
            for day, outcome in attempts.get(each.id[0], [])
        ]
    report = report_of(replace(source, lived=True))
    assert list(report.line("alerts").values())[2:-1] == pytest.approx(
        [25, 25, 60, 40, 5, 100 / 3, 50]
    )
    assert "no causal comparison" in report.html


def test_a_coach_of_three_is_not_given_away_by_the_total():
    events = members((3, 40, 9, "small"), (7, 40, 1, "middle"), (20, 40, 3, "=<b>$x^$"))
    report = report_of(source_of(events))
    lines = {row["name"]: row["enrolled"] for row in report.rows("weight-loss")}
    assert lines == {"Everyone": "30", "'=<b>$x^$": "20", "middle + small": "10"}
    assert report.line("weight-loss")["at_goal_percent"] is None  # it would be those three
    assert "<b>" not in report.html


def test_two_leavers_are_not_given_away_by_those_who_stayed():
    report = report_of(source_of(members((2, 4, 1, "a"), (9, 40, 6, "a"), (9, 40, 6, "b"))))
    assert report.line("weight-loss")["mean_loss_percent"] == pytest.approx(5.5)
    stayers = [row["stayers_mean_loss_percent"] for row in report.rows("weight-loss")]
    assert stayers == ["", "", "6.0"]


def test_a_coach_less_their_group_does_not_give_two_people_away():
    rows = [("g1", "a")] * 8 + [("g2", "a")] * 2 + [("g2", "b")] * 7 + [("g3", "c")] * 30
    people = pd.DataFrame(rows, columns=["group", "coach"]).reset_index(names="person")
    table = breakdown(people, ["group", "coach"], {"n": Measure(len)}).set_index("name")["n"]
    # Either of g1 and a would follow from the lines beside it, were it the only one hidden.
    assert HIDDEN in (table["g1"], table["a"])
    assert HIDDEN in (table["g2"], table["b"])
    assert (table[["g1", "g2", "g3"]] == HIDDEN).sum() > 1 or (table[[*"abc"]] == HIDDEN).sum() > 1
    assert table["Everyone"] == 47


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), min_size=1, max_size=5))
def test_no_count_under_five_can_be_read_or_subtracted(groups):
    rows = [(f"g{g}", yes) for g, n in enumerate(groups) for yes in [True] * n[0] + [False] * n[1]]
    people = pd.DataFrame([*rows, *[("big", False)] * 5], columns=["g", "yes"])
    people = people.assign(person=people.index, g=pooled(people["g"]))
    assert people["g"].value_counts().min() >= 5
    table = breakdown(people, ["g"], {"n": Measure(lambda x: x["yes"].sum(), ["yes"])})
    total, *parts = table["n"]
    shown = [each for each in parts if each != HIDDEN]
    if total != HIDDEN:
        shown += [total, total - sum(shown)]
    assert not set(shown) & {1, 2, 3, 4}


def test_one_long_stay_that_ends_does_not_make_retention_zero():
    finishers = [
        e
        for n in range(10)
        for e in [event("enrolled", 0, who=f"f{n}", ends_on=on(98))]
        + [visit(day, who=f"f{n}") for day in range(0, 99, 7)]
    ]
    events = finishers + members((1, 20, 1)) + [visit(300, who="newcomer")]
    report = report_of(source_of(events))
    assert [report.line("retention")[f"month_{n}_percent"] for n in (4, 7, 10)] == [100, None, None]
    assert {row["retained_percent"] for row in report.rows("retention-curves")} == {"100.0"}


def test_retention_is_zero_where_everyone_left():
    report = report_of(source_of(members((5, 4, 1, "a"), (5, 40, 1, "b"))))
    assert report.line("retention", "a")["month_10_percent"] == 0


def test_retention_does_not_show_one_person_leaving():
    leavers = [(1, week, 1, "a") for week in (2, 4, 6, 8, 10, 20)]
    report = report_of(source_of(members(*leavers, (14, 40, 1, "a"), (1, 30, 1), (9, 40, 1))))
    curves = report.rows("retention-curves")
    steps = {
        name: {x["retained_percent"] for x in curves if x["name"] == name} for name in ("a", "c1")
    }
    assert steps == {"a": {"100.0", "75.0"}, "c1": {"100.0"}}
    months = report.line("retention", "c1")
    assert (months["month_7_percent"], months["month_10_percent"]) == (100, None)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_name_that_a_figure_cannot_draw_is_in_its_caption():
    report = report_of(source_of(members((5, 2, 1, "田中<i>"), (5, 2, 1))))
    assert "Panel 2 is 田中&lt;i&gt;." in report.html


def test_details_and_retractions_entered_later_do_not_make_everyone_a_leaver():
    events = [visit(day, who=f"p{n}") for n in range(10) for day in range(0, 99, 7)]
    events += [
        event("enrolled", 400, who=f"p{n}", coach=f"c{n % 2}", details_only=True) for n in range(10)
    ]
    events += [event("retracted", 400, who="p0", target_id="a-typo")]
    report = report_of(source_of(events))
    assert f"runs to {on(98)}" in report.html
    assert report.line("retention", "c1")["month_4_percent"] == 100


def test_without_weights_the_other_sections_appear():
    events = [e for e in members((6, 40, 5), (6, 10, 5)) if type(e).__name__ != "WeighIn"]
    report = report_of(source_of(events))
    assert "The data has no weights." in report.html
    assert report.line("retention")["month_4_percent"] == 50
