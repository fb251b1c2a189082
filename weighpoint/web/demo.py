"""Two simulated programs on a fast clock, for the page to show."""

import time
from collections import deque
from datetime import timedelta
from random import Random
from uuid import uuid4

from msgspec.structs import replace

from streams.database import lists
from streams.database import settings as stored
from streams.database.connection import Database
from streams.engine.batch import Batch
from streams.engine.engine import Engine
from streams.engine.options import Options
from streams.engine.sweep import catch_up
from streams.events.schema import Appointment, Enrolled, Event
from streams.events.times import day_at, midnight, stamp
from streams.monitor.actions import Action, Method, Result
from streams.monitor.alerts import SAFETY_KINDS
from streams.monitor.participant import Participant
from streams.monitor.settings import Program
from streams.state.embedded import Embedded
from streams.state.people import People
from trainers.simulator import people

_PAST_DAYS = 200
_LIVED_DAYS = 21  # the last of the past goes day by day, so that alerts have different ages
_DAY = 86_400
_ANSWERED_A_DAY = {False: 0.06, True: 0.3}  # by whether it is a safety alert
_METHODS: tuple[Method, ...] = ("phone", "text")
_OUTCOMES: tuple[Result, ...] = ("reached", "left_message", "no_answer")
# Every name here is made up. The first program is the default.
_PROGRAMS: dict[str, Program] = {"Lighter Days": "online", "Harbour Treatment": "glp1"}
_TREATED_SHARE = 0.3
_FIRST_NAMES = {
    "female": "Ada Bea Carys Dalia Esme Farah Greta Hana Ines Juno Keira Lucia Mei Nadia Priya",
    "male": "Arlo Bram Caleb Dario Emeka Felix Goran Hugo Idris Jonas Kenji Luca Mateo Nils Omar",
}
_SURNAME_PARTS = "Ash Birch Elm Fern Hazel Larch Moss Reed Rowan", "brook dale field mere wick"


class Simulation:
    def __init__(self, db: Database, participants: int, days: int, pace: float, seed: int) -> None:
        """`pace` is the seconds that a simulated day takes. After `days`, time stands still."""
        today = day_at(time.time(), "UTC")
        self._start = midnight(today, "UTC") + 9 * 3600
        self._end, self._pace, self._began = self._start + days * _DAY, pace, 0.0
        self._now = self._start - _LIVED_DAYS * _DAY
        for number, (name, preset) in enumerate(_PROGRAMS.items()):
            stored.store_program(db, name, {"preset": preset}, default=not number)
        self.engine = Engine(People(db, Embedded(db), clock=lambda: self._now), Options())

        chance, treated, events = Random(seed), int(_TREATED_SHARE * participants), list[Event]()
        sizes, first = (participants - treated, treated), 1
        for (name, preset), size in zip(_PROGRAMS.items(), sizes, strict=True):
            for _, theirs in people(size, seed, today + days, preset, _PAST_DAYS + days, first):
                events += _enrolled_in(name, theirs, chance)
            first += size
        self._coming = deque(sorted(events, key=_moment))
        while self._now < self._start:
            self._go_to(self._now + _DAY)
            self._answer_some(chance)

    def advance(self) -> None:
        self._began = self._began or time.monotonic()
        days = (time.monotonic() - self._began) / self._pace
        self._go_to(min(self._start + days * _DAY, self._end))

    def _answer_some(self, chance: Random) -> None:
        """Simulated coaches leave a past behind. From today on, the answers are the visitor's."""

        def answer(participant: Participant) -> list[Action]:
            today, coach = participant.summary.as_of, participant.summary.coach or ""
            ids = tuple(alert.id for alert in participant.pending_alerts)
            made = (self._now, today, coach, ids)
            method, outcome = chance.choice(_METHODS), chance.choice(_OUTCOMES)
            log = [Action(uuid4().hex, "contact", *made, method=method, outcome=outcome)]
            calm = tuple(a.id for a in participant.pending_alerts if a.kind not in SAFETY_KINDS)
            if outcome == "reached" and calm:
                until = today + timedelta(30)
                log.append(Action(uuid4().hex, "snooze", *made[:3], calm, until=until))
            return log

        listed = lists.page(self.engine.db, "worklist", None, 1000)
        urgent = lists.with_alerts(self.engine.db, None, SAFETY_KINDS)
        called = [id for id in listed if chance.random() < _ANSWERED_A_DAY[id in urgent]]
        self.engine.apply(Batch(ids=called, answer=answer))

    def _go_to(self, moment: float) -> None:
        self._now, arrived = moment, []
        while self._coming and _moment(self._coming[0]) <= moment:
            arrived.append(self._coming.popleft())
        if arrived:
            self.engine.apply(Batch(arrived))
        catch_up(self.engine)


def _moment(event: Event) -> float:
    return stamp(event.time).ms / 1000


def _enrolled_in(program: str, events: list[Event], chance: Random) -> list[Event]:
    """Those who come to weekly sessions meet with their coach's other people."""
    meets = _PROGRAMS[program] == "online" and any(isinstance(e, Appointment) for e in events)

    def in_full(enrolment: Enrolled) -> Enrolled:
        first = chance.choice(_FIRST_NAMES[str(enrolment.profile["sex"])].split())
        last = "".join(chance.choice(part.split()) for part in _SURNAME_PARTS)
        profile = enrolment.profile | {"name": f"{first} {last}"}
        group = f"{enrolment.coach} weekly" if meets else None
        return replace(enrolment, program=program, group=group, profile=profile)

    return [in_full(each) if isinstance(each, Enrolled) else each for each in events]
