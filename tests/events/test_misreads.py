"""Tables that look like something they are not."""

import io
import zipfile
from datetime import date

import pytest

from streams.errors import Unreadable
from tests.events.support import rejected, visits, weights, xlsx, zipped

KG = "member,date,kg\n"
SHEET = "Name,2025-01-06,2025-01-13\n"
ANN = [("Ann", "2025-01-06", 192, "lb"), ("Ann", "2025-01-13", 190, "lb")]
DATES = [date(2025, 1, 6), date(2025, 1, 13)]


@pytest.mark.parametrize(
    "text",
    [
        f"Fees in pounds\n{SHEET}Ann,80,79",
        "Name,Target loss (lb),2025-01-06,2025-01-13\nAnn,10,80,79",
        "Goal: lose 5 (kg) by June\nmember,date,weight\n1,2025-01-06,200",
        "member,dateTime,weight,fat\n1,2025-01-06 07:00,200,22",  # not openScale's kilograms
    ],
)
def test_the_unit_of_something_else_is_not_the_weights(read, text):
    with pytest.raises(Unreadable, match="--unit"):
        read(text)


@pytest.mark.parametrize(
    "content",
    [
        f"Weight-loss group (lb)\n{SHEET}Ann,192,190",
        "Name,Weight 2025-01-06 (lb),Minutes 2025-01-06,2025-01-13 (lb)\nAnn,192,150,190",
        "Name,Goal by 2025-06-01,Activity talk 2025-01-06,2025-01-13\nAnn,180,192 lb,190 lb",
        "Name,2025-01-06,,2025-01-13,\n,Minutes,Weight (lb),Minutes,lb\nAnn,150,192,120,190",
        "Name,2025-01-06,,2025-01-13,\n,st,lb,st,lb\nAnn,13,10,13,8",
        ",,2025-01-06,2025-01-13\nNo,Name,Week 1,Week 2\n1,Ann,192 lb,190 lb",
        "No,Name,Week 1,Week 2\n,,2025-01-06,2025-01-13\n1,Ann,192 lb,190 lb",
        "Name,Week 1,Week 2\nDate,2025-01-06,2025-01-13\nAnn,192 lb,190 lb",
        f"{SHEET}Ann,192 lb,190 lb\nGroup average,192,190\nTotal loss,,2\nNumber present,1,1",
        "Group,Name,2025-01-06,2025-01-13\nTotal Health,Ann,192 lb,190 lb",
        "Name,date,Weight,\n,,st,lb\nAnn,2025-01-06,13,10\nAnn,2025-01-13,13,8",
        "Last name,Date of service,lb\nAnn,2025-01-06,192\n\u200bAnn\u00a0,2025-01-13,190",
        xlsx([(at, '0.0" lb"') for at in ("B2", "C2")], A=[["Name", *DATES], ["Ann", 192, 190]]),
        xlsx(
            Weights=[["Weights in lb"], ["Name", *DATES], ["Ann", 192, 190]],
            BMI=[["Name", *DATES], ["Ann", 31.2, 30.9]],
        ),
    ],
    ids=range(14),
)
def test_only_the_weights_are_read_and_in_their_own_unit(read, content):
    reading = read(content, unit="kg")
    assert (weights(reading), rejected(reading), reading.people) == (ANN, {}, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{KG}1,25/01/06,80\n1,25/01/13,80\n1,25/01/20,80", "year first"),
        ("member,date,st\n1,2025-01-06,13.10\n1,2025-01-13,13.9", "13.10 could be stones"),
        (f"Weights in stones\n{SHEET}Ann,13.12,13.9", "13.12 could be stones"),
        (f"Monday (kg)\n{SHEET}Ann,80,79\n\nTuesday (lb)\n{SHEET}Bo,180,179", "row 5 says lb"),
        ("In kg\nid,date,wt\n1,2025-01-06,80\nIn lb\nid,date,wt\n2,2025-01-06,180", "row 4 says"),
        (f"{KG}1,2025-01-06,80\nmember,enrolled_on\n1,2025-01-01", "another table"),
        ("Name,2025-01-06,Member,2025-01-07\nAnn,80,Bo,90", "side by side"),
        ("ID,Name,date,kg\n" + "".join(f"{n},Ann,2025-01-0{n},80\n" for n in "123"), "ID differs"),
        ("Patient,Start Date,Status\n1,2025-01-06,No Show", "look like visits"),
        ("Patient,Start Date,Week,kg\n" + "1,2025-01-06,1,80\n" * 3, "look like visits"),
        ("007,2025-01-06,80.1", "no header"),
        (f"{KG}1,2025-01-06,80".encode("utf-16-le"), "--encoding utf-16-le"),
        (zipped(dict.fromkeys(["a/weight.csv", "b/weight.csv"], KG)), "several people's"),
        (("note," * 4000 + "\n") * 11 + KG, "its columns are note"),
    ],
    ids=range(14),
)
def test_what_could_be_misread_is_refused(read, content, cause):
    with pytest.raises(Unreadable, match=cause):
        read(content)


