"""Loads the monitor's machine code, or compiles it, so that the first event need not wait.

`python -m streams.warm_up` does it for later processes, as part of installing.
"""

import gc

from streams.engine.replay import Replay
from streams.events.schema import Enrolled, Event, WeighIn
from streams.events.times import to_date
from streams.models.scorer import Models
from streams.monitor.programs import Only
from streams.monitor.rules import Rules


def warm_up() -> None:
    """Plays three weeks of one made-up newcomer, who loses enough for both safety alerts."""
    began, today = (str(to_date(day)) for day in (20_000, 20_021))
    events: list[Event] = [
        Enrolled(participant_id="p", time=began, profile={"height_cm": 200}),
        WeighIn(participant_id="p", time=began, weight=80, unit="kg"),
        WeighIn(participant_id="p", time=today, weight=72, unit="kg"),
    ]
    replay = Replay(events, Only(Rules()), Models())
    _ = [*replay.play(), *replay.stops]
    gc.freeze()  # or the collector would now and then pause to walk the compiler's objects


if __name__ == "__main__":
    warm_up()
