"""Loads the monitor's machine code, or compiles it, so that the first event need not wait.

`python -m streams.warm_up` does it for later processes, as part of installing.
"""

import gc

import numpy as np

from streams.events.schema import Appointment, Enrolled, WeighIn
from streams.events.times import to_date
from streams.models.scorer import Models
from streams.monitor.assess import assess
from streams.monitor.feeds import Census
from streams.monitor.history import History
from streams.monitor.participant import Participant
from streams.monitor.rules import Rules

_TODAY = 20_000


def warm_up() -> None:
    """Assesses one made-up newcomer, whom every model scores."""
    history, began = History("p", "UTC"), _TODAY - 20
    history.add(Enrolled(participant_id="p", time=str(to_date(began))))
    history.add(Appointment(participant_id="p", time=str(to_date(began)), status="attended"))
    for day in range(began, _TODAY, 5):
        history.add(WeighIn(participant_id="p", time=str(to_date(day)), weight=80, unit="kg"))
    batch, rules = [Participant(history)], Rules()
    cohort, _, _ = assess(batch, np.array([_TODAY]), rules, Models())
    Census(_TODAY, rules).add(batch, cohort.records)
    gc.freeze()  # or the collector would now and then pause to walk the compiler's objects


if __name__ == "__main__":
    warm_up()