def test_decimal_stones_show_themselves(read):
    reading = read("member,date,st\n1,2025-01-06,13.10\n1,2025-01-13,13.25")
    assert [row[2] for row in weights(reading)] == [13.1, 13.25]


def test_pounds_lost_are_not_added_to_stones(read):
    assert weights(read("id,date,Weight (st),Trend,lbs\n1,2025-01-06,13.5,down,3"))[0][2] == 13.5


def test_a_sheet_for_each_person_is_not_merged(read):
    def book(second_day):
        return xlsx(A=[["date", "kg"], [DATES[0], 80]], B=[["date", "kg"], [second_day, 95]])

    with pytest.raises(Unreadable, match="two people's"):
        read(book(DATES[0]), participant="me")
    assert len(read(book(DATES[1]), participant="me").events) == 2


@pytest.mark.parametrize("corner", ["NAME", "Tuesday", ""])
def test_a_further_group_keeps_its_own_dates(read, corner):
    reading = read(f"{SHEET}Ann,80,79\n{corner},2025-01-07,2025-01-14\nBo,90,0.0", unit="kg")
    assert visits(reading, "Bo") == [("01-07", "attended"), ("01-14", "missed")]
    assert (reading.people, rejected(reading)) == (2, {})


def test_section_titles_and_namesakes_are_reported(read):
    reading = read(f"{SHEET}Morning class,,\nAnn,80,79\nAnn,95,", unit="kg")
    assert ([row[2] for row in weights(reading)], reading.people) == ([80, 79], 1)
    assert list(rejected(reading)) == [2, 4]


def test_text_is_the_same_however_it_was_typed(read):
    (enrolment,) = read("id,Name,Coach\n1,Ann\u00a0Lee,Jose\u0301").events
    assert (enrolment.profile["name"], enrolment.coach) == ("Ann Lee", "Jos\u00e9")
    assert weights(read("id,date,metric,value\n1,2025-01-06,Weight (\u338f),80"))[0][2:] == (
        80,
        "kg",
    )
    assert read("id,date,drug,dose_mg\n1,2025-01-06,x,0.25 mg").events[0].dose_mg == 0.25
    copies = xlsx(A=[["date", "kg"], [DATES[0], 80.5]], B=[["date", "kg"], [DATES[0], "80,5 kg"]])
    assert len({*weights(read(copies, participant="me"))}) == 1


def test_a_row_that_repeats_good_cells_is_still_checked(read):
    rows = ["1,2025-01-06,80", "2,2025-01-07,90", "1,2025-01-07,90", "2,1999-01-06,80"]
    reading = read(
        KG + "\n".join([*rows, "2,2025-01-32,80", "1,2025-01-06,80,5", ",2025-01-06,80"])
    )
    assert [",".join(f"{cell}" for cell in row[:3]) for row in weights(reading)] == sorted(
        f"{row}.0" for row in rows[:3]
    )
    assert list(rejected(reading)) == [5, 6, 7, 8]


def test_failed_lookups_are_nobody(read):
    ids = ("#N/A", "#REF!", "-", "1E+11", "Nan")
    reading = read(KG + "".join(f"{id},2025-01-06,80\n" for id in ids))
    assert ([row[0] for row in weights(reading)], reading.rejected) == (["Nan"], 4)


def test_a_workbook_shows_an_id_with_its_prefix(read):
    book = xlsx([("A2", '"P"000')], A=[["member", "date", "kg"], [7, DATES[0], 80]])
    assert weights(read(book))[0][0] == "P007"


