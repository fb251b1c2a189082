"""Every Prometheus metric. No label ever names a participant."""

from collections import Counter as Tally
from collections.abc import Iterable, Mapping, Sequence

from prometheus_client import Counter, Gauge, Histogram

from streams.events.schema import Event
from streams.monitor.alerts import KINDS, Transition
from streams.monitor.history.add import Outcome

_WAITS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)
_STEPS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

# What this process did, counted once a batch. Sum these over processes.
EVENTS = Counter("weighpoint_events", "Events read, by type and outcome", ["type", "outcome"])
ALERTS = Counter("weighpoint_alerts", "Alerts opened and resolved", ["kind", "change"])
DELIVERED = Counter("weighpoint_delivered", "Messages sent from the outbox", ["queue"])
DELIVERY_FAILURES = Counter("weighpoint_delivery_failures", "Sends that failed", ["queue"])
INCIDENTS = Counter("weighpoint_incidents", "Losses that were noticed", ["kind"])
REBUILT = Counter("weighpoint_rebuilt", "States that were rebuilt from the log")
BATCH_SECONDS = Histogram("weighpoint_batch_seconds", "A batch, load to write", buckets=_STEPS)
MODEL_SECONDS = Histogram("weighpoint_model_seconds", "Scoring a batch", buckets=_STEPS)
ALERT_SECONDS = Histogram(
    "weighpoint_event_to_alert_seconds",
    "From the arrival of a batch's first event to its alert in the outbox",
    buckets=_WAITS,
)

# How this process is.
LIVE = Gauge("weighpoint_live", "1 while every loop makes progress")
READY = Gauge("weighpoint_ready", "1 while every server answers")
MODEL = Gauge("weighpoint_model_info", "The models in use", ["model", "version", "data"])
MODEL_PROBLEMS = Gauge("weighpoint_model_problems", "New model files that were refused")
SNAPSHOT_DELAY = Gauge("weighpoint_snapshot_delay_seconds", "How late the next snapshot is")

# How the installation is. Every process reports the same, so take the maximum.
LAG = Gauge("weighpoint_consumer_lag", "Messages not yet in the log", ["partition"])
WATERMARK_DELAY = Gauge("weighpoint_watermark_delay_seconds", "Since Kafka was last fully read")
DEADLINE_DELAY = Gauge("weighpoint_deadline_delay_seconds", "How late the oldest deadline is")
LAST_EVENT_AGE = Gauge("weighpoint_last_event_age_seconds", "Since the last event; NaN if none")
OUTBOX_DEPTH = Gauge("weighpoint_outbox_depth", "Messages waiting", ["queue"])
OUTBOX_AGE = Gauge("weighpoint_outbox_age_seconds", "The oldest message's wait", ["queue"])
SET_ASIDE = Gauge("weighpoint_set_aside", "Failing events and participants")
STOPPED_FEEDS = Gauge("weighpoint_stopped_feeds", "Feeds whose absence alerts wait", ["scope"])
OPEN_ALERTS = Gauge("weighpoint_open_alerts", "Open alerts", ["kind"])
PARTICIPANTS = Gauge("weighpoint_participants", "Participants, by status", ["status"])
PROGRAM_PARTICIPANTS = Gauge(
    "weighpoint_program_participants", "Participants, by program and status", ["program", "status"]
)
PROGRAM_ALERTS = Gauge(
    "weighpoint_program_open_alerts", "Open alerts, by program", ["program", "kind"]
)
UNKNOWN_PROGRAM = Gauge("weighpoint_unknown_program", "People whose program does not exist")
PATTERNS = Gauge("weighpoint_patterns", "Active participants, by weight pattern", ["pattern"])
SCORES = Gauge("weighpoint_scores", "Active participants, by tenth of risk", ["model", "band"])
DRIFT = Gauge(
    "weighpoint_score_drift", "Population stability index of scores against training", ["model"]
)
MODEL_ALERTS = Gauge("weighpoint_model_alerts", "1 if it may alert", ["model", "program"])
MODEL_STOPPED = Gauge(
    "weighpoint_model_stopped", "1 if a check took that right away", ["model", "program"]
)
MODEL_CHECK = Gauge(
    "weighpoint_model_check", "Its last check's figures", ["model", "program", "figure"]
)
CHECK_AGE = Gauge("weighpoint_model_check_age_seconds", "Since the last check; NaN if none")

# A series that appears with its first count shows no increase, so rare ones start at zero.
DATABASE_REWOUND, TOPIC_LOST, RETENTION_PASSED = (
    INCIDENTS.labels(kind) for kind in ("store_rewound", "topic_lost", "retention_passed")
)
REJECTED, FAILED = (EVENTS.labels("unknown", outcome) for outcome in ("rejected", "failed"))
_ALERTS = {
    (kind, resolved): ALERTS.labels(kind, "resolved" if resolved else "opened")
    for kind in KINDS
    for resolved in (False, True)
}


def count_events(events: Sequence[Event], outcomes: Sequence[Outcome]) -> None:
    kinds: Iterable[type[Event]] = map(type, events)
    for (kind, outcome), count in Tally(zip(kinds, outcomes, strict=True)).items():
        if outcome == Outcome.FAILED:
            FAILED.inc(count)
        else:
            EVENTS.labels(kind.__struct_config__.tag, outcome).inc(count)


def set_all(gauge: Gauge, values: Mapping[tuple[str, str], float]) -> None:
    """A series that is not among them falls to zero, as when a program's last alert resolves."""
    known = [tuple(each.labels.values()) for metric in gauge.collect() for each in metric.samples]
    for labels in {*known, *values}:
        gauge.labels(*labels).set(values.get((labels[0], labels[1]), 0))


def time_batch(began: float, arrived: float, written: float, changes: int) -> None:
    BATCH_SECONDS.observe(max(written - began, 0))
    for _ in range(changes):
        ALERT_SECONDS.observe(max(written - arrived, 0))


def count_alerts(transitions: Iterable[Transition]) -> None:
    for labels, count in Tally(
        (t.alert.kind, bool(t.alert.resolved_on)) for t in transitions if not t.alert.withheld
    ).items():
        _ALERTS[labels].inc(count)
