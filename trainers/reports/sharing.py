"""The copy of a report that may leave the program.

One rule keeps small cells out of reach: every count is rounded first, and no count on show is the
sum of others. A total beside its parts would undo the rounding: if "about 10" is made of two
counts that are each under 5, both are 4. That is why there is no line for each group or coach.
Whoever adds a figure here adds it to the reader in tests/reports/test_sharing.py too.
"""

import math

import pandas as pd

from trainers.options import Options
from trainers.reports.choice import EVERYONE, Choice
from trainers.reports.document import FEWEST, Document, TooFew, words
from trainers.reports.headlines import DEFINITIONS, MONTH_STARTS, Share, losses, lost, retention
from trainers.reports.outcomes import people_table
from trainers.reports.page import Tile
from trainers.reports.program import TABLES as PROGRAM_TABLES
from trainers.reports.sample import select
from trainers.reports.source import Source
from trainers.reports.trajectories import PUBLISHED
from trainers.reports.trajectories import TABLES as TRAJECTORY_TABLES

FEWEST_FOR_A_MEAN = 20
_RULE = (
    f"To protect participants, every count is rounded to the nearest {FEWEST}, and a count under "
    f"{FEWEST} is hidden. Percentages are worked out from the rounded counts, so among few people "
    "they are rough. No participant, coach or group is named."
)


def rounded(count: int) -> int:
    """0 stands for every count that is too small to show."""
    return 0 if count < FEWEST else FEWEST * round(count / FEWEST)


def shared_program_report(source: Source, options: Options, choice: Choice = EVERYONE) -> Document:
    whom = choice.words(named=False)
    doc = Document("program", "Program report", source, PROGRAM_TABLES, whom, shared=True)
    people = choice.among(people_table(source, options))
    with doc.section("Headline figures"):
        if not (started := rounded(len(people))):
            raise TooFew(f"Fewer than {FEWEST} people have started, which is too few to show.")
        stayed = list(map(_rounded, retention(people)))
        weighed = rounded(int((people["weighed"] > 1).sum()))
        lighter = list(map(_rounded, losses(people))) if weighed else []
        mean = round(2 * people["lost"].mean()) / 2 if weighed >= FEWEST_FOR_A_MEAN else math.nan
        doc.tiles(Tile("Started", f"{started:,}", "people, rounded"), *map(_tile, stayed))
        if math.isnan(mean):
            average = "Hidden", f"needs about {FEWEST_FOR_A_MEAN} weighed twice"
        else:
            average = f"{mean:z.1f}%", "to the nearest half"
        if weighed:
            doc.tiles(Tile("Average loss", *average), *map(_tile, lighter))
        else:
            doc.say(f"Fewer than {FEWEST} people were weighed twice, so no loss is shown.")
        doc.say(DEFINITIONS)
        doc.say(_RULE)

        rows = [
            (each.figure, each.people if _shows(each) else None, each.of or None, _percent(each))
            for each in stayed + lighter
        ]
        columns = ["figure", "people", "of", "percent"]
        doc.keep("headlines", pd.DataFrame(rows, columns=columns, dtype=object))
        line = {"by": "", "name": "Everyone"}
        months = {
            f"month_{month}_percent": _percent(share)
            for month, share in zip(MONTH_STARTS, stayed, strict=True)
        }
        doc.keep("retention", pd.DataFrame([line | {"people": started} | months]))
        goal, *others = people["goal"].unique()  # a count by several goals would be a new one
        at_goal = None if others else _percent(_rounded(lost(people, goal)))
        loss = {"enrolled": started, "mean_loss_percent": mean, "at_goal_percent": at_goal}
        doc.keep("weight-loss", pd.DataFrame([line | loss]))
    return doc


def shared_trajectory_report(source: Source) -> Document:
    doc = Document("trajectories", "Weight trajectories", source, TRAJECTORY_TABLES, shared=True)
    with doc.section("Patterns"):
        sample, _ = select(source)
        groups = list(sample.people["group"]) if len(sample) else []
        counts = [rounded(groups.count(name)) for name in PUBLISHED]
        if not (shown := sum(counts)):  # the true total would give the hidden ones away
            raise TooFew(f"No group has {FEWEST} people, which is too few to show.")
        doc.say(
            "People who were weighed regularly for at least 11 weeks, in the four groups of Zhou "
            "et al. 2024, beside that paper's 667 people. The groups are told apart by "
            "Weighpoint's own criteria, so the shares are only roughly comparable. They are "
            "shares of the people on show, and are left out where those are all in one group."
        )
        rows = [
            (name, count or None, _percent(Share(name, count, shown)), paper)
            for (name, paper), count in zip(PUBLISHED.items(), counts, strict=True)
        ]
        columns = ["group", "people", "percent", "paper_percent"]
        table = pd.DataFrame(rows, columns=columns, dtype=object)
        doc.keep("groups", table)
        people = [count or f"under {FEWEST}" for count in counts]
        doc.show(table.assign(group=table["group"].map(words), people=people))
        doc.say(_RULE)
    return doc


def _rounded(share: Share) -> Share:
    return Share(share.figure, rounded(share.people), rounded(share.of))


def _shows(share: Share) -> bool:
    """Neither 0% nor 100% is shown: each would say something of every person."""
    return 0 < share.people < share.of


def _percent(share: Share) -> int | None:
    return round(share.percent) if _shows(share) else None


def _tile(share: Share) -> Tile:
    if _shows(share):
        return share.tile("about ")
    if not share.of:
        return Tile(share.figure, "Hidden", f"fewer than {FEWEST} to count")
    if share.people:
        return Tile(share.figure, "Most", f"all but a few of about {share.of:,}")
    return Tile(share.figure, "Hidden", f"fewer than {FEWEST} of about {share.of:,}")
