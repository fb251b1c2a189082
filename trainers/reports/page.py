"""A report is a list of sections, each of paragraphs, tables and figures, in one HTML file."""

import io
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_NUMBER = re.compile(r"[-+<\d.,e%±() ]{0,16}")  # a longer run of digits is an id


@dataclass(frozen=True)
class Image:
    png: str
    caption: str


class Tile(NamedTuple):
    """A headline figure."""

    label: str
    value: str
    detail: str


Block = str | pd.DataFrame | Image | list[Tile]  # a table's index is not shown


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def figure(
    columns: int = 1, rows: int = 1, size: tuple[float, float] = (7, 4)
) -> tuple[Figure, list[Axes]]:
    """Made without pyplot, so it needs no display and leaves no state behind."""
    drawing = Figure(size, layout=ConstrainedLayoutEngine(rect=(0, 0.04, 1, 0.96)))
    panels = list(drawing.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
    return drawing, panels


def label(text: str) -> str:
    """Users' text for a figure, where a pair of dollar signs would start a formula."""
    return text.replace("$", r"\$")


def embed(drawing: Figure, caption: str, *, simulated: bool) -> Image:
    """The figure itself says what its data is, since figures get copied into slides."""
    mark, colour = ("Simulated data", COLOURS[1]) if simulated else ("Real data", "#666666")
    drawing.text(0.99, 0.01, mark, ha="right", va="bottom", size=8, color=colour)
    png = io.BytesIO()
    drawing.savefig(png, format="png", dpi=110, metadata={"Software": None})
    return Image(b64encode(png.getvalue()).decode(), caption)


def render(
    title: str, lead: str, sections: Sequence[Section], *, simulated: bool, notice: str = ""
) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["cell"] = _cell
    templates.tests["image"] = lambda block: isinstance(block, Image)
    templates.tests["tiles"] = lambda block: isinstance(block, list)
    templates.filters["holds_words"] = _holds_words
    page = templates.get_template("page.html")
    return page.render(
        title=title, lead=lead, sections=sections, simulated=simulated, notice=notice
    )


def _holds_words(column: "pd.Series[Any]") -> bool:
    """Words are set to the left and may break anywhere. Numbers are set to the right, whole."""
    return any(isinstance(each, str) and not _NUMBER.fullmatch(each) for each in column)


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
