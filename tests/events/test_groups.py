"""The group leader's sheet and CDC DPRP files, where absence is told by what is not there."""

from datetime import date

import pytest

from streams.errors import Unreadable
from tests.events.support import enrolments, rejected, statuses_in_force, visits, weights, xlsx
from tests.support import person, story

SHEET = """Monday group (kg)
Name,Coach,Goal,06/01/2025,Week 2 13/01/2025,20/01/2025,27/01/2025,03/02/2025
Ann,Kim,70,80.4,,,79.5,
Bo,Kim,90,101,100.5,,excused,
Cy,Kim,60,x,A,,NW,
Total,,,181.4,100.5,,79.5,
"""


def test_a_blank_is_a_miss_only_when_the_group_met(read):
    reading = read(SHEET)
    assert visits(reading, "Ann") == [
        ("01-06", "attended"),
        ("01-13", "missed"),
        ("01-27", "attended"),
    ]
    assert visits(reading, "Bo")[-1] == ("01-27", "cancelled")
    assert visits(reading, "Cy") == [("01-13", "missed"), ("01-27", "attended")]
    assert rejected(reading)[5].startswith("2025-01-06: 'x'")
    assert weights(reading)[:2] == [
        ("Ann", "2025-01-06", 80.4, "kg"),
        ("Ann", "2025-01-27", 79.5, "kg"),
    ]
    assert {id: e.coach for id, e in enrolments(reading).items()} == dict.fromkeys(
        ["Ann", "Bo", "Cy"], "Kim"
    )


def test_each_group_has_its_own_meetings(read):
    by_column = "Member,Group,2025-01-06,2025-01-07\na,Mon,x,\nb,Mon,,\nc,Tue,,✓\n"
    by_block = "Member,2025-01-06\na,x\nb,\n\nTuesday\nMember,2025-01-07\nc,Y\n"
    by_sheet = xlsx(
        Mon=[["Member", date(2025, 1, 6)], ["a", "x"], ["b"]],
        Tue=[["Member", date(2025, 1, 7)], ["c", True]],
    )
    for reading in map(read, (by_column, by_block, by_sheet)):
        assert reading.people == 3
        assert visits(reading, "b") == [("01-06", "missed")]
        assert visits(reading, "c") == [("01-07", "attended")]


def test_nobody_misses_a_meeting_before_they_enrol(read):
    text = "Member,Joined,2025-01-06,2025-01-13\na,,13st 10lb,13st 9lb\nb,2025-01-10,,\n"
    assert visits(read(text), "b") == [("01-13", "missed")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Name,2025-01-06,2025-01-13\nAnn,80,79", "--unit"),
        ("Name,06/01/2025,03/02/2025\nAnn,x,x", "--date-order"),
        ("Name,6 Jan,13 Jan\nAnn,x,x", "no year"),
    ],
)
def test_an_unclear_sheet_is_refused(read, text, cause):
    with pytest.raises(Unreadable, match=cause):
        read(text)


def dprp(*rows):
    header = "ORGCODE,PARTICIP,COHORTID,COACHID,AGE,SEX,HEIGHT,DMODE,SESSID,SESSTYPE,DATE,WEIGHT,PA"
    return "\n".join([header, *rows])


def session(who, number, day, kind="C", weight=200, minutes=150, cohort="C1", mode=1):
    return f"4711,{who},{cohort},K9,51,2,65,{mode},{number},{kind},{day}/2025,{weight},{minutes}"


REGULAR = [session("r", n, day) for n, day in enumerate(["01/06", "02/03", "03/03", "04/07"], 1)]


def test_dprp_gives_enrolment_weights_and_minutes(read):
    reading = read(
        dprp(session("a", 2, "02/03", weight=999), session("a", 1, "01/06", minutes=999))
    )
    member = enrolments(reading)["a"]
    assert (member.time, member.group, member.coach) == ("2025-01-06", "C1", "K9")
    assert member.profile == {"age": 51, "sex": "female", "height_cm": 165.1, "orgcode": "4711"}
    assert (weights(reading), rejected(reading)) == ([("a", "2025-01-06", 200, "lb")], {})
    minutes = {e.time: e.activity_minutes for e in reading.events if hasattr(e, "status")}
    assert minutes == {"2025-01-06": None, "2025-02-03": 150}


def test_dprp_misses_are_the_cohorts_other_dates(read):
    others = [session("z", 1, "02/10", cohort="C2"), session("o", 2, "02/11", mode=2)]
    reading = read(dprp(*REGULAR, *others, session("late", 2, "02/03")))
    assert visits(reading, "late") == [
        ("02-03", "attended"),
        ("03-03", "missed"),
        ("04-07", "missed"),
    ]
    assert {status for _, status in visits(reading, "r") + visits(reading, "z")} == {"attended"}
    assert story(
        person([e for e in reading.events if e.participant_id == "late"], 95, "group"),
        "missed_appointments",
    )


@pytest.mark.parametrize(("number", "made_up"), [(2, "02-03"), (99, "03-03")])
def test_a_session_that_was_made_up_is_no_miss(read, number, made_up):
    reading = read(dprp(*REGULAR, session("a", 1, "01/06"), session("a", number, "03/10", "MU-C")))
    assert [day for day, status in visits(reading, "a") if status == "cancelled"] == [made_up]
    assert [status for _, status in visits(reading, "a")].count("missed") == 2
    assert len(visits(reading, "r")) == 4  # a make-up is not a meeting of the group


def test_moving_to_another_cohort_ends_misses_in_the_first(read):
    reading = read(dprp(*REGULAR, session("a", 1, "01/06"), session("a", 3, "02/20", cohort="C2")))
    assert [day for day, status in visits(reading, "a") if status == "missed"] == ["02-03"]


@pytest.mark.parametrize(("members", "day"), [("ab", "01/08"), ("abc", "01/20")])
def test_one_member_alone_is_no_meeting(read, members, day):
    rows = [session(who, n, met) for who in members for n, met in ((1, "01/06"), (2, "02/03"))]
    reading = read(dprp(*rows, session("a", 2, day)))
    assert {status for _, status in visits(reading, "b")} == {"attended"}


def test_a_make_up_on_the_day_of_a_session_is_a_second_one(read):
    reading = read(dprp(session("a", 1, "01/06", "MU-C"), session("a", 2, "01/06")))
    assert statuses_in_force(reading) == ["attended"] * 2


def test_a_mistyped_dprp_weight_is_still_an_attendance(read):
    reading = read(dprp(session("a", 1, "01/06", weight=20), session("a", 2, "13/45")))
    assert (visits(reading, "a"), list(rejected(reading))) == ([("01-06", "attended")], [2, 3])
