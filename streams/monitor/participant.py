"""One participant as an object, for a page, a message or a table. The engine has no use for it."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from streams.events.schema import Enrolled
from streams.events.times import to_date
from streams.monitor.actions import Handling, handling, in_force, shows_again_on
from streams.monitor.alerts import Alert, Facts
from streams.monitor.attendance.status import STATUSES, Status
from streams.monitor.blobs import Blobs
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.header import HEADER, MODELS
from streams.monitor.history.episode import program_key
from streams.monitor.history.grounds import void_readings
from streams.monitor.history.log import History
from streams.monitor.ragged import NONE
from streams.monitor.rules import RULES, Rules
from streams.monitor.settings import Settings
from streams.monitor.states import States
from streams.monitor.weight.patterns import NO_PATTERN, PATTERNS, Pattern
from streams.monitor.worklist import ONGOING


class Summary(Struct):
    """The latest judgement."""

    as_of: date
    status: Status
    weigh_ins: int
    held: int
    to_confirm: int
    first_kg: float | None
    last_kg: float | None
    trend_kg: float | None
    last_active: date | None
    expected_gap: float
    degree: int | None
    adj_r2: tuple[float | None, ...]
    pattern: Pattern | None
    provisional: bool
    coach: str | None
    group: str | None
    name: str | None
    program: str


class Participant:
    history: History  # only of one who was read from their log

    def __init__(self, states: States, person: int) -> None:
        self._states, self._person = states, person
        self.id, self._header = states.ids[person], states.headers[person]
        self.details = details = states.details_of(person)
        self.alerts = [alert for alert in details.alerts if not alert.withheld]
        self.actions = in_force(details.actions)
        self.program, self.assigned = details.program, details.assigned
        self.held_out = bool(self._header["held_out"])  # a coach must not be shown their risk
        self.zone: str = self._header["zone"].decode()
        self.simulated = bool(self._header["simulated"])
        self.day = int(self._header["as_of"])  # of their latest judgement
        self.as_of = to_date(self.day)
        self.status = STATUSES[int(self._header["status"])]
        self.rank = _optional(self._header["rank"])  # higher is sooner; None off the worklist

    @cached_property
    def summary(self) -> Summary:
        header, details = self._header, self.details
        pattern, last_active = int(header["pattern"]), int(header["last_active"])
        return Summary(
            as_of=self.as_of,
            status=self.status,
            weigh_ins=int(header["weigh_ins"]),
            held=int(header["held"]),
            to_confirm=int(header["to_confirm"]),
            first_kg=_optional(header["first_kg"]),
            last_kg=_optional(header["last_kg"]),
            trend_kg=_optional(header["trend_kg"]),
            last_active=None if last_active == NONE else to_date(last_active),
            expected_gap=float(header["expected_gap"]),
            degree=int(header["degree"]) or None,
            adj_r2=tuple(map(_optional, header["adj_r2"])),
            pattern=None if pattern == NO_PATTERN else PATTERNS[pattern],
            provisional=bool(header["provisional"]) and pattern != NO_PATTERN,
            coach=details.coach,
            group=details.group,
            name=details.name,
            program=self.program,
        )

    @property
    def scores(self) -> dict[str, float]:
        scores = zip(MODELS, self._header["scores"].tolist(), strict=True)
        return {model: round(score, 4) for model, score in scores if score == score}

    @property
    def unknown_program(self) -> str | None:
        """What their enrolment names, if no program has that name."""
        named = self.details.named_program
        return named if named and program_key(named) != program_key(self.program) else None

    @property
    def former_groups(self) -> set[str]:
        notes = self.details.notes if self._header["joined_on"] > NONE else ()
        named = (each.group for each in notes if isinstance(each, Enrolled))
        return {group for group in named if group and group != self.details.group}

    @property
    def in_program(self) -> bool:
        return self.status in ("active", "lapsed", "paused")

    @property
    def ongoing(self) -> bool:
        return bool(self._header["rostered"] & ONGOING)

    @property
    def needs_confirming(self) -> bool:
        return bool(self._header["to_confirm"]) and self.status in ("active", "lapsed")

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.resolved_on is None]

    @property
    def pending_alerts(self) -> list[Alert]:
        """The open alerts that a coach has neither closed nor snoozed."""
        return [a for a in self.open_alerts if self.handling(a) in ("new", "acknowledged")]

    def handling(self, alert: Alert) -> Handling:
        return handling(self.actions, alert, self.as_of)

    def snoozed_until(self, alert: Alert) -> date | None:
        return shows_again_on(self.actions, alert) if self.handling(alert) == "snoozed" else None

    def with_their_concerns(self, alert_ids: Collection[str]) -> tuple[str, ...]:
        """What an answer to these alerts applies to: every open alert about the same concerns."""
        concerns = {alert.concern for alert in self.open_alerts if alert.id in alert_ids}
        return tuple(alert.id for alert in self.open_alerts if alert.concern in concerns)

    @property
    def last_weighed(self) -> date | None:
        day = int(self._header["last_weighed"])
        return None if day == NONE else to_date(day)

    def facts_today(self, alert: Alert, rules: Rules) -> Facts:
        """An open alert's facts by the history as it is now. Its own are what was said then."""
        if alert.resolved_on:
            return alert.facts
        day = Day(states_of([self]), np.array([self.day]), rules, over=False)
        return RULES[alert.kind].facts_today(day, 0, alert, rules)

    def rested_on_corrected(self, alert: Alert) -> bool:
        """Whether a reading behind what it said has been corrected or retracted since."""
        upgraded = "said" in alert.facts  # format 1 did not count what was void already
        return (
            not upgraded and void_readings(self._states, self._person, alert) > alert.void_readings
        )

    def zone_for(self, stand_in: str | None) -> str:
        """Whose calendar an event of theirs is on, given the zone that it names."""
        return self.zone if self._header["own_zone"] else stand_in or self.zone


def participants(states: States, histories: Sequence[History] = ()) -> list[Participant]:
    found = [Participant(states, person) for person in range(len(states))]
    for participant, history in zip(found, histories, strict=False):
        participant.history = history
    return found


def by_program(people: Iterable[Participant]) -> dict[str, list[Participant]]:
    programs: dict[str, list[Participant]] = {}
    for each in people:
        programs.setdefault(each.program, []).append(each)
    return programs


def states_of(people: Sequence[Participant]) -> States:
    return States(
        [each.id for each in people],
        np.frombuffer(bytearray().join(each._header.tobytes() for each in people), HEADER),
        Blobs.of([each._states.details[each._person] for each in people]),
        Blobs.of([each._states.entries[each._person] for each in people]),
    )


def cohort_of(people: Sequence[Participant], rules: Settings) -> Cohort:
    """Their whole histories as arrays, on the day of their latest judgement."""
    states = states_of(people)
    return Cohort(states, states.headers["as_of"].astype(np.int64), rules)


def _optional(value: Any) -> float | None:
    return float(value) if value == value else None
