from dataclasses import replace

import pytest

from streams.errors import WeighpointError
from streams.monitor.actions import Action
from streams.monitor.participant import Alert
from tests.reports.support import Written, source_of
from tests.support import event, on, visit, weigh
from trainers.options import Options
from trainers.reports.choice import Choice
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


def report_of(source, **choice):
    return Written(program_report(source, Options(), Choice(**choice)))


def headlines(report):
    return {x["figure"]: (int(x["people"]), int(x["of"])) for x in report.rows("headlines")}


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
    assert loss == pytest.approx([30, 95 / 30, 50, 0, 0, 15, 4, 200 / 3])
    assert list(headlines(report).values())[:4] == [(20, 25), (15, 25), (15, 25), (15, 30)]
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


def test_a_manager_sees_the_figures_of_a_coach_of_three():
    events = members((2, 40, 10, "small"), (1, 40, 15, "small"), (7, 40, 1, "=<b>$x^$"))
    report = report_of(source_of(events))
    lines = {row["name"]: row["enrolled"] for row in report.rows("weight-loss")}
    assert lines == {"Everyone": "10", "'=<b>$x^$": "7", "small": "3"}
    small = report.line("weight-loss", "small")
    shares = [small[f"{name}_percent"] for name in ("at_goal", "lost_10", "lost_15")]
    assert shares == pytest.approx([100, 100, 100 / 3])
    assert "<b>" not in report.html
    assert "do not pass it on" in report.html


def test_a_goal_of_ones_own_is_among_the_headlines():
    found = headlines(report_of(source_of(members((1, 40, 7), (2, 40, 6)), goal_percent=7)))
    assert (found["Lost 5% or more"], found["Lost 7% or more"]) == ((3, 3), (1, 3))


def test_the_headlines_count_nobody_who_could_not_have_stayed_that_long():
    short = [event("enrolled", 0, who="short", ends_on=on(98)), visit(0, who="short")]
    recent = [visit(day, who="recent") for day in (200, 207)]
    found = headlines(report_of(source_of([*members((2, 40, 1)), *short, *recent])))
    assert (found["Still in at month 4"], found["Still in at month 7"]) == ((2, 3), (2, 2))


def two_groups():
    """Monday's two have left. One of Friday's three started in April."""
    events = members((2, 4, 1, "ann"), (2, 40, 6, "bob"))
    events += [visit(day, who="late") for day in range(91, 281, 7)]
    groups = {"0-0": "Monday", "0-1": "Monday", "1-0": "Friday", "1-1": "Friday", "late": "Friday"}
    details = [event("enrolled", 91, who=k, group=v, details_only=True) for k, v in groups.items()]
    return source_of(events + details)


@pytest.mark.parametrize(
    ("choice", "people", "still_in"),
    [
        ({"group": "Monday"}, 2, 0),  # judged at the end of everyone's data, not of their own
        ({"group": "Friday"}, 3, 100),
        ({"group": "Friday", "coach": "bob"}, 2, 100),
        ({"first": on(91), "last": on(91)}, 1, 100),
        ({"last": on(90)}, 4, 50),
    ],
)
def test_a_report_is_about_those_chosen(choice, people, still_in):
    report = report_of(two_groups(), **choice)
    line = report.line("retention")
    assert (line["people"], line["month_4_percent"]) == (people, still_in)
    assert float(report.rows("weeks")[10]["seen_percent"]) == still_in


def test_a_choice_that_finds_nobody_says_why():
    with pytest.raises(WeighpointError, match=r"group monday\. The nearest: Monday"):
        report_of(two_groups(), group="monday")
    with pytest.raises(WeighpointError, match="before it begins"):
        Choice(first=on(2), last=on(1))
    assert "Nobody has started" in report_of(two_groups(), group="Monday", coach="bob").html


def test_one_long_episode_that_ends_does_not_make_retention_zero():
    finishers = [
        e
        for n in range(10)
        for e in [event("enrolled", 0, who=f"f{n}", ends_on=on(98))]
        + [visit(day, who=f"f{n}") for day in range(0, 99, 7)]
    ]
    events = finishers + members((1, 20, 1)) + [visit(300, who="newcomer")]
    report = report_of(source_of(events))
    assert [report.line("retention")[f"month_{n}_percent"] for n in (4, 7, 10)] == [100, None, None]
    curve = [row for row in report.rows("retention-curves") if row["name"] == "Everyone"]
    assert {row["retained_percent"] for row in curve} == {"100.0"}


def test_retention_is_zero_where_everyone_left():
    report = report_of(source_of(members((5, 4, 1, "a"), (5, 40, 1, "b"))))
    assert report.line("retention", "a")["month_10_percent"] == 0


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
    assert "runs to 14 Apr 2025" in report.html
    assert report.line("retention", "c1")["month_4_percent"] == 100


def test_without_weights_the_other_sections_appear():
    events = [e for e in members((6, 40, 5), (6, 10, 5)) if type(e).__name__ != "WeighIn"]
    report = report_of(source_of(events))
    assert "The data has no weights." in report.html
    assert report.line("retention")["month_4_percent"] == 50
