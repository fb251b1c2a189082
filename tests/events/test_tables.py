from datetime import date, datetime, time

import pytest

from streams.errors import Unreadable
from streams.files import grids, scan, spool
from streams.files.options import Unclear
from tests.events.support import enrolments, rejected, visits, weights, xlsx, zipped

KG = "participant_id,date,weight_kg\n"


def test_the_columns_say_which_table_it_is(read):
    (weight,) = read("participant_id,date,weight_lb\n007,2025-01-06,200\n").events
    (visit,) = read("Participant ID\tDate\tStatus\n7\t2025-01-06\tNo Show\n").events
    (member,) = read("participant_id,enrolled_on,coach,age,zip\n7,2025-01-06,c1,51,02139\n").events
    assert (weight.participant_id, weight.weight, weight.unit) == ("007", 200, "lb")
    assert visit.status == "missed"
    assert (member.coach, member.profile) == ("c1", {"age": 51, "zip": "02139"})


@pytest.mark.parametrize(
    "text",
    [
        'Member,Weigh-in Date,"Weight (lbs)"\n7,2025-01-06,200',
        " PATIENT ID ;DATE;WT [LB]\n7;2025-01-06;200,0",
        "id,Client,Name,Day,Body weight in pounds\n1,7,Ann,2025-01-06,200",
        "client|date|weight|unit\n7|2025-01-06|200|LBS",
        "client,date,weight\n7,2025-01-06,200 lbs",
        "client,date,weight_kg\n7,2025-01-06,200lb",
        "client,date,weight\n,,(lb)\n7,2025-01-06,200",
        "Weights in lb\n\nclient,date,weight\n7,2025-01-06,200",
        "client,date,weight,Weight %,Goal weight,Weight (change)\n7,2025-01-06,200#,3,180,-2",
        "client,date,Stones,Pounds\n7,2025-01-06,14,4",
        "client,date,Weight (st),Weight (lb)\n7,2025-01-06,14.29,200",
        "client,date,Weight (st lb)\n7,2025-01-06,14 4",
        'sep=;\nMonday group, spring\n;;\n\nclient;date;lbs\n\n="7";2025-01-06;200\nTotal;;200',
    ],
)
def test_headers_and_units_as_people_write_them(read, text):
    reading = read(text)
    assert (weights(reading), rejected(reading)) == ([("7", "2025-01-06", 200, "lb")], {})


@pytest.mark.parametrize(
    ("cell", "kg"),
    [
        ("13st 10lb", 87.09),
        ("13 stone 10", 87.09),
        ("13st 10½lbs", 87.32),
        ("13 st", 82.55),
        ("69,3 kg", 69.3),
        ("80,500 kg", 80.5),
        ("80,500 g", 80.5),
        ("80 500 g", 80.5),
    ],
)
def test_weights_in_a_cell(read, cell, kg):
    (event,) = read(f"member;date;weight\n1;2025-01-06;{cell}").events
    assert event.kg == pytest.approx(kg, abs=0.005)


@pytest.mark.parametrize("header", ["Datum;Gewicht\n", ""])
def test_semicolons_and_decimal_commas(read, header):
    reading = read(f"{header}13.10.2019 06:29;69,3\n", participant="p", unit="kg")
    assert weights(reading) == [("p", "2019-10-13T06:29:00", 69.3, "kg")]


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        *[
            (cell, "2025-01-16")
            for cell in (
                *("2025/1/16", "2025.01.16", "20250116", "16/1/25", "1/16/2025", "16-Jan-25"),
                *("16th January 2025", "Thursday, Jan 16, 2025", "16JAN2025", "45673"),
                "2025-01-16 00:00:00",
            )
        ],
        ("2025-01-16 8:30", "2025-01-16T08:30:00"),
        ("1/16/2025 8:30:00 AM", "2025-01-16T08:30:00"),
        ("Jan 16, 2025 at 8:30\u202fPM", "2025-01-16T20:30:00"),
        ("2025-01-16 12:05 a.m.", "2025-01-16T00:05:00"),
        ("2025-01-16 12:05 pm", "2025-01-16T12:05:00"),
        ("2025-01-16 07:12:44 -0400", "2025-01-16T07:12:44-04:00"),
        ("2025-01-16T00:00:00.000Z", "2025-01-16"),
        ("45673.75", "2025-01-16T18:00:00"),
        ("1737015000", "2025-01-16T08:10:00Z"),
    ],
)
def test_dates_and_times(read, cell, iso):
    assert read(f'{KG}1,"{cell}",80').events[0].time == iso


