"""An installation's programs: each one's rules, and who is judged by which."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Final

import numpy as np

from streams.errors import WeighpointError
from streams.events.schema import Enrolled, Event
from streams.monitor.attendance.classes import NO_CLASSES, Classes
from streams.monitor.history.entries import code
from streams.monitor.history.episode import program_key
from streams.monitor.history.timeline import timeline
from streams.monitor.ragged import Ints
from streams.monitor.rules import PRESETS, Rules, rules_in
from streams.monitor.states import States

# An event is read and checked before anyone knows whose program it belongs to.
SHARED: Final = ("timezone", "min_kg", "max_kg")
_INHERITED = (*SHARED, "alert_on_starters")
_LONGEST_NAME, _NAMED = 60, 5


class Programs:
    def __init__(
        self,
        default: Mapping[str, Any] | None = None,
        stated: Mapping[str, Mapping[str, Any]] | None = None,
        classes: Classes = NO_CLASSES,
    ) -> None:
        """`default` has `program` and [rules], and `stated` each [programs.NAME]."""
        default, named = dict(default or {}), _by_key(stated or {})
        chosen = str(default.pop("program", "online"))
        every = {str(preset): (str(preset), dict[str, Any]()) for preset in PRESETS} | named
        if (default_key := program_key(chosen)) not in every:
            names = ", ".join(name for name, _ in every.values())
            raise WeighpointError(f"Settings: program is one of {names}, not {chosen[:60]}.")

        inherited = {name: default[name] for name in _INHERITED if name in default}
        name, values = every[default_key]
        first = _rules(name, values | default, "rules")
        rules = {default_key: first} | {
            key: _rules(name, inherited | values, f"programs.{name}")
            for key, (name, values) in every.items()
            if key != default_key
        }
        lengths = tuple((key, each.length_days) for key, each in rules.items())
        self._rules = {
            key: replace(each, lengths=lengths, classes=classes) for key, each in rules.items()
        }
        self._by_code = {code(key): each for key, each in self._rules.items()}
        self.default = self._rules[default_key]
        self.names = [self._rules[key].name for key in dict.fromkeys([default_key, *named])]
        self.in_trial = tuple(each.name for each in self._rules.values() if each.holdout_percent)
        self.timezone = self.default.timezone

    def __repr__(self) -> str:
        return repr(list(self._rules.values()))

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def of(self, name: str | None) -> Rules:
        return self._rules.get(program_key(name or ""), self.default)

    def knows(self, name: str) -> bool:
        return program_key(name) in self._rules

    def split(self, states: States, today: Ints) -> list[tuple[Rules, Ints]]:
        """Each program that has any of these people on their `today`, and their places."""
        headers = states.headers
        if not headers["names_program"].any():
            return [(self.default, np.arange(len(states)))]
        unread = (today < headers["episode_from"]) | (today >= headers["episode_until"])
        for person in np.flatnonzero(unread & headers["names_program"]).tolist():
            headers["program"][person] = code(program_key(_named(states, person, today[person])))
        return self.as_judged(states)

    def as_judged(self, states: States) -> list[tuple[Rules, Ints]]:
        """As `split`, on the day of each one's latest judgement."""
        codes, default = states.headers["program"], code(program_key(self.default.name))
        codes = np.where(np.isin(codes, list(self._by_code)), codes, default)
        return [(self._by_code[c], np.flatnonzero(codes == c)) for c in np.unique(codes).tolist()]

    def unknown_in(self, events: Iterable[Event]) -> Counter[str]:
        """The names that no program has, with how many people are enrolled under each."""
        named = {(e.program, e.participant_id) for e in events if isinstance(e, Enrolled)}
        return Counter(name for name, _ in named if name and not self.knows(name))

    def unknown_among(self, states: States) -> list[str]:
        """One name for each of these people whose enrolment names no program that exists."""
        who = np.flatnonzero(~np.isin(states.headers["program"], [0, *self._by_code]))
        return [states.details_of(person).named_program or "" for person in who.tolist()]

    def notice(self, unknown: Mapping[str, int]) -> str | None:
        if not unknown:
            return None
        most = sorted(unknown, key=lambda name: (-unknown[name], name))
        names = ", ".join(f'"{name[:_LONGEST_NAME]}"' for name in most[:_NAMED])
        people = sum(unknown.values())
        return (
            f"No program is named {names}{' and so on' * (len(most) > _NAMED)}. Until one is, "
            f"{'1 person falls' if people == 1 else f'{people:,} people fall'} under the default "
            f"program, {self.default.name}."
        )


class Only(Programs):
    """One program's rules for everyone, whatever their enrolment names."""

    def __init__(self, rules: Rules) -> None:
        self._rules = {program_key(rules.name): rules}
        self.default, self.timezone = rules, rules.timezone
        self.names, self.in_trial = [rules.name], ()

    def as_judged(self, states: States) -> list[tuple[Rules, Ints]]:
        return [(self.default, np.arange(len(states)))]


def _by_key(stated: Mapping[str, Mapping[str, Any]]) -> dict[str, tuple[str, dict[str, Any]]]:
    named: dict[str, tuple[str, dict[str, Any]]] = {}
    for name, values in sorted(stated.items()):
        key = program_key(name)
        if not (key and name.isprintable() and len(name) <= _LONGEST_NAME):
            raise WeighpointError(
                f"Settings: a program's name has letters or digits, and at most {_LONGEST_NAME} "
                "characters."
            )
        if key in named:
            raise WeighpointError(f"Settings: {named[key][0]} and {name} name the same program.")
        if shared := values.keys() & set(SHARED):
            raise WeighpointError(
                f"Settings: programs.{name}.{min(shared)} is the same for every program. "
                "Put it under [rules]."
            )
        if "program" in values:
            raise WeighpointError(f"Settings: programs.{name}.program is called preset.")
        named[key] = name, dict(values)
    return named


def _rules(name: str, values: dict[str, Any], section: str) -> Rules:
    values = dict(values)
    preset = values.pop("preset", program_key(name))
    if not isinstance(preset, str) or preset not in PRESETS:
        raise WeighpointError(f"Settings: programs.{name} needs a preset: {', '.join(PRESETS)}.")
    return replace(rules_in(values | {"program": preset}, section), name=name)


def _named(states: States, person: int, today: int) -> str:
    """By their latest enrolment that names a program."""
    notes = (note for day, note in reversed(timeline(states, person)) if day <= today)
    return next((n.program for n in notes if isinstance(n, Enrolled) and n.program), "")
