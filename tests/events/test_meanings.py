"""Columns and resources that change what a row means, and layouts that are not plain."""

import msgspec
import pytest

from streams.errors import Unreadable
from streams.events.messages import read_message
from streams.events.schema import Activity, Exited, Measurement, WeighIn
from streams.events.times import to_date
from streams.files.options import Unclear
from tests.events.support import (
    enrolments,
    rejected,
    sample,
    statuses_in_force,
    visits,
    weights,
    zipped,
)
from tests.events.test_messages import observation
from tests.support import PARSER, person

TODAY = to_date(PARSER.today)


def exits(reading):
    return [(e.participant_id, e.time, e.reason) for e in reading.events if isinstance(e, Exited)]


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [
        ("deleted-rows.csv", "lb", [201.0, 200.6]),
        ("garmin.csv", None, [212.4, 211.8, 211.0]),
        ("libra.csv", None, [91.2, 90.8]),
        ("quoted-header.csv", None, [79.03, 78.66, 78.41]),
        ("apple-control-char.xml", None, [88.2, 87.9]),
        ("fhir-unit-text.ndjson", None, [90, 89.5]),
        ("google-fit.csv", None, [82, 81.6]),
        ("samsung.csv", None, [84.2, 83.9]),
        ("cronometer.csv", None, [86, 188]),
        ("own-sheets.xlsx", None, [80, 79.8, 79.6, 79.4]),
    ],
)
def test_one_persons_export(read, name, unit, expected):
    reading = read(sample(name), participant="p1", unit=unit)
    assert ([row[2] for row in sorted({*weights(reading)})], rejected(reading)) == (expected, {})


def test_an_unreadable_date_row_gives_its_weights_to_no_other_day(read):
    reading = read(sample("garmin.csv").replace(b"Sep 15", b"Spe 15"), participant="p1")
    assert (len(weights(reading)), list(rejected(reading))) == (2, [5])


def test_garmins_times_belong_to_the_date_above_them(read):
    first = weights(read(sample("garmin.csv"), participant="p1"))[0]
    assert first == ("p1", "2026-09-14T07:20:00", 212.4, "lb")


@pytest.mark.parametrize(
    ("name", "who", "expected"),
    [
        ("cancelled-date.csv", "m1", "attended cancelled cancelled"),
        ("appointment-day.csv", "5001", "attended missed"),
        ("bad-minutes.csv", "m1", "attended missed attended missed"),
        ("midnight-utc.csv", "m1", "attended attended"),
    ],
)
def test_appointment_books(read, name, who, expected):
    reading = read(sample(name), timezone="America/Sao_Paulo")
    days = ["09-01", "09-08", "09-15", "09-22"]
    assert visits(reading, who) == list(zip(days, expected.split(), strict=False))
    assert list(rejected(reading)) == ([4] if name == "bad-minutes.csv" else [])


def test_one_midnight_among_other_times_is_a_time(read):
    reading = read("id,date,kg\n1,2025-01-06T00:00:00Z,80\n1,2025-01-07T09:00:00Z,80")
    assert weights(reading)[0][1] == "2025-01-06T00:00:00Z"


@pytest.mark.parametrize("heading", ["No show", "Attended"])
def test_a_no_on_a_date_still_to_come_is_a_booking(read, heading):
    day = to_date(PARSER.today + 1)
    assert visits(read(f"id,date,{heading}\n1,{day},No"), "1")[0][1] == "scheduled"


def test_a_mark_that_is_neither_yes_nor_no_is_reported(read):
    reading = read("id,date,kg,Deleted\n1,2025-01-06,80,maybe\n1,2025-01-07,80,")
    assert rejected(reading) == {2: "Deleted is 'maybe', not yes, no or a date"}


def test_a_row_that_was_deleted_and_entered_again_stands(read):
    reading = read("id,date,kg,Deleted\n1,2025-01-06,80,true\n1,2025-01-06,80,false")
    assert person(reading.events).summary.weigh_ins == 1


def test_a_column_for_each_week_or_month(read):
    reading = read(sample("weights-as-roster.csv"), unit="kg")
    assert [row[1:3] for row in weights(reading) if row[0] == "t1"] == [
        ("2026-06-01", 98.2),
        ("2026-06-29", 96.9),
        ("2026-07-27", 95.5),
        ("2026-08-24", 94.8),
    ]
    assert enrolments(reading)["t1"].profile == {}
    monthly = read("id,Joined,Baseline (lb),Weight 1 month (lb)\n1,2025-01-31,200,195")
    assert [row[1:] for row in weights(monthly)][1] == ("2025-02-28", 195, "lb")
    with pytest.raises(Unclear, match="--unit"):
        read(sample("weights-as-roster.csv"))


@pytest.mark.parametrize("heading", ["record_id", "Email", "Employee #", "Initials"])
def test_people_are_told_apart_by_a_known_heading(read, heading):
    text = sample("merged-people.csv").decode().replace("record_id", heading)
    assert {row[0] for row in weights(read(text, participant="me"))} == {"101", "102"}