def test_a_column_for_the_time_of_day(read):
    rows = "".join(f"1,2025-01-06,{at},80\n" for at in ("8:30", "8:30:00 AM", "8:30 PM", ""))
    times = [e.time[10:] for e in read(f"member,date,time,kg\n{rows}").events]
    assert times == ["T08:30:00", "T08:30:00", "T20:30:00", ""]
    assert read("member,Time (UTC),kg\n1,2025-01-06 08:30,80").events[0].time.endswith("Z")


def test_date_order_is_decided_for_the_whole_column(read):
    reading = read(f"{KG}1,03/04/25,80\n1,13/04/25,80\n")
    assert [event.time for event in reading.events] == ["2025-04-03", "2025-04-13"]
    assert reading.found[0].date_order == "dmy"
    assert read(f"{KG}1,03/04/25,80", date_order="mdy").events[0].time == "2025-03-04"
    assert read("member,Date (DD/MM/YYYY),kg\n1,03/04/2025,80").events[0].time == "2025-04-03"
    assert list(rejected(read(f"{KG}1,13/04/25,80\n1,04/14/25,80", date_order="dmy"))) == [3]


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("sample", [60, 8_000_000])
def test_excel_encodings(read, saved_as, sample, monkeypatch):
    monkeypatch.setattr(grids, "_SAMPLE_BYTES", sample * (2 if saved_as == "utf-16" else 1))
    reading = read(KG + "Zoë,2025-01-06,80\r\n" * 5, saved_as)
    assert {event.participant_id for event in reading.events} == {"Zoë"}


def test_ids_stay_text(read):
    reading = read(f"{KG}007,2025-01-06,80\n7,2025-01-06,90\n1.23E+11,2025-01-06,90")
    assert [row[0] for row in weights(reading)] == ["007", "7"]
    assert "rounded" in rejected(reading)[4]


def test_statuses(read):
    words = ["No Show", "no-show", "DNA", "Completed", "Arrived", "Canceled", "Booked", "1"]
    reading = read("member,date,status\n" + "".join(f"1,2025-01-06,{w}\n" for w in words))
    assert [e.status for e in reading.events] == [
        *["missed"] * 3,
        *["attended"] * 2,
        *("cancelled", "scheduled"),
    ]
    assert list(rejected(reading)) == [9]
    assert visits(read("member,date,attended\n1,2025-01-06,N"), "1") == [("01-06", "missed")]
    assert visits(read("member,date,No-show\n1,2025-01-06,No"), "1") == [("01-06", "attended")]


def test_a_row_of_body_fat_leaves_the_weight_of_that_second(read):
    reading = read("member,date,kg,fat\n1,2025-01-06 07:00:01,80,\n1,2025-01-06 07:00:01,,24.5")
    assert (len(weights(reading)), reading.skipped, rejected(reading)) == (1, 1, {})


def test_details_beside_entries_reach_the_participant(read):
    reading = read("member,coach,date,kg\n1,Kim,2025-01-13,80\n1,Kim,2025-01-06,81")
    details = enrolments(reading)["1"]
    assert (details.coach, details.time, details.details_only) == ("Kim", "2025-01-06", True)


def test_a_roster_keeps_every_other_column_as_profile(read):
    text = "Member;Start date;Status;DOB;BMI;Weight (lb)\n1;16/01/2025;new;03/04/68;31,5;200"
    member = enrolments(read(text))["1"]
    assert (member.time, member.starts_on) == ("2025-01-16", date(2025, 1, 16))
    assert member.profile == {"status": "new", "dob": "1968-04-03", "bmi": 31.5, "weight_lb": 200}


