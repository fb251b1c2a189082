from typing import Annotated

from typer import Argument, Option

from streams.errors import Unavailable, WeighpointError
from weighpoint.cli.terminal import say, warn


def erase(
    participant_id: Annotated[str, Argument(metavar="ID")],
    yes: Annotated[bool, Option("--yes", help="Confirms it. There is no way back.")] = False,
) -> None:
    """Remove one participant for good. Their later events are ignored."""
    from streams.database import erasure, log, refusals
    from streams.database.sqlite import Sqlite
    from weighpoint.settings import load_settings
    from weighpoint.wiring import backups_for, opened

    settings, id = load_settings(), participant_id.strip()
    with opened(settings) as engine:
        db, store, key = engine.db, engine.people.store, erasure.key_of(id)
        # A mistyped id would be barred for good, and the right person left in place.
        ids = erasure.ids_of(db, id)
        known = log.differing(db, dict.fromkeys(ids, 0)) or key in erasure.keys(db)
        if not (known or refusals.any_about(db, id)):
            raise WeighpointError(f"There is no participant {id}.")
        if not yes:
            raise WeighpointError(f"This removes {id} and all their data for good. Add --yes.")
        erasure.erase(db, id, engine.clock())
        backups = backups_for(settings)
        try:
            cleared = sum(backups.erase(each, engine.clock()) for each in ids)
            engine.people.purge()
            compacted = store.compact() & db.compact()
        except Unavailable as fault:
            raise Unavailable(f"{fault} The erasure is not finished: run this again.") from None
    say(f"Erased {id}.")
    if cleared:
        say(f"They were taken out of the snapshots in {backups.folder}.")
    if not compacted:
        warn("The store could not rewrite its files now, so old bytes remain until it next does.")
    kafka = "Kafka's topics until their retention ends, " if settings.kafka else ""
    postgres = "" if isinstance(db, Sqlite) else "PostgreSQL's free space and WAL until reused, "
    say(
        f"Copies remain in {kafka}{postgres}earlier exports and backups, "
        "and notifications already sent."
    )
