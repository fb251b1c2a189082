"""A report as it is put together: a page, and each of its tables as plain numbers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from streams.events.times import in_words, to_date
from trainers.reports.page import Block, Section, Tile, embed, figure, render
from trainers.reports.source import Source

FEWEST = 5  # a figure about fewer people says little, or says too much about one of them
_NAMING = ["alert", "pattern", "group", "less"]  # columns whose cells are such as `steady_loss`
_WORDS = {"percent": "%", "r2": "R²", "rmse": "RMSE", "sd": "SD", "df": "df", "p": "p"}


class TooFew(Exception):
    """Ends a section. Its message is the sentence that the reader gets instead."""


class Document:
    def __init__(
        self,
        name: str,
        title: str,
        source: Source,
        tables: Sequence[str],
        whom: str = "",
        *,
        shared: bool = False,
    ) -> None:
        self.shared = shared
        self.name, self.title, self.simulated = name, title, source.simulated
        self.lead = "There are no participants in this data."
        if source.participants and not source.last_day:
            self.lead = "Nobody in this data has started: it holds only bookings or details."
        elif source.participants:
            rules, *others = (part.rules for part in source.parts)
            judged = f"the rules for the {rules.program} kind of program"
            if others or rules.name != rules.program:
                names = " and ".join(part.rules.name for part in source.parts)
                judged = f"the rules of {'each program: ' if others else 'the program '}{names}"
            last = in_words(to_date(source.last_day))
            self.lead = f"The data runs to {last}, and is judged by {judged}."
        if whom:
            self.lead = f"This report is about {whom}. {self.lead}"
        # One that stays None was not possible with this data.
        self.tables: dict[str, pd.DataFrame | None] = dict.fromkeys(tables)
        self.findings: list[str] = []  # what the terminal repeats
        self._sections: list[Section] = []
        self._blocks: list[Block] = []

    @contextmanager
    def section(self, title: str) -> Iterator[None]:
        self._blocks = []
        self._sections.append(Section(title, self._blocks))
        try:
            yield
        except TooFew as reason:
            self.say(str(reason))
            self.findings.append(f"{title}: {reason}")

    def say(self, text: str, *, finding: bool = False) -> None:
        self._blocks.append(text)
        if finding:
            self.findings.append(text)

    def keep(self, name: str, table: pd.DataFrame) -> None:
        """For the CSV files alone."""
        assert name in self.tables
        kind = "simulated" if self.simulated else "real"
        self.tables[name] = table.astype(object).where(table.notna(), None).assign(data=kind)

    def show(self, table: pd.DataFrame, headings: Mapping[str, str] = {}) -> None:
        """For the page alone. A column without a heading is called by its name."""
        text = {
            headings.get(name) or _heading(name): [_text(name, value) for value in table[name]]
            for name in table.columns
        }
        self._blocks.append(pd.DataFrame(text, dtype=object))

    def tiles(self, *tiles: Tile) -> None:
        self._blocks.append(list(tiles))

    def table(self, name: str, table: pd.DataFrame) -> None:
        """The CSV keeps the names that the other files use, and the page has them in words."""
        self.keep(name, table)
        named = table.columns.intersection(_NAMING)
        self.show(table.assign(**{column: table[column].map(words) for column in named}))

    def figure(self, drawing: Figure, caption: str) -> None:
        self._blocks.append(embed(drawing, caption, simulated=self.simulated))

    def html(self) -> str:
        notice = (
            "A copy to share: counts are rounded, and small ones hidden."
            if self.shared
            else "For the program's own use: it may identify people, so do not pass it on."
        )
        return render(
            self.title, self.lead, self._sections, simulated=self.simulated, notice=notice
        )


def panels(count: int, columns: int, x: str, y: str) -> tuple[Figure, list[Axes]]:
    """Small panels on one scale."""
    columns = min(columns, count)
    rows = -(-count // columns)
    drawing, grid = figure(columns, rows, (max(8.4 * columns / 4, 6.5), 0.9 + 2.2 * rows))
    for place, panel in enumerate(grid[:count]):
        if place:
            panel.sharex(grid[0])
            panel.sharey(grid[0])
        panel.tick_params(labelsize=8, labelleft=not place % columns)
        panel.set_xlabel(x if place + columns >= count else "", size=9)
        panel.set_ylabel("" if place % columns else y, size=9)
    for spare in grid[count:]:
        spare.remove()
    return drawing, grid[:count]


def drawable(text: str) -> bool:
    """A figure's font lacks many scripts that a browser has, Japanese among them."""
    return set(map(ord, text)) <= get_font(findfont(FontProperties())).get_charmap().keys()


def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def percent(which: "pd.Series[bool] | np.ndarray") -> float:
    return 100 * float(which.mean()) if len(which) else np.nan


def _heading(name: object) -> str:
    text = " ".join(_WORDS.get(word, word) for word in str(name).split("_"))
    return text if text in ("p", "df") else text[0].upper() + text[1:]


def _text(column: object, value: object) -> object:
    if not isinstance(value, float) or value != value:
        return value
    parts = str(column).split("_")
    if parts == ["p"]:
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if parts[-1] in ("setting", "threshold"):
        return f"{value:.3g}"
    if {"percent", "days", "visits", "minutes"} & set(parts):
        return f"{value:z,.1f}"
    return f"{value:z,.2f}" if abs(value) >= 0.1 or not value else f"{value:.2g}"
