"""Kaplan-Meier retention."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from statsmodels.duration.survfunc import SurvfuncRight

from trainers.reports.page import label

_DRAWN_DAYS = 3 * 365


def kaplan_meier(days: np.ndarray, left: np.ndarray) -> pd.DataFrame:
    """From each person's days of follow-up, and whether it ended in their leaving.

    A row for each day on which someone's follow-up ended, with Greenwood's 95% interval.
    """
    day = np.unique(np.append(days, 0))
    retained, error = np.ones(len(day)), np.zeros(len(day))
    if left.any():
        fitted = SurvfuncRight(days, left)
        falls = np.searchsorted(fitted.surv_times, day, side="right")
        retained = np.append(1, fitted.surv_prob)[falls]
        error = np.append(0, np.nan_to_num(fitted.surv_prob_se))[falls]  # NaN once all have left
    low, high = (np.clip(retained + z * error, 0, 1) for z in (-1.96, 1.96))
    return pd.DataFrame({"day": day, "retained": retained, "low": low, "high": high})


def draw_retention(panel: Axes, groups: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """A curve for each group's (days, left)."""
    for name, (days, left) in groups.items():
        curve = kaplan_meier(
            np.minimum(days, _DRAWN_DAYS), left.astype(bool) & (days <= _DRAWN_DAYS)
        )
        text = f"{label(name)} ({len(days):,})"
        (line,) = panel.step(curve["day"], curve["retained"], where="post", label=text)
        band = curve["day"], curve["low"], curve["high"]
        panel.fill_between(*band, step="post", alpha=0.12, color=line.get_color(), linewidth=0)
    panel.set(xlabel="Days", ylabel="Still in the program", ylim=(0, 1.02), xlim=(0, None))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.legend(frameon=False, loc="lower left")
