"""Loads the monitor's machine code, or compiles it, so that the first event need not wait.

`python -m streams.warm_up` does it for later processes, as part of installing.
"""

import gc

from streams.engine.replay import Replay
from streams.events.schema import Appointment, Enrolled, Event, WeighIn
from streams.events.times import to_date
from streams.models.scorer import Models
from streams.monitor.rules import Rules


def warm_up() -> None:
    """Plays two days of one made-up newcomer, whom every model scores."""
    began, today = (str(to_date(day)) for day in (20_000, 20_001))
    events: list[Event] = [
        Enrolled(participant_id="p", time=began, starts_on=to_date(19_980)),
        Appointment(participant_id="p", time=began, status="attended"),
        *(WeighIn(participant_id="p", time=day, weight=80, unit="kg") for day in (began, today)),
    ]
    replay = Replay(events, Rules(), Models())
    _ = [*replay.play(), *replay.stops]
    gc.freeze()  # or the collector would now and then pause to walk the compiler's objects


if __name__ == "__main__":
    warm_up()
