"""Every test runs on SQLite and on a real PostgreSQL."""

import sqlite3

import pytest
from sqlalchemy import text

from scripts.servers import free_port
from streams.database import installation, outbox
from streams.database.opening import open_database
from streams.database.outbox import Message
from streams.database.sqlite import Sqlite
from streams.errors import Unavailable, WeighpointError
from tests.support import Program, event, weigh

ANY_BYTES = bytes(range(256))


@pytest.fixture
def db(place):
    return place.db


def test_a_message_comes_back_until_it_is_sent(db):
    outbox.enqueue(db, [Message("q", "k", ANY_BYTES, 10), Message("r", "k", b"", 10)])
    assert outbox.claim(db, "q", 10, 30, 9) == [Message("q", "k", ANY_BYTES, 10, attempts=1)]
    assert outbox.claim(db, "q", 39, 30, 9) == []
    again = outbox.claim(db, "q", 40, 30, 9)
    assert (again[0].attempts, outbox.backlogs(db)["q"]) == (2, (1, 10))
    outbox.postpone(db, again, 500)
    assert outbox.claim(db, "q", 499, 30, 9) == []
    outbox.sent(db, again)
    assert outbox.backlogs(db) == {"r": (1, 10)}


def test_a_replacement_waits_for_the_message_in_flight(db):
    outbox.enqueue(db, [Message("q", "k", b"opened", 10)])
    in_flight = outbox.claim(db, "q", 10, 30, 9)
    outbox.enqueue(db, [Message("q", "k", b"resolved", 11)])
    assert outbox.claim(db, "q", 12, 30, 9) == []
    outbox.sent(db, in_flight)
    assert [message.body for message in outbox.claim(db, "q", 12, 30, 9)] == [b"resolved"]


def test_a_lease_has_one_holder_until_it_runs_out_or_is_given_back(db):
    def taken(now):
        with installation.lease(db, "job", now, 10) as ours:
            return ours

    with installation.lease(db, "job", 100, 10) as first:
        assert [first, taken(109), taken(110)] == [True, False, True]
    assert taken(101)


@pytest.mark.parametrize("odd", ["a\0b", "a\\N\tb\n'\"%s", "Zoë 🙂"])
def test_any_text_is_kept(place, odd):
    program, id = Program(place), "".join(filter(str.isprintable, odd))
    enrolment = event(
        "enrolled", 0, who=id, coach=odd + "c", group=odd + "g", profile={"name": odd}
    )
    program.day(20, enrolment, weigh(0, 80, who=id, source=odd + "s", event_id=odd + "e"))
    assert program.listed() == [id]
    assert program.person(id).history.notes[0].profile == {"name": odd}
    assert program.people.find(odd + "\0") is None


def test_a_newer_format_is_refused(place, db):
    db.run(
        text(
            "PRAGMA user_version = 99"
            if isinstance(db, Sqlite)
            else "UPDATE alembic_version SET version_num = 99"
        )
    )
    with pytest.raises(WeighpointError, match="format 99"):
        place.open()


def test_postgres_being_down_is_a_passing_fault_and_its_password_is_never_shown():
    with pytest.raises(Unavailable) as away:
        open_database(f"postgresql://u:hunter2@127.0.0.1:{free_port()}/x")
    with pytest.raises(WeighpointError, match="not valid") as wrong:
        open_database("postgresql://u:hunter2@[x/y?nothing")
    assert "hunter2" not in f"{away.value} {wrong.value}"


def test_sqlite_is_private_and_leaves_other_databases_alone(tmp_path):
    open_database(str(tmp_path / "ours.db")).close()
    assert (tmp_path / "ours.db").stat().st_mode & 0o077 == 0
    sqlite3.connect(tmp_path / "theirs.db").execute("CREATE TABLE t (x)").connection.close()
    with pytest.raises(WeighpointError, match="another program"):
        open_database(str(tmp_path / "theirs.db"))


def test_an_sqlite_that_cuts_states_short_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(WeighpointError, match=r"SQLite 3\.37 or later"):
        open_database(str(tmp_path / "ours.db"))
    assert not list(tmp_path.iterdir())
