"""Picks the rows of scores.csv from a replay."""

from collections.abc import Sequence

from streams.events.times import to_date
from streams.monitor.cohort import Cohort
from streams.monitor.participant import Participant
from weighpoint.tables import AddRow


class ScoreLog:
    """`engagement` every 7th day after enrolment; any other model when it first scores."""

    def __init__(self, add_row: AddRow) -> None:
        self._add_row = add_row
        self._logged: set[tuple[str, str, int]] = set()

    def add(self, day: int, batch: Sequence[Participant], cohort: Cohort) -> None:
        for participant, start in zip(batch, cohort.activity.start.tolist(), strict=True):
            for model, probability in participant.scores.items():
                if model == "engagement":
                    due = day > start and (day - start) % 7 == 0
                else:
                    due = (participant.id, model, start) not in self._logged
                    self._logged.add((participant.id, model, start))
                if due:
                    self._add_row(participant.id, to_date(day), model, probability)
