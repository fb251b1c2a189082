"""Picks the rows of scores.csv from a replay."""

import numpy as np

from streams.events.times import to_date
from streams.models.scorer import Models
from streams.monitor.day import Day
from streams.monitor.judge import Judged
from streams.monitor.ragged import NONE, Bools, Ints
from weighpoint.tables import AddRow


def weekly(day: Day) -> Bools:
    """Those for whom it is a 7th day after their start."""
    age = day.today - day["start"]
    due: Bools = (age > 0) & (age % 7 == 0)
    return due


class ScoreLog:
    """`engagement` every 7th day after enrolment; any other model when it first scores."""

    def __init__(self, add_row: AddRow, models: Models, people: int) -> None:
        self._add_row, self._models = add_row, models
        self._cards = {str(name): card for name, card in models.cards.items()}
        # For each model and person, the start of the last episode that was logged.
        self._logged: dict[str, Ints] = {name: np.full(people, NONE) for name in models.cards}

    def add(self, today: int, who: Ints, stepped: Judged) -> None:
        start, rows, date = stepped.day["start"], [], str(to_date(today))
        for order, (model, probability, *_) in enumerate(stepped.risks):
            due, logged = ~np.isnan(probability), self._logged[model]
            if model == "engagement":
                due &= weekly(stepped.day)
            else:
                due &= logged[who] != start
                logged[who[due]] = start[due]
            tells_patterns = model == "early-pattern" and due.any()
            patterns = self._models.early_patterns(stepped.day, due) if tells_patterns else None
            chances = zip(np.flatnonzero(due).tolist(), probability[due].tolist(), strict=True)
            for i, chance in chances:
                likeliest = next(iter(patterns[i] or ()), None) if patterns else None
                rows.append((i, order, model, chance, likeliest))
        for i, _, model, chance, likeliest in sorted(rows):
            card = self._cards[model]
            id = stepped.states.ids[i]
            self._add_row(id, date, model, chance, likeliest, card.version, card.threshold)
