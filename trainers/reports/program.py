"""Is the program working? Retention, attendance, weight loss, and what became of the alerts."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from streams.monitor.cohort import Cohort
from streams.monitor.ragged import Ints, changes
from streams.monitor.rules import RULES
from trainers.options import Options
from trainers.reports import headlines
from trainers.reports.choice import EVERYONE, Choice
from trainers.reports.document import Document, TooFew, drawable, panels, percent
from trainers.reports.headlines import MILESTONES, MONTH_STARTS
from trainers.reports.outcomes import BACK_DAYS, SPLITS, alerts_table, parts_of, people_table
from trainers.reports.page import COLOURS, Tile, figure, label
from trainers.reports.source import Source
from trainers.reports.survival import kaplan_meier

TABLES = (
    *("headlines", "retention", "retention-curves", "attendance", "weeks", "weight-loss"),
    "alerts",
)
_MOST_PANELS = 24
_WEEKS = 52
_SPLIT_WORDS = {
    "program": "Program: ",
    "cohort": "Started in ",
    "group": "Group: ",
    "coach": "Coach: ",
}
# For each column of a table: its heading on the page, and its value for some of the rows.
Measures = dict[str, tuple[str, Callable[[pd.DataFrame], float]]]


def program_report(source: Source, options: Options, choice: Choice = EVERYONE) -> Document:
    doc = Document("program", "Program report", source, TABLES, choice.words())
    people = choice.among(people_table(source, options))
    splits = [split for split in SPLITS if people[split].nunique() > 1]
    with doc.section("Headline figures"):
        if people.empty:
            raise TooFew("Nobody has started, so there is nothing to count.")
        _headlines(doc, people)
    if people.empty:
        return doc
    with doc.section("Weight loss"):
        _weight_loss(doc, people, splits)
    with doc.section("Retention"):
        _retention(doc, people, splits)
    with doc.section("Attendance"):
        _attendance(doc, people, splits, source)
    with doc.section("Alerts and contacts"):
        _alerts(doc, people, source)
    return doc


def _headlines(doc: Document, people: pd.DataFrame) -> None:
    shares = headlines.retention(people)
    started = Tile("Started", f"{len(people):,}", f"{people['left'].sum():,} left early")
    doc.tiles(started, *(each.tile() for each in shares))
    if people["weighed"].any():
        losses = headlines.losses(people)
        twice = f"{(people['weighed'] > 1).sum():,} weighed twice or more"
        average = Tile("Average loss", f"{people['lost'].mean():z.1f}%", twice)
        doc.tiles(average, *(each.tile() for each in losses))
        shares += losses
    doc.say(headlines.DEFINITIONS)
    doc.keep("headlines", pd.DataFrame(shares).assign(percent=[each.percent for each in shares]))


def _breakdown(
    doc: Document, name: str, rows: pd.DataFrame, splits: Sequence[str], measures: Measures
) -> None:
    """A table with a line for everyone, then one for each value of each split."""
    lines = [("", "Everyone", rows)]
    lines += [(split, str(value), some) for split in splits for value, some in rows.groupby(split)]
    values = {
        column: [value(some) for *_, some in lines] for column, (_, value) in measures.items()
    }
    table = pd.DataFrame([line[:2] for line in lines], columns=["by", "name"]).assign(**values)
    doc.keep(name, table)
    whom = [v if v == f"No {by}" else _SPLIT_WORDS.get(by, "") + v for by, v, _ in lines]
    headings = {column: heading for column, (heading, _) in measures.items()}
    doc.show(table.drop(columns="by").assign(name=whom), headings | {"name": "Who"})


def retention_curve(people: pd.DataFrame, days: np.ndarray) -> pd.DataFrame:
    """Kaplan-Meier on these days, for as long as anyone is still followed."""
    followed, left = people["days"].to_numpy(), people["left"].to_numpy()
    still_in = len(followed) - np.searchsorted(np.sort(followed - left), days)
    steps = kaplan_meier(followed, left)
    on_day = steps.iloc[np.searchsorted(steps["day"], days, side="right") - 1]
    # The estimate also falls to 0 when the one person followed longest leaves.
    all_left = left.all() & (still_in == 0)
    shares = {f"{n}_percent": 100 * on_day[n].to_numpy() for n in ("retained", "low", "high")}
    curve: pd.DataFrame = pd.DataFrame({"day": days} | shares)[(still_in > 0) | all_left]
    return curve


def _retention(doc: Document, people: pd.DataFrame, splits: list[str]) -> None:
    def retained(day: int, some: pd.DataFrame) -> float:
        return float(retention_curve(some, np.array([day]))["retained_percent"].max())

    doc.say(
        "The share still in the program at the start of months 4, 7 and 10 (days 91, 182 and "
        "274), which is empty where nobody has been in it that long. Someone has left if they "
        "stopped coming and have not come back, or exited early without an excused reason; it "
        "dates from the first contact that they missed. Everyone counts here for as long as they "
        "were followed (Kaplan-Meier), so these estimates can differ from the headline figures. "
        "Someone who has only just stopped still counts as in, so the newest read a little high."
    )
    months: Measures = {
        f"month_{month}_percent": (f"Still in at month {month}, %", partial(retained, day))
        for month, day in MONTH_STARTS.items()
    }
    _breakdown(doc, "retention", people, splits, {"people": ("People", len), **months})

    weeks = np.arange(0, people["days"].max() + 1, 7)
    overall = retention_curve(people, weeks)
    curves = [overall.assign(by="", name="Everyone")]
    _draw_curves(doc, {f"Everyone ({len(people):,})": overall}, None, "Retention")
    for split in splits:
        own = {str(name): retention_curve(some, weeks) for name, some in people.groupby(split)}
        curves += [curve.assign(by=split, name=name) for name, curve in own.items()]
        largest = people[split].value_counts().index[:_MOST_PANELS]
        shown = {name: own[name] for name in sorted(largest)}
        by = "quarter of starting" if split == "cohort" else split
        which = f", the {_MOST_PANELS} largest" * (len(own) > _MOST_PANELS)
        _draw_curves(doc, shown, overall, f"Retention by {by}{which}, with everyone in grey")
    doc.keep("retention-curves", pd.concat(curves)[["by", "name", *overall.columns]])


def _draw_curves(
    doc: Document, curves: dict[str, pd.DataFrame], behind: pd.DataFrame | None, caption: str
) -> None:
    drawing, grid = panels(len(curves), 4, "Days since starting", "Still in the program")
    key = ""
    for number, (panel, (name, curve)) in enumerate(zip(grid, curves.items(), strict=True), 1):
        if behind is not None:
            panel.plot(behind["day"], behind["retained_percent"], color="#aaaaaa")
        band = curve["day"], curve["low_percent"], curve["high_percent"]
        panel.fill_between(*band, alpha=0.18, color=COLOURS[0], linewidth=0)
        panel.plot(curve["day"], curve["retained_percent"], color=COLOURS[0])
        if not (fits := len(name) <= 22 and drawable(name)):
            key += f" Panel {number} is {name}."
        panel.set_title(label(name) if fits else f"Panel {number}", size=9)
        panel.set_ylim(0, 102)
        panel.yaxis.set_major_formatter(PercentFormatter())
    doc.figure(drawing, f"{caption}. The band is the 95% interval.{key}")


def _attendance(doc: Document, people: pd.DataFrame, splits: list[str], source: Source) -> None:
    def kept(some: pd.DataFrame) -> float:
        some = some[some["misses_known"]]
        due = some["attended"].sum() + some["missed"].sum()
        return float(100 * some["attended"].sum() / due) if due else np.nan

    doc.say("Averages over everyone who started, leavers and newcomers included.")
    measures: Measures = {"people": ("People", len)}
    if people["attended"].any() or people["missed"].any():
        measures["visits_a_person"] = "Visits a person", lambda x: x["attended"].mean()
    else:
        doc.say("The data has no appointments.")
    # Some groups record only who came, which must not read as every appointment kept.
    people = people.assign(
        misses_known=people.groupby(["program", "group"])["missed"].transform("any")
    )
    if people["missed"].any():
        measures["appointments_kept_percent"] = "Appointments kept, %", kept
        if people["attended"][~people["misses_known"]].any():
            doc.say("The share that were kept leaves out groups in which no miss is recorded.")
    elif people["attended"].any():
        doc.say("No missed appointment is recorded, so the share that were kept is not known.")
    if people["weighed"].any():
        measures["days_weighed_a_person"] = "Days weighed a person", lambda x: x["weighed"].mean()
    _breakdown(doc, "attendance", people, splits, measures)

    weeks = _weekly_activity(source, people)
    if weeks.empty:
        raise TooFew("Nobody has been in the program for a whole week yet.")
    doc.keep("weeks", weeks)
    drawing, (panel,) = figure(size=(7, 3.2))
    panel.bar(weeks["week"], weeks["seen_percent"])
    panel.set(xlabel="Week of their program", ylabel="Weighed in or attended", ylim=(0, 102))
    panel.yaxis.set_major_formatter(PercentFormatter())
    doc.figure(
        drawing,
        "Of all whose program runs through that week, leavers included, the share who were seen "
        "in it.",
    )


def _weekly_activity(source: Source, people: pd.DataFrame) -> pd.DataFrame:
    parts = parts_of(source, people)
    seen, due = np.sum([_weeks(p.cohort, rows["person"].to_numpy()) for p, rows in parts], axis=0)
    table = pd.DataFrame({"week": np.arange(_WEEKS) + 1, "seen_percent": 100 * seen / due.clip(1)})
    return table.iloc[np.flatnonzero(due)]


def _weeks(cohort: Cohort, who: Ints) -> tuple[Ints, Ints]:
    """For each week of their program, how many were seen, and how many could have been."""
    day, days = cohort.day, cohort.active
    known_to = np.minimum(day["end"], cohort.today - cohort.rules.entry_lag_days)
    whole_weeks = np.clip((known_to - day["start"] + 1) // 7, 0, _WEEKS)
    whole_weeks *= np.isin(np.arange(cohort.size), who)
    week = (days.day - day["start"][days.owner]) // 7
    counts = (week >= 0) & (week < whole_weeks[days.owner]) & (changes(week) | changes(days.owner))
    seen = np.bincount(week[counts], minlength=_WEEKS)
    return seen, (whole_weeks[:, None] > np.arange(_WEEKS)).sum(0)


def _weight_loss(doc: Document, people: pd.DataFrame, splits: list[str]) -> None:
    def reached(milestone: float, some: pd.DataFrame) -> float:
        return headlines.lost(some, milestone).percent

    if not people["weighed"].any():
        raise TooFew("The data has no weights.")
    goals = people.groupby("program")["goal"].first()
    each_goal = (f"{goal:g}%{f' in {name}' * (len(goals) > 1)}" for name, goal in goals.items())
    doc.say(
        f"The goal is a loss of {' and '.join(each_goal)}. "
        "Stayers have finished or are still in the program, "
        "some only just begun. Their figures flatter it if people who lose little leave sooner."
    )
    measures: Measures = {
        "enrolled": ("People", len),
        "mean_loss_percent": ("Average loss, %", lambda x: x["lost"].mean()),
        "at_goal_percent": ("Reached the goal, %", lambda x: headlines.at_goal(x).percent),
        **{
            f"lost_{each}_percent": (f"Lost {each}% or more, %", partial(reached, each))
            for each in MILESTONES[1:]
        },
        "stayed": ("Stayers", lambda x: int(x["stayed"].sum())),
        "stayers_mean_loss_percent": (
            "Stayers' average loss, %",
            lambda x: x["lost"][x["stayed"]].mean(),
        ),
        "stayers_at_goal_percent": (
            "Stayers at the goal, %",
            lambda x: headlines.at_goal(x[x["stayed"]]).percent,
        ),
    }
    _breakdown(doc, "weight-loss", people, splits, measures)


def _alerts(doc: Document, people: pd.DataFrame, source: Source) -> None:
    def back(contacted: bool, some: pd.DataFrame) -> float:
        return percent(some["back"][some["judged"] & (some["contacted"] == contacted)])

    if not source.lived:
        doc.say(
            "Files carry no contacts, so the share contacted and what followed are not known. "
            "These are the alerts that the monitor would have raised. For contacts, run this "
            "report on the store or on an export."
        )
    alerts = alerts_table(source, people)
    if alerts.empty:
        raise TooFew("Nobody has had an alert.")
    alerts["kind"] = alerts["kind"].map({kind: rule.label for kind, rule in RULES.items()})
    measures: Measures = {
        "alerts": ("Alerts", len),
        "people": ("People", lambda x: x["id"].nunique()),
    }
    if source.lived:
        doc.say(
            "An alert was contacted if a coach logged an attempt while it was open, and reached "
            "if an attempt got through. Back means a weigh-in or a visit within "
            f"{BACK_DAYS} days of the first contact, or of the alert where there was none, among "
            "those for whom that time has passed."
        )
        doc.say(
            "Contacted against not contacted is no causal comparison. Coaches choose whom to "
            "contact, and someone who comes back quickly leaves them no time to."
        )
        measures |= {
            "contacted_percent": ("Contacted, %", lambda x: percent(x["contacted"])),
            "reached_percent": ("Reached, %", lambda x: percent(x["reached"])),
            "median_days_to_contact": (
                "Median days to contact",
                lambda x: x["wait"].dropna().median(),
            ),
            "back_after_contact_percent": ("Back after contact, %", partial(back, True)),
            "back_without_contact_percent": ("Back without contact, %", partial(back, False)),
        }
    splits = ["kind", *["coach"] * (alerts["coach"].nunique() > 1)]
    _breakdown(doc, "alerts", alerts, splits, measures)
