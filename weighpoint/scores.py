"""Picks the rows of scores.csv from a replay."""

from collections.abc import Sequence

from streams.events.times import to_date
from streams.models.scorer import Models
from streams.monitor.cohort import Cohort
from streams.monitor.participant import Participant
from weighpoint.tables import AddRow


class ScoreLog:
    """`engagement` every 7th day after enrolment; any other model when it first scores."""

    def __init__(self, add_row: AddRow, models: Models) -> None:
        self._add_row, self._models = add_row, models
        self._logged: set[tuple[str, str, int]] = set()

    def add(self, day: int, batch: Sequence[Participant], cohort: Cohort) -> None:
        patterns = None
        starts = cohort.activity.start.tolist()
        for i, (participant, start) in enumerate(zip(batch, starts, strict=True)):
            for model, probability in participant.scores.items():
                if model == "engagement":
                    due = day > start and (day - start) % 7 == 0
                else:
                    due = (participant.id, model, start) not in self._logged
                    self._logged.add((participant.id, model, start))
                if not due:
                    continue
                likeliest = None
                if model == "early-pattern":
                    patterns = patterns or self._models.early_patterns(cohort)
                    likeliest = next(iter(patterns[i] or ()), None)
                self._add_row(participant.id, to_date(day), model, probability, likeliest)
