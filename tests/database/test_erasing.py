"""Erasure, where it meets exports and snapshots."""

from sqlalchemy import select

from streams.database import lists, tables
from tests.support import days_ago, record


def two_people(cli, **env):
    day = days_ago(0)
    records = [record("weigh_in", day, who=id, weight=80, unit="kg") for id in ("gone", "stays")]
    cli("import", cli.write("two.jsonl", records), **env)


def test_an_export_brings_its_erasures_and_revocations_along(cli, on_sqlite):
    two_people(cli)
    cli("token", "create", "--role", "ingest")
    cli("export", "--out", "earlier")
    cli("import", "earlier", **on_sqlite.env)
    cli("erase", "gone", "--yes")
    (key,) = on_sqlite.db.column(select(tables.tokens.c.key))
    (shown,) = [word for word in cli("token", "list").stdout.split() if key.startswith(word)]
    cli("token", "revoke", shown)
    cli("export", "--out", "later")

    cli("import", "later", **on_sqlite.env)
    assert lists.page(on_sqlite.db, "roster", None, 9) == ["stays"]
    assert set(on_sqlite.db.column(select(tables.log.c.participant_id))) == {"stays"}
    assert len(on_sqlite.db.rows(select(tables.state_bodies))) == 1
    assert on_sqlite.db.column(select(tables.tokens.c.ended)) == [True]


def test_a_damaged_snapshot_is_deleted_and_does_not_stop_an_erasure(cli):
    two_people(cli)
    (folder := cli.folder / "weighpoint.db.snapshots/old").mkdir(parents=True)
    (folder / "snapshot.db").write_bytes(b"gone, and no database" * 500)
    cli("erase", "gone", "--yes")
    assert list(folder.iterdir()) == []


def test_someone_whom_an_undo_removed_is_exported_and_erased_like_anyone(cli, on_sqlite):
    def logged():
        return set(on_sqlite.db.column(select(tables.log.c.participant_id)))

    two_people(cli)
    cli("imports", "undo", cli("imports", "list").stdout.split()[0])
    cli("export", "--out", "undone")
    cli("import", "undone", **on_sqlite.env)
    assert (logged(), lists.size(on_sqlite.db)) == ({"gone", "stays"}, 0)

    cli("erase", "gone", "--yes")
    cli("export", "--out", "erased")
    cli("import", "erased", **on_sqlite.env)
    assert logged() == {"stays"}
