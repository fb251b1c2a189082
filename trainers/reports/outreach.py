"""Does outreach work? Those whose attendance alerts reached a coach, against those held out."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from streams.monitor.holdout import EXPLANATION
from trainers.reports.choice import Choice
from trainers.reports.document import Document, TooFew, percent
from trainers.reports.effect import FEWEST_IN_AN_ARM, Effect, effect, people_to_tell
from trainers.reports.outcomes import BACK_DAYS
from trainers.reports.page import Tile
from trainers.reports.source import Source
from trainers.reports.trial import RETAINED_DAY, trial_table, window_days

_TABLES = ("effect", "arms")
_POINTS = (10, 5)  # the differences in retention that people are counted for; the last is "small"


class Outcome(NamedTuple):
    column: str
    label: str
    is_share: bool


class Result(NamedTuple):
    outcome: Outcome
    effect: Effect

    @property
    def interval(self) -> tuple[float, float]:
        """All that is possible, while there are too few people."""
        most, found = 1.0 if self.outcome.is_share else 100.0, self.effect
        middle = found.difference if found.people else 0
        return max(middle - found.margin, -most), min(middle + found.margin, most)

    def shown(self, value: float, sign: str = "") -> str:
        if math.isnan(value):
            return ""
        return f"{value * (100 if self.outcome.is_share else 1):{sign}z.1f}"

    @property
    def range(self) -> str:
        low, high = (self.shown(each, "+") for each in self.interval)
        return f"{low} to {high}" if self.effect.margin < math.inf else "too few people"

    @property
    def verdict(self) -> str:
        low, high = self.interval
        if low > 0 or high < 0:
            return f"{'Better' if low > 0 else 'Worse'} with outreach"
        small = self.outcome.is_share and max(-low, high) < _POINTS[-1] / 100
        return "Little or no difference" if small else "Too early to say"


OUTCOMES = (
    Outcome("retained", "Retained at month 4, %", is_share=True),
    Outcome("returned", f"Back within {BACK_DAYS} days, %", is_share=True),
    Outcome("lost_percent", "Average loss, %", is_share=False),
)


def outreach_report(source: Source, program: str | None = None) -> Document:
    """`program` is the one in which people were assigned, wherever they are now."""
    whom = f"{Choice(program=program).words()} who was assigned to an arm"
    assigned = trial_table(source)
    doc = Document("outreach", "Does outreach work?", source, _TABLES, whom)
    if program:
        assigned = assigned[assigned["program"] == source.only(program).rules.name]
    people = assigned[assigned["active"]]
    results = [Result(outcome, _effect(people, outcome)) for outcome in OUTCOMES]
    rows = [(r.outcome.column, r.effect.difference, *r.interval) for r in results]
    doc.keep("effect", pd.DataFrame(rows, columns=["outcome", "difference", "low", "high"]))
    with doc.section("The answer so far"):
        if people.empty:
            raise TooFew(f"It is too early to say. {_why_nobody(source, program, len(assigned))}")
        _answer(doc, people, results[0])
    if people.empty:
        return doc
    with doc.section("Each outcome"):
        names = sorted(set(people["program"]))
        _outcomes(doc, results, {name: window_days(source.programs.of(name)) for name in names})
    with doc.section("The arms"):
        _arms(doc, people, len(assigned) - len(people))
    return doc


def _why_nobody(source: Source, program: str | None, assigned: int) -> str:
    if assigned:
        return f"Nobody of the {assigned:,} who were assigned to an arm was active on that day."
    if not source.lived:
        return "Files do not say who was held out. Run this report on the store, or on an export."
    in_trial = source.programs.in_trial
    if source.programs.of(program).holdout_percent if program else in_trial:
        return "Only people who are new since the hold-out began are assigned, and none has come."
    return (
        "There is no hold-out, so there is nobody to compare with. A program starts one by setting "
        f"holdout_percent. {EXPLANATION}"
    )


def _effect(people: pd.DataFrame, outcome: Outcome) -> Effect:
    known = people[people[outcome.column].notna()]
    stratum = np.asarray(known.groupby(["program", "percent"]).ngroup(), np.int64)
    value, held_out = known[outcome.column].to_numpy(), known["held_out"].to_numpy()
    return effect(value, held_out, stratum, is_share=outcome.is_share)


def _answer(doc: Document, people: pd.DataFrame, retained: Result) -> None:
    found, held_out = retained.effect, int(people["held_out"].sum())
    tiles = [Tile("In the trial", f"{len(people):,}", f"{held_out:,} of them held out")]
    if found.people:
        difference = retained.shown(found.difference, "+")
        tiles += [
            Tile("With outreach", f"{found.outreach:.1%}", "retained at month 4"),
            Tile("Held out", f"{found.holdout:.1%}", "retained at month 4"),
            Tile("Difference, in 100", difference, retained.range),
        ]
    low, high = retained.interval
    if low > 0 or high < 0:
        least, most = sorted(abs(100 * each) for each in (low, high))
        doc.say(
            f"Outreach keeps {'more' if low > 0 else 'fewer'} people: from {least:.0f} to "
            f"{most:.0f} in every 100.",
            finding=True,
        )
    elif retained.verdict != "Too early to say":
        doc.say(f"Outreach changes retention by less than {_POINTS[-1]} in 100.", finding=True)
    else:
        doc.say("It is too early to say whether outreach keeps people.", finding=True)
        doc.say(_needed(people, found), finding=True)
    doc.tiles(*tiles)
    doc.say(
        "New people were put into two arms at random. In one, coaches were told of every alert. "
        "In the other, alerts about attendance were recorded but not shown. The arms are compared "
        "as assigned, whether or not anyone was called. So this measures what the alerts achieve, "
        "which is less than what a call does."
    )


def _needed(people: pd.DataFrame, found: Effect) -> str:
    # Until retention is known, half is assumed: it needs the most people.
    share = np.clip(found.outreach, 0.1, 0.9) if found.margin < math.inf else 0.5
    needs = []
    for points in _POINTS:
        total = people_to_tell(points / 100, share, people["percent"].mean() / 100)
        more = 10 * math.ceil((total - len(people)) / 10)
        if more > 0:
            needs.append(f"about {more:,} more people for a difference of {points} in 100")
    waiting = len(people) - found.people
    return f"To tell, it needs {', or '.join(needs) or 'only more time'}." + (
        f" Of those in the trial, {waiting:,} cannot be compared yet." * bool(waiting)
    )


def _outcomes(doc: Document, results: list[Result], windows: dict[str, int]) -> None:
    rows = [
        {
            "outcome": each.outcome.label,
            "people": each.effect.people,
            "with_outreach": each.shown(each.effect.outreach),
            "held_out": each.shown(each.effect.holdout),
            "difference": each.shown(each.effect.difference, "+"),
            "interval": each.range,
            "answer": each.verdict,
        }
        for each in results
    ]
    doc.show(pd.DataFrame(rows))
    spans = [f"{days} days{f' ({name})' * (len(windows) > 1)}" for name, days in windows.items()]
    doc.say(
        f"Retained means a weigh-in, visit or activity within {' or '.join(spans)} from day "
        f"{RETAINED_DAY} of their time in the trial, or in the last such days of a shorter "
        "program. Loss runs from when they joined the trial to their last weight by then, and is "
        "nothing without two weights. Back is among those who had an alert about attendance, "
        "from the first one. A person counts once that time has passed."
    )
    doc.say(
        "Each is a 95% interval that stays valid however often this report is read, so it is "
        f"wider than the usual kind. It needs {FEWEST_IN_AN_ARM} people in each arm. Arms are "
        "compared within each program and hold-out percentage, and then averaged. Retention is the "
        "question that the trial asks; the other two lines help to explain its answer."
    )


def _arms(doc: Document, people: pd.DataFrame, left_out: int) -> None:
    rows = [
        {
            "program": some["program"].iloc[0],
            "holdout_percent": some["percent"].iloc[0],
            "arm": "holdout" if some["held_out"].iloc[0] else "outreach",
            "people": len(some),
            "alerted": int(some["alerted"].sum()),
            "contacted": int((some["contacts"] > 0).sum()),
            "contacts": int(some["contacts"].sum()),
            "retained_percent": percent(some["retained"].dropna()),
            "no_final_weight_percent": percent(some["no_final_weight"].dropna()),
        }
        for _, some in people.groupby(["program", "percent", "held_out"])
    ]
    table = pd.DataFrame(rows)
    doc.keep("arms", table)
    doc.show(
        table.assign(arm=table["arm"].map({"outreach": "With outreach", "holdout": "Held out"})),
        {
            "holdout_percent": "Hold-out, %",
            "alerted": "Had an alert",
            "retained_percent": "Retained, %",
            "no_final_weight_percent": "No final weight, %",
        },
    )
    doc.say(
        "If few were contacted in the arm with outreach, or many in the other, the arms cannot "
        "differ by much. If one arm more often has no final weight, its loss is less sure."
        + f" Left out, as not active on the day of their assignment: {left_out:,}."
        * bool(left_out)
    )
