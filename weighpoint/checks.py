"""What `weighpoint doctor` looks at. It creates nothing."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

from streams import quarantine
from streams.engine import Engine
from streams.errors import WeighpointError
from streams.models.scorer import Models, no_models
from streams.store import is_redis, lists, progress
from streams.store.contract import Store
from streams.store.redis import RedisStore
from streams.store.sqlite import SqliteStore
from weighpoint.settings import Settings, load_settings
from weighpoint.wiring import archive_for, cluster_for, store_for

_LATE_SECONDS = 600
_LOW_DISK_BYTES = 200 * 2**20
_SHORT_RETENTION_DAYS = 14
_DAY_MS = 86_400_000


class Finding(NamedTuple):
    level: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    remedy: str = ""


def findings() -> Iterator[Finding]:
    try:
        settings = load_settings()
    except WeighpointError as error:
        yield Finding("FAIL", "settings", str(error), "Mend weighpoint.toml or the variable.")
        return
    checks: list[tuple[str, Callable[[Settings], Iterator[Finding]], str]] = [
        ("settings", _settings, ""),
        ("store", _store, "Check WEIGHPOINT_STORE, and that its server runs."),
        ("Kafka", _kafka, "Check WEIGHPOINT_KAFKA, the broker, and the kafka_* settings."),
        ("models", _models, "Mend WEIGHPOINT_MODELS, or train the model again."),
    ]
    for subject, check, remedy in checks:
        try:
            yield from check(settings)
        except WeighpointError as error:
            yield Finding("FAIL", subject, str(error), remedy)


def _settings(settings: Settings) -> Iterator[Finding]:
    yield Finding("ok", "settings", f"the {settings.program} preset, in {settings.timezone}")
    for name in sorted(os.environ):
        setting = name.removeprefix("WEIGHPOINT_").partition("__")[0].lower()
        if name.startswith("WEIGHPOINT_") and setting not in Settings.model_fields:
            yield Finding("note", "settings", f"{name} is not a setting", "Check its spelling.")


def _store(settings: Settings) -> Iterator[Finding]:
    path = Path(settings.store).expanduser()
    is_url = "://" in settings.store or settings.store.lower().startswith(("redis:", "rediss:"))
    if not is_url and not path.exists():
        yield Finding(
            "note", "store", f"{path} does not exist yet", "`import` or `serve` makes it."
        )
        return
    with closing(store_for(settings)) as store:
        people = sum(1 for _ in store.participant_ids())
        yield Finding("ok", "store", f"answers, and holds {people:,} participants")
        if isinstance(store, RedisStore):
            yield from _redis(store.server_info())
        elif isinstance(store, SqliteStore):
            yield from _sqlite(store, path)
        yield from _work(Engine(store, settings.monitor_rules(), no_models), settings)
        yield from _snapshots(store, settings, people)


def _redis(info: dict[str, Any] | None) -> Iterator[Finding]:
    if info is None:
        yield Finding("note", "Redis", "its persistence is unknown", "Allow this user +info.")
        return
    limit = info.get("maxmemory", 0)
    faults = [
        (
            not info.get("aof_enabled"),
            "keeps no append-only file, so a crash loses all since its last dump",
            "Set `appendonly yes`.",
        ),
        (
            info.get("aof_last_write_status", "ok") != "ok",
            "cannot write its append-only file",
            "Free some of its disk.",
        ),
        (
            info.get("maxmemory_policy", "noeviction") != "noeviction",
            "may evict participants when it is full",
            "Set `maxmemory-policy noeviction`.",
        ),
        (
            limit and info["used_memory"] > 0.9 * limit,
            "has used over 90% of its memory",
            "Raise `maxmemory`.",
        ),
        (info.get("role") == "slave", "is a replica", "Point WEIGHPOINT_STORE at the primary."),
        (info.get("cluster_enabled"), "is a cluster", "Use one Redis, with or without replicas."),
    ]
    found = [Finding("FAIL", "Redis", text, remedy) for wrong, text, remedy in faults if wrong]
    yield from found or [Finding("ok", "Redis", "append-only, and evicts nothing")]


def _sqlite(store: SqliteStore, path: Path) -> Iterator[Finding]:
    if not store.is_intact():
        remedy = "Move it away, and `weighpoint import` the latest snapshot's folder."
        yield Finding("FAIL", "store", f"{path} is damaged", remedy)
    if (free := shutil.disk_usage(path).free) < _LOW_DISK_BYTES:
        yield Finding("FAIL", "store", f"its disk has {free // 2**20} MB left", "Free some space.")


def _work(engine: Engine, settings: Settings) -> Iterator[Finding]:
    store, now = engine.store, engine.clock()
    watermark = progress.watermark(store.marks())
    if watermark is not None and now - watermark > _LATE_SECONDS:
        remedy = "Start `weighpoint worker`, or let it catch up."
        yield Finding("FAIL", "alerts", "wait, because Kafka is not being read", remedy)
    elif overdue := store.count(lists.DUE, up_to=now - _LATE_SECONDS):
        runner = "worker" if settings.kafka else "serve"
        text = f"{overdue:,} participants are past their deadline"
        yield Finding("note", "alerts", text, f"Keep `weighpoint {runner}` running.")

    survey = engine.watch.survey()
    for stop in survey.stops:
        remedy = "Find out why it stopped. If those people have finished, send their exits."
        yield Finding("FAIL", "feed", stop.notice, remedy)
    remedy = "Run `weighpoint doctor --repair`."
    for item in quarantine.everything(store):
        what = "a message" if not item.participant_id else f"an event of {item.participant_id}"
        what = f"the state of {item.participant_id}" if item.state is not None else what
        yield Finding("FAIL", "set aside", f"{what} ({item.cause})", remedy)
    if damaged := store.count(lists.DAMAGED) + len(survey.unreadable):
        yield Finding("FAIL", "set aside", f"{damaged:,} participants get no alerts", remedy)


def _snapshots(store: Store, settings: Settings, people: int) -> Iterator[Finding]:
    archive = archive_for(settings)
    parent = next(each for each in (archive.folder, *archive.folder.parents) if each.exists())
    if not archive.every:
        yield Finding("note", "snapshots", "are off", "Set snapshot_minutes.")
    elif not (parent.is_dir() and os.access(parent, os.W_OK)):
        yield Finding("FAIL", "snapshots", f"{parent} is no writable folder", "Set snapshots.")
    elif own := archive.snapshots(store):
        age = time.time() - own[0][1].taken_at
        text = f"the latest in {archive.folder} is {age / 60:,.0f} minutes old"
        if age > 2 * archive.every + _LATE_SECONDS:
            yield Finding("note", "snapshots", text, "A running worker or server takes them.")
        else:
            yield Finding("ok", "snapshots", text)
    elif people:
        text = f"there is none in {archive.folder}"
        yield Finding("note", "snapshots", text, "A running worker or server takes them.")


def _kafka(settings: Settings) -> Iterator[Finding]:
    if not settings.kafka:
        if is_redis(settings.store):
            remedy = "Set WEIGHPOINT_KAFKA if workers feed this store."
            yield Finding("note", "Kafka", "is not set, so it was not checked", remedy)
        return
    from kafka.admin import ConfigResource

    cluster = cluster_for(settings)
    with cluster.reachable(), closing(cluster.admin()) as admin:
        topics = cluster.describe(admin)
        safety = "with TLS" if cluster.tls else "without TLS"
        yield Finding("ok", "Kafka", f"answers at {cluster.servers}, {safety}")
        for name in cluster.topics:
            if name not in topics:
                remedy = "`weighpoint worker` creates it, if its user may."
                yield Finding("note", "topics", f"{name} does not exist", remedy)
                continue
            described = admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")
            config = {key: each["value"] for key, each in described["topic"][name].items()}
            days = int(config["retention.ms"]) / _DAY_MS
            kept = "for ever" if days < 0 else f"for {days:g} days"
            text = f"{name} has {len(topics[name].partitions)} partitions, kept {kept}"
            if name == cluster.events and "compact" in config["cleanup.policy"]:
                text = f"{name} is compacted, which keeps only each participant's last message"
                yield Finding("FAIL", "topics", text, "Set its cleanup.policy to delete.")
            elif name == cluster.events and 0 <= days < _SHORT_RETENTION_DAYS:
                remedy = "Raise its retention.ms: a longer outage of the workers loses events."
                yield Finding("note", "topics", text, remedy)
            else:
                yield Finding("ok", "topics", text)
    if not is_redis(settings.store):
        text = "is a file, which workers on other machines cannot share"
        yield Finding("note", "store", text, "Set WEIGHPOINT_STORE to a redis:// URL.")


def _models(settings: Settings) -> Iterator[Finding]:
    models = Models(settings.models)
    for name, card in models.cards.items():
        text = f"{name} {card.version}, trained on {card.data.kind} data"
        if name in models.problems:
            yield Finding("FAIL", "models", models.problems[name], "Train the model again.")
        else:
            yield Finding("ok", "models", text)
    if notice := models.notice(settings.alert_on_starters):
        yield Finding("note", "models", notice)
