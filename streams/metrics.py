"""Every Prometheus metric. No label ever names a participant."""

from collections import Counter as Tally
from collections.abc import Iterable, Sequence

from prometheus_client import Counter, Gauge, Histogram

from streams.events.schema import Event
from streams.monitor.alerts.decide import Change
from streams.monitor.history import Outcome

EVENTS = Counter("weighpoint_events", "Events read, by type and outcome", ["type", "outcome"])
ALERTS = Counter("weighpoint_alerts", "Alerts opened and resolved", ["kind", "change"])
DELIVERED = Counter("weighpoint_delivered", "Messages sent from the outbox", ["queue"])
BATCH_SECONDS = Histogram("weighpoint_batch_seconds", "Time from raw messages to the write")
LAG = Gauge("weighpoint_consumer_lag", "Messages not yet in the store", ["partition"])
WATERMARK = Gauge("weighpoint_watermark_seconds", "The time to which every partition is read")


def count_events(events: Sequence[Event], outcomes: Sequence[Outcome], rejected: int) -> None:
    kinds = (event.__struct_config__.tag for event in events)
    for labels, count in Tally(zip(kinds, outcomes, strict=True)).items():
        EVENTS.labels(*labels).inc(count)
    EVENTS.labels("unknown", "rejected").inc(rejected)


def count_alerts(changes: Iterable[Change]) -> None:
    for _, alert in changes:
        ALERTS.labels(alert.kind, "resolved" if alert.resolved_on else "opened").inc()
