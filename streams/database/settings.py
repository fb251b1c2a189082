"""Settings live with the data, so that every process judges, scores and routes alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import delete, select

from streams.database import installation, schedule, tables
from streams.database.connection import Database, as_json
from streams.models.card import NAMES, Card, Name
from streams.models.model import Model
from streams.models.scorer import Models
from streams.monitor.alerts import AlertKind
from streams.monitor.rules import Rules, rules_in

# Names are `rules.NAME`, `models.NAME`, `notify.NAME` and `kafka`. Values are plain JSON.
Values = Mapping[str, Any]
ENVIRONMENT = ""  # as an origin


class Route(Struct, frozen=True):
    """Which alerts a destination gets. Its address and secret stay with `serve`, which sends."""

    is_webhook: bool
    coaches: tuple[str, ...] | None = None  # None is everyone; "" is the unassigned
    kinds: tuple[AlertKind, ...] | None = None
    alerts: bool = True
    escalate_after_hours: float | None = None

    def covers(self, coach: str | None, kind: AlertKind) -> bool:
        return (self.coaches is None or (coach or "") in self.coaches) and (
            self.kinds is None or kind in self.kinds
        )


@dataclass(frozen=True)
class Stated:
    """What one process's file and environment say."""

    values: Values = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)  # where a file stated it
    file: str | None = None
    models: Mapping[Name, Model] | None = None  # of the folder that it names, if it names one
    expects_kafka: bool = False  # until some process has said whether there are workers
    serving: bool = False  # it is the process that sends notifications

    @property
    def every_value(self) -> dict[str, Any]:
        if self.models is None:
            return dict(self.values)
        ids = {name: _id(model) for name, model in self.models.items()}
        return {**self.values, **{f"models.{name}": ids.get(name) for name in NAMES}}

    def origin_of(self, name: str) -> str:
        return self.origins.get("models" if name.startswith("models.") else name, ENVIRONMENT)

    def withdraws(self, name: str, origin: str) -> bool:
        """Whether a setting that this process does not state goes back to its default."""
        if self.serving and name == "kafka":
            return True  # a `serve` without Kafka does the workers' part itself
        moved = self.serving and origin != ENVIRONMENT and self.file and not Path(origin).exists()
        if name.startswith("notify.") and not self.serving:
            return False  # a worker's copy of the file need not hold the destinations' secrets
        unsendable = name.startswith("notify.") and origin == ENVIRONMENT
        return bool(moved) or unsendable or origin == self.file


@dataclass(frozen=True)
class Configuration:
    rules: Rules
    models: Models
    routes: Mapping[str, Route]
    kafka: bool  # alerts are queued for the alerts topic


def read(db: Database) -> dict[str, Any]:
    return {name: msgspec.json.decode(value) for name, value, _ in db.rows(select(tables.settings))}


def configuration(db: Database, own: Stated) -> Configuration:
    """Until any process has stored settings, each goes by its own."""
    values, trained = read(db), dict[Name, Model]()
    if not values:
        values, trained = dict(own.values), dict(own.models or {})
    for name in NAMES:
        if id := values.get(f"models.{name}"):
            ((_, onnx, card),) = db.rows(select(tables.models).where(tables.models.c.id == id))
            trained[name] = Model(onnx, msgspec.json.decode(card, type=Card))
    routes = msgspec.convert(_under("notify.", values), dict[str, Route])
    kafka = own.values.get("kafka") or values.get("kafka", own.expects_kafka)
    return Configuration(rules_of(values), Models(trained), routes, kafka)


def store(db: Database, stated: Stated) -> list[str]:
    """Stores what differs, and says what that was."""
    table = tables.settings
    with db.writing():
        db.keep_others_out()
        old, values = read(db), merged(db, stated)
        rules_differ = rules_of(values) != rules_of(old)
        models = (stated.models or {}).values()
        db.put(tables.models, [(_id(m), m.onnx, as_json(m.card)) for m in models], replacing=())
        db.run(delete(table).where(table.c.name.in_(old.keys() - values.keys())))
        origins = {name: stated.origin_of(name) for name in (*stated.every_value, "kafka")}
        if "kafka" not in stated.values and values.get("kafka") == old.get("kafka"):
            del origins["kafka"]
        db.put(table, [(name, as_json(values[name]), at) for name, at in origins.items()])

        changed = sorted(n for n in old.keys() | values.keys() if old.get(n) != values.get(n))
        if values.get("kafka") is False and (stated.serving or "kafka" in changed):
            installation.change(db, read_to=None)  # a worker that still runs will put it back
        if rules_differ or any(name.startswith("models.") for name in changed):
            schedule.judge_again(db, leavers_too=rules_differ)
        if changed:
            installation.revise(db)
    said = [name for name in changed if name != "kafka" or old.get(name)]
    return [_change(name, values.get(name)) for name in said]


def merged(db: Database, stated: Stated) -> dict[str, Any]:
    """The settings as they would be if this process stored its own."""
    values: dict[str, Any] = {"kafka": False} if stated.serving else {}
    for name, value, origin in db.rows(select(tables.settings)):
        if not stated.withdraws(name, origin):
            values[name] = msgspec.json.decode(value)
        elif name == "kafka":
            values[name] = False
    return values | stated.every_value


def rules_of(values: Values) -> Rules:
    return rules_in(_under("rules.", values))


def _change(name: str, value: object) -> str:
    section, _, setting = name.partition(".")
    if section == "kafka":
        return "Alerts no longer go to Kafka, unless a worker is still running."
    if section == "models":
        return f"The {setting} model is now {'the one in the folder' if value else 'the starter'}."
    if section == "notify":
        return f"The destination {setting} {'is stored' if value else 'is removed'}."
    return f"{setting} is {'back at its default' if value is None else f'now {as_json(value)}'}."


def _under(prefix: str, values: Values) -> dict[str, Any]:
    return {name.removeprefix(prefix): v for name, v in values.items() if name.startswith(prefix)}


def _id(model: Model) -> str:
    """Of the card too, since its threshold may be edited."""
    return sha256(msgspec.json.encode(model.card)).hexdigest()