def test_a_decimal_comma_does_not_spill_into_the_notes(read):
    assert list(rejected(read("member,date,kg,notes\n1,2025-01-06,80,5,"))) == [2]


def test_fitbits_calories_are_not_weights(read):
    text = "Body\nDate,Weight,BMI,Fat\n2025-01-06,200,27,22\n\nDate,Calories In\n2025-01-07,210"
    reading = read(text, participant="me", unit="lb")
    assert weights(reading) == [("me", "2025-01-06", 200, "lb")]
    assert reading.found[0].notes == ["the table that begins at row 5 is not read."]


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        ("10:00-10:30", "T10:00:00"),
        ("1:00 - 1:30 PM", "T13:00:00"),
        ("11:30-12:15 pm", "T11:30:00"),
        ("07:00-05:00", "T07:00:00-05:00"),
        ("1899-12-30 08:30:00", "T08:30:00"),
        ("0.75", "T18:00:00"),
        ("Morning", ""),
    ],
)
def test_an_appointment_book_and_its_times(read, cell, iso):
    (visit,) = read(f"Patient,Start Date,Start Time,Status\n1,2025-01-06,{cell},Arrived").events
    assert (visit.time, visit.status) == (f"2025-01-06{iso}", "attended")


@pytest.mark.parametrize(
    ("columns", "cells", "status"),
    [
        ("No show,Cancelled", "No,Yes", "cancelled"),
        ("Attended,Cancelled", "No,No", "missed"),
        ("Status", "Cancelled - patient", "cancelled"),
        ("Status", "Did not attend (DNA)", "missed"),
    ],
)
def test_cancellations_and_qualified_statuses(read, columns, cells, status):
    assert visits(read(f"member,date,{columns}\n1,2025-01-06,{cells}"), "1") == [("01-06", status)]


def test_a_clinic_is_a_clinic_in_any_case(read):
    assert read("member,date,Source,kg\n1,2025-01-06,Clinic,80").events[0].source == "clinic"


def test_an_event_with_a_log_id_is_not_fitbits(read):
    event = {"type": "weigh_in", "participant_id": "a", "time": "2025-01-06", "logId": 1}
    assert len(read([event | {"weight": 80, "unit": "kg"}]).events) == 1


def test_a_fhir_reference_may_be_percent_encoded(read):
    actor = {"reference": "Patient?identifier=urn%3Amrn%7C123"}
    visit = {"resourceType": "Appointment", "status": "noshow", "start": "2025-01-06"}
    assert read(visit | {"participant": [{"actor": actor}]}).events[0].participant_id == "123"


def test_a_formula_without_a_saved_value_is_not_taken_for_an_absence(read):
    rows = [["Name", *DATES], ["Ann", 80, "=B2-1"], ["Bo", 90, 89], ["Cy", 70]]
    reading = read(xlsx([("C4", "0.0")], Sheet=rows), unit="kg")
    assert visits(reading, "Ann") == [("01-06", "attended")]
    assert visits(reading, "Cy") == [("01-06", "attended"), ("01-13", "missed")]
    assert list(rejected(reading)) == [2]
    assert "formula with no saved value" in rejected(reading)[2]


def test_a_formula_whose_saved_value_is_empty_is_an_empty_cell(read):
    book = zipfile.ZipFile(
        io.BytesIO(xlsx(S=[["Name", *DATES], ["Ann", 80, '=""'], ["Bo", 90, 89]]))
    )
    parts = {
        name: book.read(name).replace(b'r="C2"', b'r="C2" t="str"') for name in book.namelist()
    }
    reading = read(zipped(parts), unit="kg")
    assert (visits(reading, "Ann")[1], rejected(reading)) == (("01-13", "missed"), {})


def test_blanks_that_may_be_from_before_someone_joined_are_pointed_out(read):
    def says_so(text):
        return any("joined late" in note for note in read(text, unit="kg").found[0].notes)

    assert says_so(f"{SHEET}Ann,80,79\nBo,,90")
    assert not says_so(f"{SHEET}Ann,80,79\nBo,90,")
    assert not says_so("Name,Joined,2025-01-06,2025-01-13\nAnn,,80,79\nBo,2025-01-06,,90")
