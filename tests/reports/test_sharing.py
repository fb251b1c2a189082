"""What a reader can work out from a report, by asking a solver for every count that fits it."""

import re
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp

from tests.reports.support import Written, source_of
from tests.support import event, on, visit, weigh
from trainers.options import Options
from trainers.reports.choice import Choice
from trainers.reports.program import program_report
from trainers.reports.sharing import shared_program_report, shared_trajectory_report

END = 336
# A kind of person: days since they started, the day of their last visit, and the percent lost.
KINDS = [
    kind
    for kind in product((56, 140, 224, END), (14, 112, 196, END), (0, 6, 11, 16))
    if kind[1] == END or kind[1] + 42 <= kind[0]
]
AGE, LAST, LOST = np.array(KINDS).T
ALL = np.ones(len(KINDS), bool)
FIGURES = {
    f"Still in at month {month}": ((day < AGE) & (day < LAST), day < AGE)
    for month, day in {4: 91, 7: 182, 10: 274}.items()
} | {f"Lost {percent}% or more": (percent < LOST, ALL) for percent in (5, 10, 15)}
COUNTS = [cell for pair in FIGURES.values() for cell in pair]
# Every count, and all that one subtraction could give, such as who left between two months.
CELLS = np.unique(COUNTS + [a & ~b for a, b in product(COUNTS, COUNTS)], axis=0)


def site(kinds):
    """Someone who enrols on the last day makes the data run to it."""
    events = [event("enrolled", END, who="last", starts_on=on(END + 1))]
    for n, (age, last, lost) in enumerate(kinds):
        who, start, seen = f"id-{n}", END - age, min(last, age)
        events.append(
            event("enrolled", start, who=who, coach=f"zed-{n % 2}", group=f"zed's {n % 3}")
        )
        events += [visit(start + day, who=who) for day in range(0, seen + 1, 14)]
        events += [weigh(start, 40, who=who), weigh(start + seen, 40 - lost * 0.4, who=who)]
    return source_of(events)


def shared(kinds, **choice):
    return Written(shared_program_report(site(kinds), Options(), Choice(**choice)))


def as_rounded(text):
    return (max(int(text) - 2, 5), int(text) + 2) if text else (0, 4)


def as_exact(text):
    return int(text), int(text)


def recovered(report, kinds, reading):
    """The cells of one to four people that the report leaves no doubt about."""
    bounds = []
    for row in report.rows("headlines"):
        people, of = FIGURES[row["figure"]]
        most = re.search(rf"{row['figure']}</dt><dd>Most", report.html)
        bounds += [(people, reading(row["of" if most else "people"])), (of, reading(row["of"]))]
    low, high = np.array([each for _, each in bounds]).T
    fits = LinearConstraint(np.array([cell for cell, _ in bounds], float), low, high)
    truth = np.array([kinds.count(kind) for kind in KINDS])
    assert (low <= fits.A @ truth).all()
    assert (fits.A @ truth <= high).all()

    def furthest(cell, way):
        return round(way * milp(way * cell, constraints=fits, integrality=ALL).fun)

    small = [cell for cell in CELLS if 0 < cell @ truth < 5]
    return [cell for cell in small if furthest(cell, 1) == furthest(cell, -1)]


ONE_LEAVER = [(END, 14, 0)] * 6 + [(END, 112, 0)] + [(END, END, 6)] * 14


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(KINDS), st.integers(1, 7)), min_size=1, max_size=7))
@example([(kind, 1) for kind in ONE_LEAVER])
def test_no_small_cell_can_be_recovered(some):
    kinds = [(END, END, 0)] * 5 + [kind for kind, times in some for _ in range(times)]
    report = shared(kinds)
    assert [row["figure"] for row in report.rows("headlines")] == list(FIGURES)
    assert not recovered(report, kinds, as_rounded)


def test_the_same_reader_finds_one_leaver_in_the_managers_report():
    report = Written(program_report(site(ONE_LEAVER), Options()))
    assert recovered(report, ONE_LEAVER, as_exact)


def test_the_files_hold_nothing_but_the_rounded_counts():
    """With no leaver between months 4 and 7, with one, and with two."""
    reports = [
        shared([(END, 14, 0)] * (7 - n) + [(END, 112, 0)] * n + [(END, END, 6)] * 14)
        for n in range(3)
    ]
    assert all(a.files == b.files for a, b in pairwise(reports))
    assert list(reports[0].line("weight-loss").values())[2:-1] == [20, 4, 75]


def test_small_counts_and_small_remainders_are_hidden():
    report = shared([(END, END, 11)] * 4 + [(END, END, 6)] * 7 + [(END, 14, 0)])
    assert {row["people"] + row["percent"] for row in report.rows("headlines")} == {""}
    assert report.line("weight-loss")["mean_loss_percent"] is None
    assert "all but a few of about 10" in report.html
    assert "fewer than 5 of about 10" in report.html


@pytest.mark.parametrize("choice", [{}, {"coach": "zed-0"}, {"group": "zed's 0"}])
def test_nobody_is_named(choice):
    text = "".join(filter(None, shared(ONE_LEAVER, **choice).files.values()))
    assert "Still in at month 4" in text
    assert not re.search(r"zed|id-\d", text)


def test_no_weights_is_not_told_as_no_loss():
    source = source_of(visit(day, who=f"p{n}") for n in range(9) for day in (0, 7))
    assert "Lost 5%" not in shared_program_report(source, Options()).html()


def test_four_people_get_no_figure():
    assert [name for name, text in shared(ONE_LEAVER[:4]).files.items() if text] == ["program.html"]


def test_shared_trajectories_do_not_tell_whether_a_small_group_has_anyone():
    def report(gainers):
        rates = [-0.05] * 11 + [0.05] * gainers
        events = [
            weigh(day, 90 + rate * day, who=f"p{n}")
            for n, rate in enumerate(rates)
            for day in range(0, 99, 7)
        ]
        return Written(shared_trajectory_report(source_of(events)))

    assert report(0).files == report(1).files == report(4).files != report(5).files
    assert [row["people"] + row["percent"] for row in report(4).rows("groups")] == ["10", *[""] * 3]
