"""Settings live with the data, so that every process judges, scores and routes alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import delete, select

from streams.database import calendars, installation, schedule, tables
from streams.database import models as stored_models
from streams.database.connection import Database, as_json
from streams.errors import WeighpointError
from streams.models.card import NAMES, Name
from streams.models.model import Model
from streams.models.scorer import Models
from streams.monitor.alerts import AlertKind
from streams.monitor.attendance.classes import NO_CLASSES, Classes
from streams.monitor.history.episode import program_key
from streams.monitor.holdout import EXPLANATION
from streams.monitor.programs import Programs
from streams.monitor.rules import PRESETS, Rules

# Names are `rules.NAME`, `programs.NAME.SETTING`, `models.NAME`, `notify.NAME` and `kafka`.
# Values are plain JSON.
Values = Mapping[str, Any]
ENVIRONMENT, PAGE = "", "the page"  # as origins; any other is a file


class Route(Struct, frozen=True):
    """Which alerts a destination gets. Its address and secret stay with `serve`, which sends."""

    is_webhook: bool
    coaches: tuple[str, ...] | None = None  # None is everyone; "" is the unassigned
    kinds: tuple[AlertKind, ...] | None = None
    alerts: bool = True
    escalate_after_hours: float | None = None
    programs: tuple[str, ...] | None = None

    def covers(self, coach: str | None, program: str, kind: AlertKind) -> bool:
        return (
            (self.coaches is None or (coach or "") in self.coaches)
            and (self.kinds is None or kind in self.kinds)
            and self.covers_program(program)
        )

    def covers_program(self, name: str) -> bool:
        return self.programs is None or program_key(name) in map(program_key, self.programs)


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
        ids = {name: stored_models.id_of(model) for name, model in self.models.items()}
        return {**self.values, **{f"models.{name}": ids.get(name) for name in NAMES}}

    def origin_of(self, name: str) -> str:
        return self.origins.get("models" if name.startswith("models.") else name, ENVIRONMENT)

    def withdraws(self, name: str, origin: str) -> bool:
        """Whether a setting that this process does not state goes back to its default."""
        if self.serving and name == "kafka":
            return True  # a `serve` without Kafka does the workers' part itself
        if origin == PAGE:
            return False
        moved = self.serving and origin != ENVIRONMENT and self.file and not Path(origin).exists()
        if name.startswith("notify.") and not self.serving:
            return False  # a worker's copy of the file need not hold the destinations' secrets
        unsendable = name.startswith("notify.") and origin == ENVIRONMENT
        return bool(moved) or unsendable or origin == self.file


@dataclass(frozen=True)
class Configuration:
    programs: Programs
    models: Models
    routes: Mapping[str, Route]
    kafka: bool  # alerts are queued for the alerts topic

    @property
    def rules(self) -> Rules:
        """The default program's. A participant's own are `programs.of(participant.program)`."""
        return self.programs.default


def read(db: Database) -> dict[str, Any]:
    return {name: msgspec.json.decode(value) for name, value, _ in db.rows(select(tables.settings))}


def configuration(db: Database, own: Stated) -> Configuration:
    """Until any process has stored settings, each goes by its own."""
    values, trained = read(db), dict[Name, Model]()
    if not values:
        values, trained = dict(own.values), dict(own.models or {})
    # A folder's model comes before one that was adopted on the page.
    ids = {name: id for name, id in stored_models.adopted(db).items() if name not in trained}
    ids |= {name: id for name in NAMES if (id := values.get(f"models.{name}"))}
    trained |= {name: stored_models.load(db, id) for name, id in ids.items()}
    models = Models(trained, stored_models.verdicts(db))
    routes = msgspec.convert(_under("notify.", values), dict[str, Route])
    kafka = own.values.get("kafka") or values.get("kafka", own.expects_kafka)
    return Configuration(programs_of(values, calendars.read(db)), models, routes, kafka)


def store(db: Database, stated: Stated) -> list[str]:
    """Stores what differs, and says what that was."""
    table = tables.settings
    with db.writing():
        db.keep_others_out()
        old, values = read(db), merged(db, stated)
        rules_differ = programs_of(values) != programs_of(old)
        stored_models.put(db, (stated.models or {}).values())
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
    # The file may take over a program that the page made, and spell its name in another way.
    theirs = {program_key(name): name for name in _programs(stated.values)}
    for name, settings in _programs(values).items():
        if theirs.get(program_key(name), name) != name:
            for setting in settings:
                del values[f"programs.{name}.{setting}"]
    values |= stated.every_value
    # The page may have chosen as the default a program that the file has now dropped.
    names = [*PRESETS, *(name for name, own in _programs(values).items() if "preset" in own)]
    if not any(_same(values.get("rules.program", "online"), name) for name in names):
        del values["rules.program"]
    return values


def programs_of(values: Values, classes: Classes = NO_CLASSES) -> Programs:
    # What the page added to a program is of no account once the file has dropped that program.
    named = {name: each for name, each in _programs(values).items() if "preset" in each}
    return Programs(_under("rules.", values), named, classes)


def program_values(db: Database, name: str) -> dict[str, Any]:
    """What is stated for this program, by anyone."""
    return {setting: value for setting, _, value, _ in _rows_of(db, name)}


def fixed_in(db: Database, name: str) -> set[str]:
    """Its settings that the page cannot change; with `default`, if it cannot choose that."""
    fixed = {setting for setting, _, _, origin in _rows_of(db, name) if origin != PAGE}
    table = tables.settings
    chosen_by = db.value(select(table.c.origin).where(table.c.name == "rules.program"))
    if chosen_by in (None, PAGE):
        return fixed
    return fixed | {"default"} | ({"preset"} if _is_default(db, name) else set())


def store_program(db: Database, name: str, values: Values, *, default: bool = False) -> None:
    """For the page: makes a program, or replaces all that the page had stated about it."""
    name, values = " ".join(name.split()), msgspec.json.decode(msgspec.json.encode(values))
    with db.writing():
        db.keep_others_out()
        programs, fixed = programs_of(read(db)), fixed_in(db, name)
        if programs.knows(name):
            name = (now := programs.of(name)).name
            values = {"preset": now.program} | dict(values)
        Programs(stated={name: values})  # says what is wrong with them
        if default and "default" in fixed and not _is_default(db, name):
            raise WeighpointError("The settings file chooses the default program.")
        new = {f"programs.{name}.{each}": values[each] for each in values.keys() - fixed}
        if "preset" in fixed and f"programs.{name}.preset" not in read(db):
            new[f"programs.{name}.preset"] = programs.of(name).program
        if default and "default" not in fixed:
            new["rules.program"] = name
        _replace_from_page(db, name, new)


def remove_program(db: Database, name: str) -> None:
    with db.writing():
        db.keep_others_out()
        if _is_default(db, name):
            raise WeighpointError("The default program cannot be removed.")
        if fixed_in(db, name) - {"default"}:
            raise WeighpointError("The settings file states this program, so remove it there.")
        _replace_from_page(db, name, {})


def _replace_from_page(db: Database, name: str, new: Values) -> None:
    table, before = tables.settings, programs_of(read(db))
    old = [row for _, row, _, origin in _rows_of(db, name) if origin == PAGE]
    db.run(delete(table).where(table.c.name.in_(old)))
    db.put(table, [(row, as_json(value), PAGE) for row, value in new.items()])
    if programs_of(read(db)) != before:
        schedule.judge_again(db, leavers_too=True)
    installation.revise(db)


def _rows_of(db: Database, name: str) -> list[tuple[str, str, Any, str]]:
    """The setting, row name, value and origin of each. Those under [rules] are the default's."""
    found, is_default = [], _is_default(db, name)
    for row, value, origin in db.rows(select(tables.settings).order_by(tables.settings.c.name)):
        section, _, setting = row.rpartition(".")
        own = section.startswith("programs.") and _same(section.removeprefix("programs."), name)
        if own or (is_default and section == "rules" and setting not in ("program", "timezone")):
            found.append((setting, row, msgspec.json.decode(value), origin))
    return found


def _is_default(db: Database, name: str) -> bool:
    return _same(read(db).get("rules.program", "online"), name)


def _same(name: str, other: str) -> bool:
    return program_key(name) == program_key(other)


def _programs(values: Values) -> dict[str, dict[str, Any]]:
    named: dict[str, dict[str, Any]] = {}
    for row, value in _under("programs.", values).items():
        name, _, setting = row.rpartition(".")
        named.setdefault(name, {})[setting] = value
    return named


def _change(name: str, value: object) -> str:
    section, _, setting = name.partition(".")
    if section == "kafka":
        return "Alerts no longer go to Kafka, unless a worker is still running."
    if section == "models":
        return f"The {setting} model is now {'the one in the folder' if value else 'the starter'}."
    if section == "notify":
        return f"The destination {setting} {'is stored' if value else 'is removed'}."
    said = f"{setting} is {'back at its default' if value is None else f'now {as_json(value)}'}."
    return f"{said} {EXPLANATION}" if value and setting.endswith("holdout_percent") else said


def _under(prefix: str, values: Values) -> dict[str, Any]:
    return {name.removeprefix(prefix): v for name, v in values.items() if name.startswith(prefix)}
