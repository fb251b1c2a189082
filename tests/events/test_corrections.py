import pytest
from sqlalchemy import delete

from streams.database import tables
from streams.engine import importing
from streams.engine.preview import preview as preview_of
from streams.events.messages import read_message
from streams.kafka.producer import messages_for
from streams.monitor.history.add import Outcome
from streams.monitor.rules import rules_for
from tests.events.test_groups import REGULAR, dprp, session
from tests.support import PARSER, at, person

WEIGHTS = "participant_id,date,weight_lb\n1,2025-01-06,{}\n1,2025-01-06,203\n1,2025-01-07,202"


@pytest.fixture
def engine(on_sqlite):
    return on_sqlite.open(lambda: at(10))


@pytest.fixture
def load(read, engine):
    """Imports a table, and returns its preview, which must have told the truth."""

    def load(text, **options):
        reading = read(text, **options)
        preview = preview_of(reading, engine.people, rules_for())
        assert importing.apply(reading, engine, "test") == preview.outcomes
        return preview

    return load


def summary(engine, who="1"):
    """Which a state that is rebuilt from the log has too."""
    stored = engine.people.find(who).summary
    engine.db.run(delete(tables.states))
    assert engine.people.find(who).summary == stored
    return stored


def test_a_changed_cell_corrects(load, engine):
    assert load(WEIGHTS.format(210.4)).new_people == 1
    preview = load(WEIGHTS.format(201.4))
    assert preview.corrections == [("1", "2025-01-06", "210.4 lb", "201.4 lb")]
    assert preview.outcomes == {Outcome.CORRECTED: 1, Outcome.DUPLICATE: 2}
    assert (summary(engine).weigh_ins, summary(engine).held) == (3, 0)
    assert summary(engine).first_kg == pytest.approx(201.4 * 0.45359237)


def test_attended_changed_to_missed(load, engine):
    load("participant_id,date,status\n1,2025-01-06,attended")
    (correction,) = load("participant_id,date,status\n1,2025-01-06,missed").corrections
    assert (correction.before, correction.after) == ("attended", "missed")
    assert summary(engine).last_active is None


def test_a_weight_moved_to_the_right_row_of_the_leaders_sheet(load, engine):
    load("Member,2025-01-06\n1,80\n2,", unit="kg")
    load("Member,2025-01-06\n1,\n2,80", unit="kg")
    assert (summary(engine).weigh_ins, summary(engine).last_active) == (0, None)
    assert summary(engine, "2").last_kg == 80


@pytest.mark.parametrize(
    ("table", "before", "after", "weigh_ins"),
    [
        ("member,date,status,kg\n1,2025-01-06,{}", "Completed,80", "No Show,", 0),
        ("Member,2025-01-06\n1,{}\n2,90", "80", "excused", 0),
        ("member,date,status,kg\n1,2025-01-06,,80\n1,2025-01-06,{},", "Completed", "No Show", 1),
    ],
)
def test_a_visit_that_never_was_takes_its_own_weight(load, engine, table, before, after, weigh_ins):
    load(table.format(before), unit="kg")
    assert load(table.format(after), unit="kg").corrections
    assert summary(engine).weigh_ins == weigh_ins


def test_a_later_make_up_corrects_a_dprp_miss(load):
    rows = [*REGULAR, session("a", 1, "01/06")]
    load(dprp(*rows))
    preview = load(dprp(*rows, session("a", 4, "04/09", "MU-C")))
    assert preview.corrections == [("a", "2025-04-07", "missed", "cancelled")]


def test_a_roster_corrects_itself_but_not_a_table_of_other_details(load, engine):
    load("member,enrolled_on,coach\n1,2025-01-06,Kim")
    assert not load("member,enrolled_on,hba1c\n1,2025-01-06,6.1").corrections
    assert summary(engine).coach == "Kim"
    (correction,) = load("member,enrolled_on,coach\n1,2025-01-06,Lee").corrections
    assert (correction.before, summary(engine).coach) == ("coach Kim", "Lee")


def test_corrections_survive_the_way_through_kafka(read):
    sheets = [read(WEIGHTS.format(lb)).events for lb in (210.4, 201.4, 210.4)]
    bodies = [body for events in sheets for _, body in messages_for(events)]
    events = [event for body in bodies for event in read_message(body, PARSER).events]
    assert (person(events).summary.weigh_ins, person(events).summary.held) == (3, 0)
