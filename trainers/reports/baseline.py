"""How the classes differ on each feature: a table with tests, a heatmap and violins."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from trainers.reports.page import COLOURS, figure, label


def characteristics(known: pd.DataFrame, group: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """From a row a person. `group` indexes `names`."""
    rows = [["People", *(f"{(group == n).sum():,}" for n in range(len(names))), "", ""]]
    for feature, column in known.items():
        parts = [column[group == n].dropna().to_numpy() for n in range(len(names))]
        if column.nunique() < 2 or min(map(len, parts)) < 2:
            continue
        if column.dropna().isin([0, 1]).all():
            cells = [f"{part.sum():,.0f} ({part.mean():.0%})" for part in parts]
            counts = [[part.sum(), len(part) - part.sum()] for part in parts]
            test, p = "χ²", stats.chi2_contingency(counts, correction=False).pvalue
        else:
            cells = [f"{part.mean():.2f} ± {part.std(ddof=1):.2f}" for part in parts]
            test, run = ("t", stats.ttest_ind) if len(parts) == 2 else ("F", stats.f_oneway)
            p = run(*parts).pvalue
        rows.append([str(feature), *cells, test, "<0.001" if p < 0.001 else f"{p:.3f}"])
    return pd.DataFrame(rows, columns=["Feature", *names, "Test", "p"])


def heatmap(known: pd.DataFrame) -> Figure:
    correlation, size = known.corr(), 3.5 + 0.22 * known.shape[1]
    drawing, (panel,) = figure(size=(size + 1, size))
    image = panel.imshow(correlation, cmap="RdBu_r", vmin=-1, vmax=1)
    places, names = range(len(correlation)), [label(name) for name in correlation.columns]
    panel.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor", size=8)
    panel.set_yticks(places, names, size=8)
    drawing.colorbar(image, shrink=0.7, label="Pearson correlation")
    return drawing


def violins(known: pd.DataFrame, group: np.ndarray, names: Sequence[str]) -> Figure:
    across = min(known.shape[1], 4 if len(names) == 2 else 2)
    down = math.ceil(known.shape[1] / across)
    drawing, panels = figure(across, down, (8, (1.8 if len(names) == 2 else 4.5) * down + 0.3))
    for panel, (feature, column) in zip(panels, known.items(), strict=False):
        for n in range(len(names)):
            if len(part := column[group == n].dropna()):
                violin: Any = panel.violinplot(part, [n], widths=0.8, showextrema=False)
                violin["bodies"][0].set(color=COLOURS[n], alpha=0.45)
                panel.plot(n, part.mean(), "o", color=COLOURS[n], markersize=4)
        slant: Any = {} if len(names) == 2 else {"rotation": 30, "ha": "right"}
        panel.set_xticks(range(len(names)), [n.replace(" or ", "\nor ") for n in names], **slant)
        panel.tick_params(labelsize=8)
        panel.set_title(label(str(feature)), size=9)
    for panel in panels[known.shape[1] :]:
        panel.set_visible(False)
    return drawing