@pytest.mark.parametrize(
    "text",
    [
        sample("merged-people.csv").decode().replace("record_id", "Wer"),
        "Initials,date,kg\nAB,2025-01-06,80\nCD,2025-01-07,80.2",
        "Wer,date,kg\na,2025-01-06,80\nb,2025-01-06,80.2\nc,2025-01-06,79",
        "Wer,date,status\na,2025-01-06,attended\nb,2025-01-06,missed",
    ],
)
def test_any_column_that_tells_people_apart_is_asked_about(read, text):
    heading = text.partition(",")[0]
    with pytest.raises(Unclear, match=f"{heading} seems to tell people apart"):
        read(text, participant="me")
    assert read(text, participant="me", columns={heading: "ignore"}).people == 1


def test_moods_and_phases_tell_nobody_apart(read):
    rows = [
        f"2025-{m:02}-06,{100 - 3 * m},{'ok' if m % 2 else 'good'},{m // 4}" for m in range(1, 9)
    ]
    assert read("\n".join(["date,kg,Mood,Phase", *rows]), participant="me").people == 1


def test_a_roster_says_who_has_left(read):
    assert exits(read(sample("roster-left.csv"))) == [("m1", "2026-09-10", "Withdrawn")]
    undated = read("Member,Enrolled,Status\nm1,2026-09-01,Withdrawn\nm2,2026-09-01,Active")
    assert exits(undated) == [("m1", str(TODAY), "Withdrawn")]


def test_sessions_left_are_no_exit(read):
    reading = read("Name,Left,2025-01-06,2025-01-13\nAnn,1,x,x\nBo,4,x,x")
    assert (exits(reading), rejected(reading)) == ([], {})
    assert (dict(reading.found[0].columns)["Left"], reading.doubtful) == ("not used", [])


@pytest.mark.parametrize(
    ("heading", "cells", "asked"),
    [
        ("Marked for deletion", ",Y", True),
        ("Dropped out?", "no,x", True),
        ("Record state", "final,Voided", True),
        ("Status", "active,inactive", True),
        ("Marked for deletion", "N,", False),
        ("Cancellation reason", ",cancelled by phone", False),
        ("Sessions left", "1,12", False),
        ("Left arm", "31.5,32", False),
        ("State", "OH,NY", False),
    ],
)
def test_an_unused_column_that_may_void_a_row_is_asked_about(read, heading, cells, asked):
    rows = (f"{who},2025-01-06,80,{cell}" for who, cell in enumerate(cells.split(",")))
    text = "\n".join([f"id,date,kg,{heading}", *rows])
    assert read(text).doubtful == [heading] * asked
    assert not read(text, columns={heading: "ignore"}).doubtful


def test_a_roster_is_asked_about_too_and_may_keep_the_column(read):
    text = "Member,Joined,Dropped out\n1,2025-01-06,yes"
    assert read(text).doubtful == ["Dropped out"]
    assert exits(read(text, columns={"Dropped out": "left_on"})) == [("1", str(TODAY), None)]
    kept = read(text, columns={"Dropped out": "profile"})
    assert (kept.doubtful, enrolments(kept)["1"].profile) == ([], {"dropped_out": "yes"})


def test_an_overruled_unit_is_named_and_either_side_of_a_mapping_may_be_the_heading(read):
    text = "id,email,date,lb\n1,a@example.org,2025-01-06,200"
    reading = read(text, unit="kg", columns={"participant_id": "email"})
    assert weights(reading) == [("a@example.org", "2025-01-06", 200, "lb")]
    assert "read in lb, not kg" in reading.found[0].notes[0]


def test_dprp_keeps_eligibility_and_hba1c(read):
    rows = ["ORGCODE,PARTICIP,GLUCTEST,GDM,DATE,WEIGHT,A1C", "1,a,1,2,01/06/2025,200,6.1"]
    reading = read("\n".join([*rows, "1,a,1,2,01/13/2025,199,999"]))
    assert [e.value for e in reading.events if isinstance(e, Measurement)] == [6.1]
    expected = {"blood_test": True, "gestational_diabetes": False, "orgcode": "1"}
    assert enrolments(reading)["a"].profile == expected


def test_nobody_misses_a_meeting_after_leaving(read):
    reading = read("Name,Date left,2025-01-06,2025-01-13\nAnn,2025-01-08,x,\nBo,,x,x")
    assert visits(reading, "Ann") == [("01-06", "attended")]


@pytest.mark.parametrize(
    "text",
    [
        "Member ID,Name,Phone,2025-01-06,2025-01-13\n7,Ann Lee,5550100,x,x",
        "Member ID,Member name,Mobile,date,kg\n7,Ann Lee,5550100,2025-01-06,80",
        "Member ID,Full name,Tel. no,Joined\n7,Ann Lee,5550100,2025-01-06",
        "Member ID,Name,Phone,Coach,Notes\n7,Ann Lee,5550100,Kim,\nTotal,1,,",
    ],
)
def test_names_and_phones_arrive_from_any_table(read, text):
    assert enrolments(read(text))["7"].profile == {"name": "Ann Lee", "phone": "5550100"}


