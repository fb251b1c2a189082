import dataclasses
import random
from datetime import date

import pytest

from streams.monitor.programs import Programs
from tests.reports.support import Written, source_of
from tests.support import DAY_0, event, on, visit, weigh
from trainers.reports.cdc import cdc_report
from trainers.reports.choice import Choice
from trainers.reports.standards import Standards

WEEKLY = [*range(0, 112, 7)]
CALENDAR = [*WEEKLY, 140, 168, 196, 224, 252, 280, 308, 336, 364, 371]
# From day 0, 6 January, month 7 begins on day 181, and nine full months have passed on day 273.


def report_of(events, standards=None, **choice):
    source = source_of(events, program="group")
    return Written(cdc_report(source, Standards(**standards or {}), Choice(**choice)))


def member(who, days, lost=0.0, minutes=None, group="A", **details):
    events = [event("enrolled", days[0], who=who, group=group, **details)]
    for day in days:
        kg = 100 - lost * (day - days[0]) / max(days[-1] - days[0], 1)
        events += [visit(day, who=who, activity_minutes=minutes), weigh(day, kg, who=who)]
    return events


def people_in(report):
    return {row["participant_id"]: row for row in report.rows("people")}


def six_classes():
    """A row for each session attended: (who, class, date, kg, minutes)."""
    chance = random.Random(6)
    for number, first in enumerate((0, 25, 60, 115, 200, 420)):
        for n in range(15):
            keen, rate = chance.uniform(0.45, 1), chance.uniform(0, 0.028)
            stops, usual = chance.choice([60, 150, 260, 400, 400, 400]), chance.uniform(100, 220)
            for day in CALENDAR:
                if first + day <= 600 and day <= stops and (not n + day or chance.random() < keen):
                    minutes = round(chance.gauss(usual, 20)) if chance.random() < 0.6 else None
                    kg = round(100 - rate * day + chance.gauss(0, 0.2), 1)
                    yield f"{number}-{n}", f"class {number}", on(first + day), kg, minutes


def plainly(rows):
    """For each person: (completer, reduced risk, the month of their last session)."""
    found = {}
    for who, group in {row[:2] for row in rows}:
        first = min(row[2] for row in rows if row[1] == group)
        own = [row[2:] for row in rows if row[0] == who and (row[2] - first).days < 365]
        months = [
            12 * (day.year - first.year) + day.month - first.month + (day.day >= first.day)
            for day, _, _ in own
        ]
        tenths_lost, first_tenths = round(10 * (own[0][1] - own[-1][1])), round(10 * own[0][1])
        minutes = [each for _, _, each in own if each is not None]
        active = len(minutes) >= 8 and sum(minutes) >= 150 * len(minutes)
        needed = 4 if active or len(own) >= 17 else 5
        completer = sum(month <= 6 for month in months) >= 8 and months[-1] >= 10
        found[who] = completer, 100 * tenths_lost >= needed * first_tenths, months[-1]
    return found


def test_six_classes_give_what_a_plain_calculation_gives():
    rows, events = list(six_classes()), []
    for who, group, when, kg, minutes in rows:
        day = (when - DAY_0).days
        events += [visit(day, who=who, activity_minutes=minutes), weigh(day, kg, who=who)]
        events.append(event("enrolled", day, who=who, group=group, details_only=True))
    report, expected = report_of(events), plainly(rows)

    people = people_in(report)
    assert {
        who: (row["completer"] == "true", row["reduced_risk"] == "true", int(row["months"]) + 1)
        for who, row in people.items()
    } == expected
    assert len({each[:2] for each in expected.values()}) == 4
    assert any(
        x["reduced_risk"] == "true" and float(x["lost_percent"]) < 5 for x in people.values()
    )

    def counts(classes):
        own = [each for who, each in expected.items() if who[0] in classes]
        return len(own), sum(c for c, _, _ in own), sum(c and r for c, r, _ in own)

    classes = [(x["people"], x["completers"], x["reduced_risk"]) for x in report.rows("classes")]
    assert [tuple(map(int, each)) for each in classes] == [counts(n) for n in "012345"]
    site = {x["requirement"]: x for x in report.rows("site") if x["classes"] == "finished"}
    total, completers, reduced = counts("01234")
    shares = {"Completers": (completers, total, 30)}
    shares["Completers with reduced risk"] = reduced, completers, 60
    for month, needed in {4: 50, 7: 40, 10: 30}.items():
        came = sum(last >= month for who, (*_, last) in expected.items() if who[0] != "5")
        shares[f"Retained at month {month}"] = came, total, needed
    for name, (some, of, needed) in shares.items():
        met = "Yes" if 100 * some >= needed * of else "No"
        assert [site[name][x] for x in ("people", "of", "met")] == [str(some), str(of), met]


