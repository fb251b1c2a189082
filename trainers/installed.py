"""Checks and trains on an installation's own people, and stores what comes of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from msgspec.structs import replace

from streams.database import jobs, log
from streams.database import models as stored
from streams.database.models import Checked
from streams.events.schema import Event
from streams.events.times import day_at, to_date, to_day
from streams.models.card import DROPOUT_MODELS
from streams.models.findings import MIN_EACH, Check
from streams.models.model import Model
from streams.models.scorer import Models
from streams.monitor.participant import Participant
from streams.monitor.rules import Rules
from streams.monitor.signals import common_signals
from streams.state.people import People
from trainers.check import check, compare
from trainers.datasets import Untrainable
from trainers.datasets.history import ByProgram, Observed
from trainers.lead_time import Warnings
from trainers.options import Options
from trainers.splits import lots

# Of each program. It bounds time and memory, and more would add little to an AUC's interval.
MOST_PEOPLE = 5000
_FEWEST = 2 * MIN_EACH  # once there are so many real people, the simulated are left out
_PAGE = 256
_KEPT = ("shadow", "rolled_back")

Progress = Callable[[str, float], None]  # a stage, and how much of it is done


@dataclass
class _Program:
    rules: Rules
    size: int
    simulated: bool  # some of them are
    events: list[Event] = field(default_factory=list)
    contacts: dict[str, list[int]] = field(default_factory=dict)


def check_all(people: People, options: Options, progress: Progress) -> None:
    """The models in use, and those that wait beside them."""
    db, config = people.db, people.situation().config
    began_at = jobs.read(db, "check").began_at
    waiting = [each.id for each in stored.trained(db) if each.role in stored.WAITING]
    every = [*map(config.models.running.__getitem__, DROPOUT_MODELS)]
    every += [stored.load(db, id) for id in waiting]
    earlier = stored.checks(db)
    stopped = {(each.version, each.program): each.stopped_at for each in earlier}
    first_seen = {each.version: each.found.new_after for each in earlier}
    today = to_date(day_at(people.clock(), config.rules.timezone))
    models = {
        each.card.version: _dated(each, first_seen.get(each.card.version) or today)
        for each in reversed(every)
    }

    results, now = [], people.clock()
    for program in _programs(people, progress):
        rules = program.rules
        for model, found in _checks(program, list(models.values()), options, progress):
            name, key = model.card.name, (model.card.version, rules.name)
            found.new_after = model.card.data.until
            in_use = config.models.cards[name].version == model.card.version
            after, stopped_at = Models({name: model}, {key: found.binding}), None
            if in_use and found.data == "real" and not after.may_alert(name, rules):
                stopped_at = now if config.models.may_alert(name, rules) else stopped.get(key)
            results.append(Checked(*key, began_at, found, stopped_at))
    stored.record(db, models.keys(), results)


def train(people: People, options: Options, by: str, progress: Progress) -> None:
    """One `engagement` model for all programs, which then waits for a manager's decision."""
    from trainers import training

    programs = _programs(people, progress)
    if sum(each.size for each in programs if not each.simulated) >= _FEWEST:
        programs = [each for each in programs if not each.simulated]
    old = people.config.models.running["engagement"]
    own = common_signals((event for each in programs for event in each.events), MIN_EACH)
    signals = sorted({*own, *old.signals})
    observed = [_observed(each, options, signals, progress) for each in programs]
    dataset = ByProgram(observed).dataset("engagement")
    new = training.train("engagement", dataset, options, lambda x: progress("Training", x)).model
    training.require_better_than_chance(new)
    if new.card.version == old.card.version:
        raise Untrainable("It came out the same as the model in use, since little has changed.")
    listed = [each.card for each in stored.trained(people.db) if each.role in _KEPT]
    if new.card.version in [card.version for card in listed]:
        raise Untrainable(f"It came out the same as version {new.card.version}, shown below.")
    stored.offer(people.db, new, compare(old, new, dataset), people.clock(), by)


def _dated(model: Model, first_seen: date) -> Model:
    """A card need not say when its history ends. No day after its first check can be in it."""
    if model.card.starter or model.card.data.until:
        return model
    return Model(model.onnx, replace(model.card, data=replace(model.card.data, until=first_seen)))


def _programs(people: People, progress: Progress) -> list[_Program]:
    """Where a program is large, those with the lowest lots: training holds these out."""
    programs, ids, simulated = people.config.programs, dict[str, list[str]](), set[str]()
    for page in log.pages_of_ids(people.db):
        progress("Reading the history", 0)
        for each in people.some(page):
            ids.setdefault(each.program, []).append(each.id)
            if each.simulated:
                simulated.add(each.id)
    found = []
    for name, everyone in sorted(ids.items()):
        real = [id for id in everyone if id not in simulated]
        theirs = real if len(real) >= _FEWEST else everyone
        chosen = [theirs[i] for i in np.argsort(lots(np.array(theirs, object)))[:MOST_PEOPLE]]
        program = _Program(programs.of(name), len(chosen), not simulated.isdisjoint(chosen))
        found.append(program)
        for first in range(0, len(chosen), _PAGE):
            progress("Reading the history", first / len(chosen))
            for each in people.whole(chosen[first : first + _PAGE]):
                program.events += each.history.portable()
                if days := _contacts_about_risk(each):
                    program.contacts[each.id] = days
    return found


def _contacts_about_risk(person: Participant) -> list[int]:
    """Other contacts would have been made without any model, so they are part of the outcome."""
    risks = [alert for alert in person.alerts if alert.kind == "dropout_risk"]
    return [
        to_day(action.on)
        for action in person.actions
        if action.kind == "contact"
        and action.outcome not in ("no_answer", "wrong_details")
        and any(map(action.answers, risks))
    ]


def _checks(
    program: _Program, models: Sequence[Model], options: Options, progress: Progress
) -> Iterator[tuple[Model, Check]]:
    warnings = {each: Warnings(each) for each in models if each.card.name == "engagement"}
    signals = sorted({signal for each in models for signal in each.signals})
    history = _observed(program, options, signals, progress, list(warnings.values()))
    for model in models:
        try:
            dataset = history.dataset(model.card.name)
        except Untrainable:
            found = Check(model.card.name, "too_few")
            found.data = "simulated" if history.simulated else "real"
            yield model, found
        else:
            warned = warnings.get(model)
            dropouts = warned.of(history.dropouts(), program.rules) if warned else None
            yield model, check(model, dataset, program.contacts, dropouts)


def _observed(
    program: _Program,
    options: Options,
    signals: Sequence[str],
    progress: Progress,
    watchers: Sequence[Warnings] = (),
) -> Observed:
    def replayed(share: float) -> None:
        progress("Going through it day by day", share)

    return Observed(program.events, program.rules, options, replayed, signals, watchers)