def test_a_list_with_an_unknown_column_is_asked_about(read):
    with pytest.raises(Unclear, match="its columns are"):
        read("Name,Coach,Wann,Masse\nAnn,Kim,2025-01-06,80")


def test_tables_of_activities_measurements_and_medication(read):
    (meal,) = read("participant_id,date,activity\n1,2025-01-06,Meal logged").events
    assert (type(meal), meal.kind) == (Activity, "meal_logged")

    rows = ["steps;8.123", "Sleep;7,5", "Weight (kg);80", "steps;", "steps;many", ";1"]
    reading = read("id;date;measurement;value\n" + "\n".join(f"1;2025-01-06;{r}" for r in rows))
    measured = [(e.kind, e.value) for e in reading.events if isinstance(e, Measurement)]
    assert measured == [("steps", 8123), ("sleep", 7.5)]
    assert (weights(reading)[0][2:], reading.skipped) == ((80, "kg"), 1)
    assert list(rejected(reading)) == [6, 7]

    unclear = read("id;date;measurement;value\n1;2025-01-06;steps;8,123")
    assert "thousands or decimals" in rejected(unclear)[2]

    text = "id,date,Drug,Status,Dose (mg),Days supply\n1,2025-01-06,semaglutide,Filled,0.5,28"
    (supply,) = read(text).events
    assert (supply.status, supply.dose_mg, supply.days_supply) == ("dispensed", 0.5, 28)
    (visit,) = read("id,date,Activity,Status\n1,2025-01-06,Yoga,Attended").events
    assert visit.status == "attended"


def test_every_column_is_accounted_for(read):
    (found,) = read("Member,Name,Date,Weight (lb),Shoe size\n7,Ann,2025-01-06,200,6").found
    uses = ["participant_id", "name", "date", "weight_lb", "not used"]
    assert [use for _, use in found.columns] == uses


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n", "a picture"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "a Word file"),
    ],
)
def test_a_file_of_another_kind_is_named(read, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("said", "day", "reason"),
    [
        ('"deceasedBoolean": true', "2026-09-22", "died"),
        ('"deceasedDateTime": "2026"', "2026-09-22", "died"),
        ('"deceasedDateTime": "2026-10"', "2026-10-01", "died"),
        (
            '"link": [{"type": "replaced-by", "other": {"reference": "Patient/p2"}}]',
            "2026-09-22",
            "merged into p2",
        ),
    ],
)
def test_a_patient_who_is_gone_has_no_alert(read, said, day, reason):
    reading = read(sample("deceased-flag.ndjson").decode().replace('"deceasedBoolean": true', said))
    assert exits(reading) == [("p1", day, reason)]
    gone = person(reading.events, until=700)
    assert (gone.status, gone.open_alerts) == ("exited", [])


def bundle(*entries, **fields):
    return {"resourceType": "Bundle", "entry": list(entries), **fields}


DELETE = {"request": {"method": "DELETE", "url": "Observation/o1"}}


def test_a_bundle_says_that_it_is_one_page(read):
    page = bundle({"resource": observation()}, link=[{"relation": "next", "url": "2"}])
    assert "Pages are missing" in read(page).found[0].notes[0]


def test_a_delete_retracts_or_is_reported(read):
    both = bundle(DELETE, {"resource": observation(id="o1")})
    assert person(read(both).events).summary.weigh_ins == 0
    (rejection,) = read_message(msgspec.json.encode(bundle(DELETE)), PARSER).rejections
    assert "entered-in-error" in rejection.reason


def test_two_servers_may_use_one_id(read):
    other = {"subject": {"reference": "Patient/p2"}, "effectiveDateTime": "2025-02-01"}
    reading = read([observation(), observation(meta={"versionId": "2"}, **other)])
    assert [type(event) for event in reading.events] == [WeighIn, WeighIn]


def test_versions_performers_and_other_codes(read):
    def version(id, kg):
        meta = {"versionId": id, "lastUpdated": "2025-01-08T00:00:00Z"}
        return observation(meta=meta, valueQuantity={"value": kg, "code": "kg"})

    assert person(read([version("2-1", 80), version("3", 81)]).events).summary.last_kg == 81
    visit = {"encounter": {"reference": "Encounter/1"}}
    sources = [
        read(observation(**visit, **fields)).events[0].source
        for fields in (
            {"loinc": "27113001"},
            {"loinc": "3142-7"},
            {"performer": [{"reference": "Patient/p1"}]},
        )
    ]
    assert sources == ["clinic", None, None]


def test_a_booking_may_go_back_on_the_waitlist_and_return(read):
    def standing(*statuses):
        booking = {"resourceType": "Appointment", "id": "a", "start": "2025-01-20"}
        booking["participant"] = [{"actor": {"reference": "Patient/p1"}}]
        versions = [
            booking | {"status": status, "meta": {"versionId": str(n)}}
            for n, status in enumerate(statuses, 1)
        ]
        return statuses_in_force(read(versions))

    assert standing("booked", "waitlist") == ["cancelled"]
    assert standing("booked", "waitlist", "booked") == ["scheduled"]
