"""Made-up histories that once went wrong, and a coach's answers."""

from datetime import timedelta
from pathlib import Path

import numpy as np

from streams.engine.batch import Batch
from streams.engine.importing import read_files
from streams.files.options import ReadOptions
from streams.monitor.actions import Action
from streams.monitor.rules import rules_for
from tests.support import at, daily, play


def case(name):
    reading = read_files(
        [Path(__file__).with_name("cases") / name], ReadOptions(), rules_for(), at(730)
    )
    return [event for events in reading.batches() for event in events]


def played(name, program="online"):
    return play(case(name), program=program).participants


def alerts_of(participant, kind):
    return [alert for alert in participant.alerts if alert.kind == kind]


def through(*corners):
    """Daily weights on straight lines through (day, kg) corners."""
    days, weights = zip(*corners, strict=True)
    return daily(np.interp(range(days[-1] + 1), days, weights))


def answer(program, action, kind, days=None):
    def actions(participant):
        ids = tuple(alert.id for alert in participant.open_alerts if alert.kind == kind)
        assert ids
        today = participant.as_of
        made = f"{action} {ids} {program.now}", action, program.now, today, "coach", ids
        until = days and today + timedelta(days)
        return [Action(*made, until=until, weighed_on=participant.last_weighed)]

    program.engine.apply(Batch(ids=["p1"], answer=actions))


def showing(program):
    """What the coach sees, which the stored list has to agree with."""
    participant = program.person()
    shown = {alert.kind: participant.handling(alert) for alert in participant.pending_alerts}
    assert program.listed() == ["p1"] * bool(shown)
    return shown
