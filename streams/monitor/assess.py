"""The monitor's one entry point: refit, score and decide for a batch of participants."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streams.monitor.alerts.decide import Change, Hold, decide
from streams.monitor.alerts.risk import Risk
from streams.monitor.cohort import Cohort
from streams.monitor.participant import Participant
from streams.monitor.ragged import NEVER, Bools, Ints
from streams.monitor.rules import Rules
from streams.monitor.summary import summarise

Scorer = Callable[[Cohort], Sequence[Risk]]


class Assessment(NamedTuple):
    cohort: Cohort
    changes: list[Change]
    next_day: Ints  # when to look again if nothing arrives; NEVER once the episode is over


def assess(
    participants: Sequence[Participant],
    today: Ints,
    rules: Rules,
    score: Scorer,
    *,
    day_over: bool = False,
    ready: Bools | None = None,
    hold: Hold | None = None,
) -> Assessment:
    """Updates the participants in place. Alerts wait for those who are not `ready`."""
    cohort = Cohort([each.history for each in participants], today, rules, day_over=day_over)
    risks = score(cohort)
    for participant, summary in zip(participants, summarise(cohort), strict=True):
        participant.summary, participant.scores = summary, {}
    for model, probability, *_ in risks:
        scored = np.flatnonzero(~np.isnan(probability))
        for i, chance in zip(scored.tolist(), probability[scored].tolist(), strict=True):
            participants[i].scores[model] = chance
    ready = np.ones(cohort.size, bool) if ready is None else ready
    changes = decide(participants, cohort, risks, ready, hold)

    # Risk rises with every silent day, so anyone still in the program is due again tomorrow.
    ongoing = cohort.followed | cohort.activity.has_status("paused")
    ongoing |= [episode.more_to_come for episode in cohort.episodes]
    return Assessment(cohort, changes, np.where(ongoing, today + 1, NEVER))
