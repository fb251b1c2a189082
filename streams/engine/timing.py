"""As of when a batch is judged, and what its alerts have to wait for."""

from streams.database import surveys
from streams.database.installation import Installation
from streams.engine.batch import Batch
from streams.engine.options import Options
from streams.monitor.caution import Caution

# A watermark older than this means that the workers are behind, and alerts wait.
BEHIND_SECONDS = 60.0


def watermark(seen: Installation, now: float) -> tuple[float, bool]:
    """The time up to which every event has been read, and whether that is too long ago."""
    if seen.read_to is None:
        return now, False
    return min(seen.read_to, now), seen.read_to < now - BEHIND_SECONDS


def moment_for(seen: Installation, now: float) -> float:
    read_to, behind = watermark(seen, now)
    return now if behind else read_to


def caution_for(batch: Batch, seen: Installation, now: float, options: Options) -> Caution:
    _, behind = watermark(seen, now)
    # With no worker in sight, an import that knows of no Kafka judges its own people.
    no_workers = not options.has_kafka and (seen.worker_seen or 0) < now - BEHIND_SECONDS
    waits_for_workers = behind and not (batch.import_id and no_workers)
    # What came from Kafka is surveyed only once the watermark has passed it.
    surveyed_by = now if batch.advance else moment_for(seen, now)
    return Caution(
        settle_seconds=options.settle_seconds,
        backfill_seconds=options.backfill_seconds,
        stops=surveys.stored(seen).stops,
        unsurveyed_until=0 if batch.surveyed else surveyed_by,
        behind_until=now if waits_for_workers else 0,
    )
