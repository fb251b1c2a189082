import pytest

from streams.errors import Unreadable
from streams.events.files import read_file
from streams.events.options import ReadOptions
from streams.events.schema import Rejection
from tests.support import PARSER, person


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(saved_as))
        return read_file(tmp_path / "t.csv", ReadOptions(**options), PARSER)

    return read


def test_the_columns_say_which_table_it_is(read):
    (weight,) = read("participant_id,date,weight_lb\n007,2025-01-06,200\n")
    (visit,) = read("Participant ID\tDate\tStatus\n7\t2025-01-06\tNo Show\n")
    (member,) = read("participant_id,enrolled_on,coach,age,zip\n7,2025-01-06,c1,51,02139\n")
    assert (weight.participant_id, weight.weight, weight.unit) == ("007", 200, "lb")
    assert visit.status == "missed"
    assert (member.coach, member.profile) == ("c1", {"age": 51, "zip": "02139"})


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excel_encodings(read, saved_as):
    (event,) = read("participant_id,date,weight_kg\r\nZoë,2025-01-06,80\r\n", saved_as)
    assert event.participant_id == "Zoë"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("participant_id,date,weight\n1,2025-01-06,80\n", "--unit"),
        ("date,weight_kg\n2025-01-06,80\n", "--participant"),
        ("participant_id,date,weight_kg\n1,03/04/2025,80\n", "--date-order"),
        ("colour,size\nred,3\n", "needs"),
    ],
)
def test_an_unclear_file_is_refused_whole(read, text, cause):
    with pytest.raises(Unreadable, match=cause):
        read(text)


def test_one_date_settles_the_order_for_its_column(read):
    events = read("date,weight\n03/04/25,80\n13/04/25,80\n", participant="p", unit="kg")
    assert [event.time for event in events] == ["2025-04-03", "2025-04-13"]


def test_bad_rows_are_numbered_and_the_rest_load(read):
    items = read("participant_id,date,weight_kg\n1,2025-01-06,80\n\n1,soon,80\n1,2025-01-07,80,5\n")
    assert [item.row for item in items if isinstance(item, Rejection)] == [4, 5]
    assert items[0].kg == 80


def test_a_changed_cell_corrects_and_stays_corrected(read):
    sheet = "participant_id,date,weight_lb\n1,2025-01-06,{}\n1,2025-01-06,203\n"
    old, new = read(sheet.format(204.1)), read(sheet.format(201.4))
    summary = person(old + new + old).summary
    assert (summary.weigh_ins, summary.held) == (2, 0)
    assert summary.first_kg == pytest.approx(201.4 * 0.45359237)


def test_attended_changed_to_missed_is_a_correction(read):
    sheet = "participant_id,date,status\n1,2025-01-06,{}\n"
    assert (
        person(read(sheet.format("attended")) + read(sheet.format("missed"))).summary.last_active
        is None
    )
