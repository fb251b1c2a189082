"""Every format that was ever released still opens. The release itself made these files.

Each folder has one made-up installation as a SQLite file, as Redis's keys and as a snapshot, and
in facts.json what must come through.
"""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest
import redis
from sqlalchemy import select

from streams.database import erasure, export, offsets, refusals, snapshot, tables
from streams.database.migrations import format_1
from streams.database.outbox import SCORES_QUEUE
from streams.engine import importing
from streams.engine.batch import Batch
from streams.engine.sweep import catch_up
from streams.errors import Unreadable, WeighpointError
from streams.monitor.history.add import Outcome
from tests.support import Place, Program, at, rows, why
from tests.web.support import PASSWORD
from weighpoint.cli.upgrade import upgrade
from weighpoint.tables import write_tables
from weighpoint.web.accounts import Accounts
from weighpoint.web.audit import Audit

FORMATS = Path(__file__).parent / "formats"
MADE_AT = {"1": datetime(2025, 6, 2, 12, tzinfo=UTC).timestamp(), "1-varied": at(40)}


def fill_redis(folder, place):
    client = redis.Redis.from_url(place.env["store"])
    keys = msgspec.json.decode((folder / "redis.json").read_bytes(), type=dict[str, bytes])
    for key, value in keys.items():
        client.restore(key.replace("weighpoint", place.env["namespace"], 1), 0, value)
    return client


@pytest.fixture
def upgraded(on_servers, tmp_path, monkeypatch):
    """Opens a folder's installation on the day that it was made."""

    def upgraded(name, kind):
        folder, place = FORMATS / name, on_servers
        monkeypatch.setattr("streams.engine.engine.Engine.clock", lambda _: MADE_AT[name])
        if kind == "sqlite":
            place = on_servers.enter_context(
                Place(store=shutil.copy(folder / "store.sqlite", tmp_path))
            )
        elif kind == "redis":
            for setting, value in place.env.items():
                monkeypatch.setenv(f"WEIGHPOINT_{setting.upper()}", value)
            upgrade()
        program = Program(place)
        program.now = MADE_AT[name]
        if kind == "snapshot":
            list(importing.restore_file(program.engine, folder / snapshot.LINES))
        return program

    return upgraded


def people_in(program):
    def alert(a):
        return a.id, a.kind, a.onset, a.opened_on, why(a), a.resolved_on

    def action(each):
        return {name: value for name, value in msgspec.to_builtins(each).items() if name != "type"}

    found = {
        p.id: {
            "events": p.history.events(),
            "alerts": [*map(alert, p.alerts)],
            "actions": [*map(action, p.actions)],
        }
        for p in program.people.everyone()
    }
    return json.loads(msgspec.json.encode(found))


def unsent(program):
    """Scores page nobody, and their topic is new."""
    rows = program.db.rows(select(*tables.outbox.c["queue", "key"]))
    return sorted([queue, key] for queue, key in rows if queue != SCORES_QUEUE)


@pytest.mark.parametrize("name", MADE_AT)
@pytest.mark.parametrize("kind", ["sqlite", "redis", "snapshot"])
def test_it_opens_whole_and_pages_nobody_again(name, kind, upgraded, on_servers, tmp_path):
    if kind == "redis":
        fill_redis(FORMATS / name, on_servers)
    program, facts = upgraded(name, kind), json.loads((FORMATS / name / "facts.json").read_text())
    assert people_in(program) == facts["people"]
    assert len(program.listed("snoozed")) == 1
    queued, accounts = unsent(program), Accounts(program.db)

    if name == "1":
        assert [key for _, key in queued] == facts["unsent"]
        assert [token.label for token in accounts.tokens.all().values()] == facts["tokens"]
        assert erasure.keys(program.db) == {erasure.key_of("erased")}
    else:
        assert queued == facts["unsent"]
        assert accounts.bearer(facts["tokens"]["kept"]).role == "manager"
        assert accounts.bearer(facts["tokens"]["revoked"]) is None
        assert accounts.check_password("coach one", PASSWORD).who.coach == "c1"
        assert accounts.check_password("removed", PASSWORD) is None
        assert [entry[1:] for entry in next(Audit(program.db, None).pages(9))] == [
            ("Coach One", "viewed", "quiet")
        ]
        assert [each.row for each in refusals.rejections(program.db)] == [4]
        assert len(program.db.rows(select(tables.told))) == 1
        assert offsets.read(program.db) == ({} if kind == "snapshot" else {2: 41})
        write_tables(tmp_path, program.people.everyone(), [])
        then, now = (rows(folder / "participants.csv") for folder in (FORMATS / name, tmp_path))
        assert [{column: row[column] for column in then[0]} for row in now] == then

    events = [event for each in program.people.everyone() for event in each.history.portable()]
    program.read_to(program.now)
    assert set(program.engine.apply(Batch(events)).outcomes) == {Outcome.DUPLICATE}
    catch_up(program.engine)
    if name == "1-varied":  # the other was made without models, which now raise alerts of their own
        assert (people_in(program), unsent(program)) == (facts["people"], queued)


@pytest.mark.parametrize("interrupted", [(export, "_put"), (format_1.OldRedis, "retire")], ids=str)
@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_an_interrupted_upgrade_can_be_run_again(
    kind, interrupted, upgraded, on_servers, monkeypatch
):
    folder, (owner, name) = FORMATS / "1-varied", interrupted
    if kind == "redis":
        client = fill_redis(folder, on_servers)
        with pytest.raises(WeighpointError, match="weighpoint upgrade"):
            on_servers.open()
    elif name == "retire":
        owner, name = format_1, "follow_offsets"
    real, calls = getattr(owner, name), iter(range(99))

    def interrupt(*arguments):
        if name != "_put" or next(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, interrupt)
        with pytest.raises(KeyboardInterrupt):
            upgraded("1-varied", kind)
    monkeypatch.setattr(shutil, "copy", lambda _, to: str(to / "store.sqlite"))
    program, facts = upgraded("1-varied", kind), json.loads((folder / "facts.json").read_text())
    assert (people_in(program), unsent(program)) == (facts["people"], facts["unsent"])
    if kind == "redis":
        kinds = {key.split(b":")[1] for key in client.keys(f"{on_servers.env['namespace']}:*")}
        assert kinds == {b"format", b"state", b"commit", b"erased"}


@pytest.mark.parametrize(
    ("old", "new", "error", "reason"),
    [
        (b'"format":1', b'"format":99', WeighpointError, "format 99"),
        (b'"state":"A', b'"state":"B', Unreadable, "damaged"),
        (b'{"type":"end"', b"", Unreadable, "damaged"),
    ],
)
def test_a_newer_or_damaged_snapshot_is_refused(tmp_path, old, new, error, reason):
    saved = (FORMATS / "1" / snapshot.LINES).read_bytes()
    assert old in saved
    (tmp_path / "changed").write_bytes(saved.replace(old, new, 1))
    with pytest.raises(error, match=reason):
        snapshot.check(tmp_path / "changed")
