"""What `weighpoint doctor` looks at. It makes no file and no topic."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from sqlalchemy import func, select

from streams.database import installation, lists, refusals, surveys
from streams.database.connection import Database
from streams.database.settings import Configuration
from streams.database.sqlite import Sqlite
from streams.engine import survey, sweep
from streams.engine.engine import Engine
from streams.engine.timing import watermark
from streams.errors import WeighpointError
from streams.models.scorer import Models
from streams.monitor.rules import Rules
from streams.runtime.standings import notices
from streams.state.redis import Redis
from weighpoint import wiring
from weighpoint.settings import Settings, load_settings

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
        ("database", _database, "Check WEIGHPOINT_DATABASE, and that its server runs."),
        ("Kafka", _kafka, "Check WEIGHPOINT_KAFKA, the broker, and the kafka_* settings."),
        ("models", _models, "Mend WEIGHPOINT_MODELS, or train the model again."),
    ]
    for subject, check, remedy in checks:
        try:
            yield from check(settings)
        except WeighpointError as error:
            yield Finding("FAIL", subject, str(error), remedy)


def _settings(settings: Settings) -> Iterator[Finding]:
    for name in sorted(os.environ):
        setting = name.removeprefix("WEIGHPOINT_").partition("__")[0].lower()
        if name.startswith("WEIGHPOINT_") and setting not in Settings.model_fields:
            yield Finding("note", "settings", f"{name} is not a setting", "Check its spelling.")


def _store(settings: Settings) -> Iterator[Finding]:
    if not wiring.uses_redis(settings):
        if settings.database and "store" in settings.model_fields_set:
            text = "is a file, which holds everything, so `database` is not used"
            yield Finding("note", "store", text, "Take one of the two settings out.")
        return
    with closing(Redis(settings.store, settings.namespace)) as store:
        info = store.server_info()
        if info and info.get("role") == "slave":
            yield Finding("FAIL", "Redis", "is a replica", "Point WEIGHPOINT_STORE at the primary.")
        elif info and info.get("cluster_enabled"):
            yield Finding(
                "FAIL", "Redis", "is a cluster", "Use one Redis, with or without replicas."
            )
        elif info and 0 < 0.9 * info.get("maxmemory", 0) < info["used_memory"]:
            text = "has used over 90% of its memory, and states that do not fit are slow to rebuild"
            yield Finding("FAIL", "Redis", text, "Raise `maxmemory`.")
        else:
            store.probe()
            yield Finding("ok", "Redis", "answers, and takes writes")


def _database(settings: Settings) -> Iterator[Finding]:
    if not wiring.exists(settings):
        text = f"{wiring.database_location(settings)[0]} does not exist yet"
        yield Finding("note", "database", text, "`import` or `serve` makes it.")
        yield from _describe(Models(), settings.monitor_rules()) if not settings.models else ()
        return
    with wiring.opened(settings) as engine:
        db, config, people = engine.db, engine.people.config, lists.size(engine.db)
        yield Finding("ok", "database", f"answers, and holds {people:,} participants")
        rules = config.rules
        yield Finding("ok", "settings", f"the {rules.program} preset, in {rules.timezone}")
        yield from _programs(config)
        if isinstance(db, Sqlite):
            yield from _sqlite(db)
            yield from _snapshots(db, settings, people)
        else:
            yield from _postgres(db)
        yield from _work(engine, settings)
        yield from _describe(config.models, rules)
        yield from (Finding("note", "models", notice) for notice in notices(engine.people))


def _programs(config: Configuration) -> Iterator[Finding]:
    programs = config.programs
    for rules in map(programs.of, programs.names):
        held = f", and holds {rules.holdout_percent:g}% out" * bool(rules.holdout_percent)
        if held or len(programs.names) > 1:
            yield Finding("ok", "programs", f"{rules.name} has the {rules.program} preset{held}")
    for destination, route in config.routes.items():
        for name in route.programs or ():
            if not programs.knows(name):
                text = f"notify.{destination} names the program {name}, which does not exist"
                yield Finding("FAIL", "programs", text, "Check its spelling.")


def _sqlite(db: Sqlite) -> Iterator[Finding]:
    if db.pragma("quick_check(1)") != "ok":
        remedy = "Move it away, and `weighpoint import` the latest snapshot's folder."
        yield Finding("FAIL", "database", f"{db.path} is damaged", remedy)
    if (free := shutil.disk_usage(db.path).free) < _LOW_DISK_BYTES:
        yield Finding(
            "FAIL", "database", f"its disk has {free // 2**20} MB left", "Free some space."
        )


def _postgres(db: Database) -> Iterator[Finding]:
    for name in ("fsync", "synchronous_commit"):
        if db.value(select(func.current_setting(name))) == "off":
            text = f"has {name} off, so a crash can lose what was saved"
            yield Finding("FAIL", "PostgreSQL", text, f"Set `{name} = on`.")
    if db.value(select(func.pg_is_in_recovery())):
        yield Finding(
            "FAIL", "PostgreSQL", "is a standby", "Point WEIGHPOINT_DATABASE at the primary."
        )


def _work(engine: Engine, settings: Settings) -> Iterator[Finding]:
    db, now, seen = engine.db, engine.clock(), installation.read(engine.db)
    moment, behind = watermark(seen, now)
    if behind and not settings.kafka:
        text = "wait for workers that have fed this installation, though `kafka` is not set here"
        remedy = "Start a worker. If Kafka is gone for good, start `weighpoint serve` without it."
        yield Finding("FAIL", "alerts", text, remedy)
    elif now - moment > _LATE_SECONDS:
        remedy = "Start `weighpoint worker`, or let it catch up."
        yield Finding("FAIL", "alerts", "wait, because Kafka is not being read", remedy)
    elif sweep.due_since(engine, now - _LATE_SECONDS) is not None:
        remedy = f"Keep `weighpoint {'worker' if settings.kafka else 'serve'}` running."
        yield Finding("note", "alerts", "some participants are due to be looked at again", remedy)

    fresh = behind or survey.is_fresh(db, moment)
    found = surveys.stored(seen) if fresh else survey.take(engine.people, moment)
    if notice := engine.people.config.programs.notice(found.unknown_programs):
        remedy = "Make that program, in weighpoint.toml or on the page, or move its people."
        yield Finding("note", "programs", notice, remedy)
    for stop in found.overdue:
        remedy = "Find out why it stopped. If those people have finished, send their exits."
        if stop.scope == "signal":
            remedy = "Find out why it stopped. If it has ended for good, train a model without it."
        yield Finding("FAIL", "feed", stop.notice, remedy)
    remedy = "Once the cause is mended, run `weighpoint doctor --repair`."
    for id, why, event, _ in refusals.set_aside(db):
        if event is None:
            again = "Import a snapshot of the earlier version that has them, or their files."
            if not engine.people.find(id or ""):
                yield Finding("FAIL", "set aside", f"{id}: {why}", again)
        else:
            yield Finding(
                "FAIL", "set aside", f"{f'an event of {id}' if id else 'a message'} ({why})", remedy
            )
    for id, why in lists.failing(db).items():
        yield Finding("FAIL", "alerts", f"none can be worked out for {id} ({why})", remedy)


def _snapshots(db: Database, settings: Settings, people: int) -> Iterator[Finding]:
    backups = wiring.backups_for(settings)
    parent = next(each for each in (backups.folder, *backups.folder.parents) if each.exists())
    if not backups.every:
        yield Finding("note", "snapshots", "are off", "Set snapshot_minutes.")
    elif not (parent.is_dir() and os.access(parent, os.W_OK)):
        yield Finding("FAIL", "snapshots", f"{parent} is no writable folder", "Set snapshots.")
    elif own := backups.taken(db):
        age = time.time() - own[0][0]
        text = f"the latest in {backups.folder} is {age / 60:,.0f} minutes old"
        if age > 2 * backups.every + _LATE_SECONDS:
            yield Finding("note", "snapshots", text, "A running worker or server takes them.")
        else:
            yield Finding("ok", "snapshots", text)
    elif people:
        text = f"there is none in {backups.folder}"
        yield Finding("note", "snapshots", text, "A running worker or server takes them.")


def _kafka(settings: Settings) -> Iterator[Finding]:
    if not settings.kafka:
        if wiring.uses_redis(settings):
            remedy = "Set WEIGHPOINT_KAFKA if workers feed this store."
            yield Finding("note", "Kafka", "is not set, so it was not checked", remedy)
        return
    from kafka.admin import ConfigResource

    cluster = wiring.cluster_for(settings)
    with cluster.reachable(), closing(cluster.admin()) as admin:
        topics = cluster.describe(admin)
        safety = "with TLS" if cluster.tls else "without TLS"
        yield Finding("ok", "Kafka", f"answers at {cluster.servers}, {safety}")
        for name in cluster.topics:
            if name not in topics:
                remedy = "`weighpoint worker` creates it, if its user may."
                yield Finding("note", "topics", f"{name} does not exist", remedy)
                continue
            if lost := topics[name].leaderless:
                text = f"partitions {lost} of {name} have no leader"
                yield Finding("FAIL", "topics", text, "Start the brokers that hold them.")
            if alone := topics[name].unreplicated:
                text = (
                    f"partitions {alone} of {name} are unreplicated: one broker has the only copy"
                )
                remedy = "Raise the replication factor, or have that broker flush every message."
                yield Finding("note", "topics", text, remedy)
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
    if not (settings.database or "").startswith("postgres"):
        text = "is a file, which workers on other machines cannot share"
        yield Finding("note", "database", text, "Set WEIGHPOINT_DATABASE to a postgresql:// URL.")


def _models(settings: Settings) -> Iterator[Finding]:
    if folder := wiring.folder_for(settings):
        yield Finding("ok", "models", f"{settings.models} has {len(folder.models)} that load")


def _describe(models: Models, rules: Rules) -> Iterator[Finding]:
    for name, card in models.cards.items():
        yield Finding("ok", "models", f"{name} {card.version}, trained on {card.data.kind} data")
    if notice := models.notice(rules):
        yield Finding("note", "models", notice)
