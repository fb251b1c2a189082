"""The figures that a program report leads with. Each is so many people out of so many."""

from typing import NamedTuple

import pandas as pd

from trainers.reports.page import Tile

MONTH_STARTS = {4: 91, 7: 182, 10: 274}
MILESTONES = (5, 10, 15)
DEFINITIONS = (
    "Still in is among those who could have been in the program that long: it leaves out anyone "
    "who started too recently, or had by then finished, paused or left for an excused reason. "
    "Loss is from a person's first accepted weight to their last, among everyone who started. "
    "Anyone without two weights counts as having lost nothing. "
    "Each person counts once, by their latest episode."
)


class Share(NamedTuple):
    figure: str
    people: int
    of: int

    @property
    def percent(self) -> float:
        return 100 * self.people / self.of if self.of else float("nan")

    def tile(self, about: str = "") -> Tile:
        if not self.of:
            return Tile(self.figure, "Not yet", "nobody to count")
        return Tile(self.figure, f"{self.percent:.0f}%", f"{about}{self.people:,} of {self.of:,}")


def still_in(people: pd.DataFrame, month: int) -> Share:
    day = MONTH_STARTS[month]
    gone = people["left"] & (people["days"] <= day)
    counted = (people["possible_days"] >= day) & (gone | (people["days"] >= day))
    return Share(f"Still in at month {month}", int((counted & ~gone).sum()), int(counted.sum()))


def lost(people: pd.DataFrame, percent: float) -> Share:
    # 95 kg from 100 must count, whatever the last bit of the division says.
    reached = people["lost"].round(9) >= percent
    return Share(f"Lost {percent:g}% or more", int(reached.sum()), len(people))


def retention(people: pd.DataFrame) -> list[Share]:
    return [still_in(people, month) for month in MONTH_STARTS]


def at_goal(people: pd.DataFrame) -> Share:
    reached = people["lost"].round(9) >= people["goal"]
    return Share("Reached the goal", int(reached.sum()), len(people))


def losses(people: pd.DataFrame) -> list[Share]:
    return [lost(people, percent) for percent in sorted({*MILESTONES, *people["goal"]})]
