from typing import Annotated

from typer import Argument, Option

from streams.errors import WeighpointError
from weighpoint.cli.terminal import say, warn


def erase(
    participant_id: Annotated[str, Argument(metavar="ID")],
    yes: Annotated[bool, Option("--yes", help="Confirms it. There is no way back.")] = False,
) -> None:
    """Remove one participant for good. Their later events are ignored."""
    import time
    from contextlib import closing

    from streams import quarantine
    from streams.store import erasure, lists
    from weighpoint.settings import load_settings
    from weighpoint.wiring import archive_for, store_for

    settings, id = load_settings(), participant_id.strip()
    with closing(store_for(settings)) as store:
        # A mistyped id would be barred for good, and the right person left in place.
        if store.load([id]) == [None] and not erasure.erased(store, [id]):
            raise WeighpointError(f"There is no participant {id}.")
        if any(other != id for other, _ in store.listed(lists.DAMAGED, limit=2)):
            raise WeighpointError(
                "Erasing replaces the snapshots, which may hold the only sound copy of a "
                "participant who was set aside. Run `weighpoint doctor --repair` first."
            )
        if not yes:
            raise WeighpointError(f"This removes {id} and all their data for good. Add --yes.")
        quarantine.forget(store, id)
        erasure.erase(store, id, time.time())
        compacted, archive = store.compact(), archive_for(settings)
        replaced = bool(archive.snapshots(store))
        if replaced:
            archive.take(store, time.time())

    say(f"Erased {id}.")
    if replaced:
        say(f"The snapshots in {archive.folder} were replaced by one without them.")
    if not compacted:
        warn("The store could not rewrite its files now, so old bytes remain until it next does.")
    kafka = "Kafka's topics until their retention ends, " if settings.kafka else ""
    say(f"Copies remain in {kafka}earlier exports and backups, and notifications already sent.")