def test_a_mapping_covers_other_headings(read):
    columns = {"Card": "participant_id", "date": "Seen", "Masse (kg)": "weight", "kg": "ignore"}
    reading = read("Card,Member,Seen,Masse (kg),kg\n7,Ann,2025-01-06,80,2", columns=columns)
    assert weights(reading) == [("7", "2025-01-06", 80, "kg")]
    with pytest.raises(Unreadable, match="Use one of"):
        read(KG, columns={"Card": "who"})


@pytest.mark.parametrize(("ids", "people"), [("12", {"me"}), ("AA", {"me"}), ("AB", {"A", "B"})])
def test_the_participant_flag_never_merges_people(read, ids, people):
    text = "ID,date,kg\n" + "".join(f"{id},2025-01-06,80\n" for id in ids)
    assert {row[0] for row in weights(read(text, participant="me"))} == people


@pytest.mark.parametrize(
    ("text", "given", "option", "cause"),
    [
        ("participant_id,date,weight\n1,2025-01-06,80", {}, "unit", "--unit"),
        ("Lose 10 lb!\nmember,date,weight\n1,2025-01-06,80", {}, "unit", "--unit"),
        ("date,weight_kg\n2025-01-06,80", {}, "participant", "--participant"),
        (f"{KG}1,03/04/2026,80", {}, "date_order", "--date-order"),
        (f"{KG}1,13/04/2025,80\n1,04/14/2025,80", {}, "date_order", "--date-order"),
        (f"{KG}1,13/04/2025,80", {"date_order": "mdy"}, "date_order", "does not fit"),
        (f"{KG}Zoë,2025-01-06,80", {"encoding": "ascii"}, "encoding", "--encoding"),
        (KG, {"encoding": "klingon"}, "encoding", "--encoding"),
        ("member,date,weight_kg,Weight (kg)\n", {}, "columns", "could both be the weight"),
        ("member,patient,date,kg\n", {}, "columns", "could both be the participant"),
        ("colour,size\nred,3", {}, "columns", "colour, size"),
    ],
)
def test_an_unclear_file_is_refused_with_what_settles_it(read, text, given, option, cause):
    with pytest.raises(Unclear, match=cause) as refusal:
        read(text, **given)
    assert refusal.value.option == option


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'{KG}"1,2025-01-06,80\n2,2025-01-06,80\n', "quote opens on line 2"),
        (f"{KG}1,2025-01-06,80\nmember,date,weight_lb\n1,2025-01-07,180", "another table"),
        (KG + "1" * 1_000_001, "line 2 is longer"),
        (KG + "1," * 5001, "5,000 columns"),
        (b"\xd0\xcf\x11\xe0....", r"old \.xls"),
        (xlsx(A=[["a"]])[:500], "damaged"),
        (zipped({"[Content_Types].xml": "x"}), "workbook is damaged"),
        (zipped({"[Content_Types].xml": "0" * 30_000_000}), "200 times"),
        (zipped({"notes.txt": "x"}), "Unpack it"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


def test_bad_rows_are_numbered_and_the_rest_load(read):
    rows = [
        *("1,2025-01-06,80", "", "1,soon,80", "1,2025-01-07,80,5", ",2025-01-07,80"),
        *("1,2025-02-30,80", "1,2025-01-07,8o", '"1"x,2025-01-07,80', "1,2025-01-07,"),
        *("1,2025-01-07,13st 14lb", "1,2025-01-07 25:00,80", "1,0,80", "1,2025-01-08,79"),
    ]
    reading = read(KG + "\n".join(rows))
    assert list(rejected(reading)) == list(range(4, 14))
    assert [row[2] for row in weights(reading)] == [80, 79]


def test_every_sheet_of_a_workbook_is_read(read):
    header = ["Member", "Date", "Time", "Weight (kg)"]
    reading = read(
        xlsx(
            Notes=[["Bring a towel"]],
            January=[["Monday group"], [], header, [7, date(2025, 1, 6), time(8, 30), 80.1]],
            February=[header, ["007", datetime(2025, 2, 3), None, 79], [7.0, "?", None, 79]],
            Empty=[],
        )
    )
    assert weights(reading) == [
        ("007", "2025-02-03", 79, "kg"),
        ("7", "2025-01-06T08:30:00", 80.1, "kg"),
    ]
    assert [(r.file, r.row) for r in reading.rejections] == [("f [February]", 3)]
    assert [found.file for found in reading.found if found.notes] == ["f [Notes]"]


def test_a_workbook_shows_an_id_with_its_zeros(read):
    book = xlsx([("A2", "000")], A=[["member", "date", "kg"], [7, date(2025, 1, 6), 80]])
    assert weights(read(book))[0][0] == "007"


def test_an_unclear_sheet_refuses_its_workbook(read):
    rows = [[1, date(2025, 1, 6), 80]]
    book = xlsx(A=[["member", "date", "kg"], *rows], B=[["member", "date", "weight"], *rows])
    with pytest.raises(Unclear, match=r"in sheet B.*--unit"):
        read(book)


def test_batches_hold_whole_histories_however_the_file_is_sorted(read, monkeypatch):
    monkeypatch.setattr(spool, "_HELD", 7)
    rows = [f"p{who},2025-01-{day:02},80" for day in range(1, 11) for who in range(6)]
    reading = read(KG + "\n".join(rows))
    batches = [[each for id in ids for each in reading.of(id)] for ids in reading.pages(15)]
    assert [len(batch) for batch in batches] == [20, 20, 20]
    assert [len({event.participant_id for event in batch}) for batch in batches] == [2, 2, 2]
    monkeypatch.setattr(spool, "MAX_A_PERSON", 9)
    with pytest.raises(Unreadable, match="has over 9 rows"):
        read(KG + "\n".join(rows))


def test_a_plain_table_keeps_its_own_headings(tmp_path):
    (tmp_path / "t").write_text("Intake\n\nAge;BMI;dropout\n51;31,5;1\n44;;0\n")
    assert scan.read_plain(tmp_path / "t") == [
        {"Age": "51", "BMI": "31,5", "dropout": "1"},
        {"Age": "44", "BMI": "", "dropout": "0"},
    ]


def test_dates_that_a_spreadsheet_half_converted_are_refused(read):
    rows = [["member", "date", "kg"], [1, date(2025, 6, 1), 80], [1, "13/01/2025", 80]]
    with pytest.raises(Unreadable, match="swapped"):
        read(xlsx(A=rows))
    assert len(read(xlsx(A=[*rows, [1, date(2025, 1, 20), 80]])).events) == 3


def test_a_status_that_is_never_an_attendance_is_left_out_with_a_note(read):
    reading = read("member,date,kg,Status\n1,2025-01-06,80,final")
    assert (len(reading.events), rejected(reading)) == (1, {})
    assert "Status is not read" in reading.found[0].notes[0]


def test_utf_8_is_read_as_such_however_unlike_prose_it_is(read):
    for name in ("炒浪盖埃", "№㎡℃", "Zoë"):
        assert (
            read(f"Name,Group,2025-01-06,2025-01-13\n{name},Mon,x,x").events[0].participant_id
            == name
        )


def test_a_heading_may_wrap_within_its_cell(read):
    assert weights(read('"Member\nID";Date;"Weight\n(kg)"\n1;2025-01-06;80'))[0][2:] == (80, "kg")


def test_names_stand_in_for_ids(read):
    rows = [f"{name},2025-01-06,80" for name in ("Ann,Lee", "Ann,Roy", "ANN,Roy")]
    reading = read("\n".join(["Name,Surname,date,kg", *rows]))
    assert (reading.people, reading.lookalikes()) == (3, [["Ann Roy", "ANN Roy"]])
