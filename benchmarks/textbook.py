"""The design that one would write first: every event on its own, with its state as JSON.

It gets every easy advantage: one connection, hiredis, one thread in ONNX Runtime, and none of
the screening, rules, lists or outbox that the engine has to do as well.
"""

import json
from bisect import insort
from datetime import datetime

import numpy as np
import redis

from benchmarks.workload import Person, Program
from streams.models.folder import STARTERS
from streams.models.model import INPUT, OUTPUT, session

_DAY_SECONDS = 86_400


class Textbook:
    def __init__(self, url: str) -> None:
        self._redis = redis.Redis.from_url(url)
        self._models = {
            name: session((STARTERS / f"{name}.onnx").read_bytes())
            for name in ("engagement", "day14")  # the forest and the network
        }
        self._widths = {name: m.get_inputs()[0].shape[1] for name, m in self._models.items()}

    def fill(self, program: Program, people: int) -> None:
        states = [
            json.dumps({"profile": p.profile, "weights": past_of(p)}) for p in program.persons
        ]
        self._redis.mset({f"textbook:p{n}": states[n % len(states)] for n in range(people)})

    def handle(self, line: bytes) -> None:
        try:
            event = json.loads(line)
            key, reading = f"textbook:{event['participant_id']}", [_day(event["time"])]
        except (ValueError, KeyError):
            return
        if event["unit"] != "kg" or not 30 <= event["weight"] <= 400:
            return
        reading.append(event["weight"])
        state = json.loads(self._redis.get(key))
        if reading in state["weights"]:
            return
        insort(state["weights"], reading)

        day, kg = np.array(state["weights"]).T
        day -= day[0]
        total, known = ((kg - kg.mean()) ** 2).sum(), [len(kg), day[-1], kg[0], kg[-1]]
        for degree in (1, 2, 3):
            curve, (residual,), *_ = np.polyfit(day, kg, degree, full=True)
            known += [*curve, 1 - residual / total * (len(kg) - 1) / (len(kg) - degree - 1)]
        state["fit"] = known
        for name, model in self._models.items():
            row = np.zeros((1, self._widths[name]), np.float32)
            row[0, : len(known)] = known  # the cost of a model's call is all that matters here
            state[name] = float(model.run([OUTPUT], {INPUT: row})[0][0][1])
        self._redis.set(key, json.dumps(state))


def past_of(person: Person) -> list[list[float]]:
    return [[_day(event.time), event.kg] for event in person.past]


def _day(time: str) -> float:
    return round(datetime.fromisoformat(time).timestamp() / _DAY_SECONDS, 3)