@pytest.mark.parametrize(
    ("days", "lost", "minutes", "short"),
    [
        ([*WEEKLY[:7], 180, 273], 5, None, ""),
        ([*WEEKLY[:7], 181, 273], 5, None, "1 more session by 5 Jul 2025"),
        ([*WEEKLY[:8], 272], 5, None, "a session from 6 Oct 2025 on"),
        ([*WEEKLY[:8], 364], 5, None, ""),
        ([*WEEKLY[:8], 273], 4, 150, ""),
        ([*WEEKLY[:8], 273], 3.99, 150, "0.1% more lost"),
        ([*WEEKLY[:8], 273], 4, 149, "1.0% more lost, or 8 more sessions"),
        ([*WEEKLY, 273], 4, None, ""),
        ([*WEEKLY[:15], 273], 4.5, None, "0.5% more lost, or 1 more session"),
    ],
)
def test_each_limit_to_the_day(days, lost, minutes, short):
    assert people_in(report_of(member("p", days, lost, minutes)))["p"]["short"] == short


def test_once_a_late_session_would_count_the_deadline_is_given():
    source = source_of([*member("p", WEEKLY[:8], 5), *member("q", [0, 280])])
    assert (
        people_in(Written(cdc_report(source, Standards())))["p"]["short"]
        == "a session by 5 Jan 2026"
    )


@pytest.mark.parametrize(
    ("tests", "reduced"),
    [
        ({-20: 6.1, 300: 5.9}, True),
        ({-20: 6.1, 300: 6.0}, False),
        ({10: 44, 300: 41}, True),  # in mmol/mol
        ({-200: 6.4, -20: 6.0, 300: 6.0}, False),
        ({-20: 6.1, 365: 5.5}, False),
        ({-20: 6.1, 100: 5.5, 300: 6.1}, False),
    ],
)
def test_a_fall_in_hba1c_is_reduced_risk(tests, reduced):
    events = [event("measurement", day, who="p", kind="A1C", value=x) for day, x in tests.items()]
    person = people_in(report_of([*events, *member("p", [*WEEKLY, 273])]))["p"]
    assert (person["reduced_risk"] == "true", not person["short"]) == (reduced, reduced)


def test_a_make_up_is_a_session_and_a_second_source_is_not():
    events = [*member("p", WEEKLY[:3]), visit(7, who="p", source="the page")]
    events += [visit(14, who="p", event_id="make-up"), visit(21, who="p", event_id="typo")]
    events.append(event("retracted", 22, who="p", target_id="typo"))
    assert people_in(report_of(events))["p"]["sessions"] == "4"


