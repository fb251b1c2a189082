"""The worklist's counts are kept, not counted, so every change has to keep them right."""

import random
from uuid import uuid4

from streams.database import erasure, lists
from streams.engine.batch import Batch
from streams.monitor.actions import Action
from streams.monitor.alerts import KINDS
from tests.support import Program, event, on, weigh

NAMES = (*KINDS, "worklist", "to_confirm", "snoozed", "unanswered", "unacknowledged")


def test_every_count_is_the_length_of_its_list(place):
    program, seeded, seen = Program(place), random.Random(3), set()
    kg = {f"p{n}": 100.0 for n in range(12)}

    def answer(person):
        kind = seeded.choice(["acknowledge", "snooze", "close", "reopen"])
        ids = tuple(alert.id for alert in person.open_alerts)
        return [Action(uuid4().hex, kind, program.now, on(day), "ann", ids, on(day + 6))]

    for day in range(0, 90, 3):
        events = []
        for who in seeded.sample(sorted(kg), 5):
            kg[who] += seeded.choice([-3, -3, 1])
            events.append(weigh(day, kg[who] + 40 * (seeded.random() < 0.1), who=who))
        moved = {"coach": seeded.choice("ab"), "program": seeded.choice(["online", "glp1"])}
        events.append(event("enrolled", day, who=seeded.choice(sorted(kg)), **moved))
        program.day(day, *events)
        program.engine.apply(Batch(ids=seeded.sample(sorted(kg), 2), answer=answer))
        if day == 60:
            erasure.erase(program.db, program.listed()[0], program.now)
        for coach, its in ((None, None), ("a", None), ("", "online"), (None, "glp1")):
            counts = lists.counts(program.db, coach, program=its)
            pages = {name: lists.page(program.db, name, coach, None, program=its) for name in NAMES}
            assert +counts == {name: len(page) for name, page in pages.items() if page}
            seen |= set(+counts)
    assert seen >= {"silent", "rapid_loss", *NAMES[len(KINDS) :]}
