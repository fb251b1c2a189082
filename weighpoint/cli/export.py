from weighpoint.cli import flags
from weighpoint.cli.terminal import counted, progress, say


def export(out: flags.OutFolder) -> None:
    """Write the store's tables, its events, and a snapshot that `import DIR` restores."""
    from collections.abc import Iterator

    import msgspec

    from streams.database import lists, refusals, snapshot
    from streams.monitor.participant import Participant
    from weighpoint.settings import load_settings
    from weighpoint.tables import CONTACTS, add_contacts, replacing, table, write_tables
    from weighpoint.wiring import opened

    with opened(load_settings()) as engine, progress() as bar:
        db, total = engine.db, lists.size(engine.db)
        with replacing(out / snapshot.LINES, "wb") as file:  # first, since it needs no monitor
            snapshot.write(db, file, engine.clock())
        with (
            replacing(out / "events.jsonl", "wb") as file,
            table(out / "contacts.csv", CONTACTS) as add_contact,
        ):

            def everyone() -> Iterator[Participant]:
                for each in bar.track(engine.people.everyone(), total, description="Exporting"):
                    file.write(msgspec.json.Encoder().encode_lines(each.history.portable()))
                    add_contacts(add_contact, each)
                    yield each

            write_tables(out, everyone(), refusals.rejections(db))
    say(f"Exported {counted(total, 'participant')} to {out}")