def test_a_class_begins_at_its_own_first_session():
    events = [*member("a", [70, 77]), *member("late", [84], coach="ann")]
    events += [
        *member("moved", [0, 7, 91], group="B"),
        event("enrolled", 80, who="moved", group="A"),
    ]
    events += [*member("next year", [434]), *member("alone", [21], group=None)]
    starts = {"a": 70, "late": 70, "moved": 70, "next year": 434, "alone": 21}
    people = people_in(report_of(events))
    assert {who: date.fromisoformat(x["first_session"]) for who, x in people.items()} == {
        who: on(day) for who, day in starts.items()
    }
    assert people["moved"]["sessions"] == "1"
    assert people_in(report_of(events, coach="ann")) == {"late": people["late"]}


def test_those_who_are_nearly_there_can_still_get_there():
    days = [*WEEKLY[:9], 280]
    events = [
        *member("there", days, 6),
        *member("half a percent", days, 4.5, profile={"name": "<b>Ann"}),
        *member("one late session", WEEKLY, 6),
        *member("far", days, 1),
        *member("too few in time", [*WEEKLY[:7], 280], 6),
        *member("exited", days, 4.5),
        event("exited", 280, who="exited"),
        *member("last chance", [110 + day for day in WEEKLY[:6]], group="B"),
        *member("plenty of time", [240 + day for day in WEEKLY[:6]], 4.5, group="C"),
    ]
    report = report_of(events)
    near = {row["participant_id"] for row in report.rows("nearly-there")}
    assert near == {"half a percent", "one late session", "last chance"}
    assert "&lt;b&gt;Ann" in report.html
    assert not report_of([*events, visit(700, who="later")]).rows("nearly-there")


@pytest.mark.parametrize(
    ("answers", "met"),
    [([True, False], "Yes"), ([False, False], "No"), ([False, None], "Not known")],
)
def test_a_blood_test_that_is_not_known_is_not_a_no(answers, met):
    events = [
        e
        for n, answer in enumerate(answers)
        for e in member(f"p{n}", [*WEEKLY, 364], profile={"blood_test": answer})
    ]
    (row,) = [x for x in report_of(events).rows("site") if "blood test" in x["requirement"]]
    assert row["met"] == met


def test_the_figures_are_settings():
    events = member("p", [*WEEKLY[:6], 273], 3)
    assert people_in(report_of(events))["p"]["short"]
    lenient = {"completer_sessions": 6, "loss_percent": 3, "lesser_loss_percent": 2}
    assert not people_in(report_of(events, lenient))["p"]["short"]


def test_weights_alone_get_a_sentence():
    assert "Nobody has attended a session" in report_of([weigh(0, 90)]).html


def test_one_make_up_a_week_counts_and_may_share_a_day_with_a_session():
    make_ups = [visit(day, who="a", make_up=True, event_id=f"m{day}") for day in (7, 9, 15)]
    assert people_in(report_of([*member("a", [0, 7]), *make_ups]))["a"]["sessions"] == "4"


def test_someone_who_enrols_again_still_counts_in_the_class_that_they_left():
    left = [*member("back", [0, 7, 14], lost=1), event("exited", 20, who="back")]
    again = member("back", [100, 107], lost=3, group="B")
    returns = [*member("same", [0, 7]), event("exited", 9, who="same"), *member("same", [21])]
    rows = report_of([*left, *again, *returns]).rows("people")
    found = [(r["participant_id"], r["group"], int(r["sessions"])) for r in rows]
    assert found == [("back", "A", 3), ("same", "A", 1), ("back", "B", 2)]
    assert [float(row["lost_percent"]) for row in rows] == pytest.approx([1, 0, 3])


def test_someone_who_enrols_again_in_another_program_still_counts_in_their_class():
    left = [*member("back", [0, 7]), event("exited", 20, who="back")]
    again = member("back", [100, 107], group="B", program="glp1")
    source = source_of([*left, *again, *member("stays", [0, 7, 14])], program="group")
    source = dataclasses.replace(source, programs=Programs({"program": "group"}))
    rows = Written(cdc_report(source, Standards())).rows("people")
    assert [(row["participant_id"], row["group"]) for row in rows] == [
        ("back", "A"),
        ("stays", "A"),
    ]
