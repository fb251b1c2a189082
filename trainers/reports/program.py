"""Is the program working? Retention, attendance, weight loss, and what became of the alerts."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from streams.monitor.cohort import Cohort
from streams.monitor.ragged import changes
from trainers.options import Options
from trainers.reports.cells import EVERYONE, FEWEST, Measure, breakdown
from trainers.reports.document import HIDDEN, Document, TooFew, drawable, panels, percent, words
from trainers.reports.outcomes import BACK_DAYS, SPLITS, alerts_table, people_table
from trainers.reports.page import COLOURS, figure, label
from trainers.reports.source import Source
from trainers.reports.survival import kaplan_meier

MONTH_STARTS = {4: 91, 7: 182, 10: 274}
_TABLES = ("retention", "retention-curves", "attendance", "weeks", "weight-loss", "alerts")
_MOST_PANELS = 24
_WEEKS = 52


def program_report(source: Source, options: Options) -> Document:
    doc = Document("program", "Program report", source, _TABLES)
    people = people_table(source, options)
    splits = [split for split in SPLITS if people[split].nunique() > 1]
    doc.lead += (
        " Each person counts once, by their latest stay. A cohort is those who started in one "
        f"quarter. A figure is {HIDDEN} if it is about fewer than {FEWEST} people, or would give "
        "such a figure away by subtraction, and smaller groups share a line with others."
    )
    for title, write in {
        "Retention": partial(_retention, doc, people, splits),
        "Attendance": partial(_attendance, doc, people, splits, source.cohort),
        "Weight loss": partial(_weight_loss, doc, people, splits, source.rules.goal_percent),
        "Alerts and contacts": partial(_alerts, doc, people, source),
    }.items():
        with doc.section(title):
            if len(people) < FEWEST:
                raise TooFew(f"Fewer than {FEWEST} people have started, which is too few to show.")
            write()
    return doc


def retention_curve(people: pd.DataFrame, days: np.ndarray) -> pd.DataFrame:
    """Kaplan-Meier on these days, for as long as enough people are still followed."""
    followed, left = people["days"].to_numpy(), people["left"].to_numpy()
    still_in = len(followed) - np.searchsorted(np.sort(followed - left), days)
    steps = kaplan_meier(followed, left)
    on_day = steps.iloc[np.searchsorted(steps["day"], days, side="right") - 1]
    # The estimate also falls to 0 when the one person followed longest leaves.
    all_left = left.all() & (still_in == 0)
    shares = {f"{n}_percent": 100 * on_day[n].to_numpy() for n in ("retained", "low", "high")}
    curve: pd.DataFrame = pd.DataFrame({"day": days} | shares)[(still_in >= FEWEST) | all_left]
    return curve


def coarse_curve(people: pd.DataFrame, days: np.ndarray) -> pd.DataFrame:
    """Without the days on which a step down would be that of one to four people."""
    curve, shown, kept = retention_curve(people, days), 0, []
    left_on = np.sort(people["days"][people["left"]])
    for gone in np.searchsorted(left_on, curve["day"], side="right").tolist():
        kept.append(not 0 < gone - shown < FEWEST)
        shown = gone if kept[-1] else shown
    return curve.iloc[np.flatnonzero(kept)]


def _retention(doc: Document, people: pd.DataFrame, splits: list[str]) -> None:
    def retained(day: int, some: pd.DataFrame) -> float:
        return float(retention_curve(some, np.array([day]))["retained_percent"].max())

    doc.say(
        "The share still in the program at the start of months 4, 7 and 10 (days 91, 182 and "
        f"274), which is empty where fewer than {FEWEST} people have been in it that long. "
        "Someone has left if they stopped coming and have not come back, or exited early without "
        "an excused reason; it dates from the first contact that they missed. Those who finished, "
        "or are still in, count for as long as they were followed (Kaplan-Meier). Someone who has "
        "only just stopped still counts as in, so the newest cohort reads a little high."
    )
    months = {
        f"month_{month}_percent": Measure(
            partial(retained, day), [f"left and days <= {day}"], may_be_blank=True
        )
        for month, day in MONTH_STARTS.items()
    }
    doc.table("retention", breakdown(people, splits, {"people": Measure(len)} | months))

    weeks = np.arange(0, people["days"].max() + 1, 7)
    overall = coarse_curve(people, weeks)
    curves = [overall.assign(by="", name=EVERYONE)]
    _draw_curves(doc, {f"{EVERYONE} ({len(people):,})": overall}, None, "Retention")
    for split in splits:
        own = {str(name): coarse_curve(some, weeks) for name, some in people.groupby(split)}
        curves += [curve.assign(by=split, name=name) for name, curve in own.items()]
        largest = people[split].value_counts().index[:_MOST_PANELS]
        shown = {name: own[name] for name in sorted(largest)}
        which = f", the {_MOST_PANELS} largest" * (len(own) > _MOST_PANELS)
        _draw_curves(doc, shown, overall, f"Retention by {split}{which}, with everyone in grey")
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
        panel.plot(curve["day"], curve["retained_percent"], ".-", markersize=4, color=COLOURS[0])
        if not (fits := len(name) <= 22 and drawable(name)):
            key += f" Panel {number} is {name}."
        panel.set_title(label(name) if fits else f"Panel {number}", size=9)
        panel.set_ylim(0, 102)
        panel.yaxis.set_major_formatter(PercentFormatter())
    doc.figure(
        drawing,
        f"{caption}. The band is the 95% interval. A week has a point if nobody, or at least "
        f"{FEWEST} people, left since the last point, and {FEWEST} are still in. Others may have "
        f"left after a line stops.{key}",
    )


def _attendance(doc: Document, people: pd.DataFrame, splits: list[str], cohort: Cohort) -> None:
    def kept(some: pd.DataFrame) -> float:
        due = some["attended"].sum() + some["missed"].sum()
        return float(100 * some["attended"].sum() / due) if due else np.nan

    doc.say("Averages over everyone enrolled, leavers and newcomers included.")
    measures = {"people": Measure(len)}
    if people["attended"].any() or people["missed"].any():
        measures["visits_a_person"] = Measure(lambda x: x["attended"].mean(), ["attended > 0"])
    else:
        doc.say("The data has no appointments.")
    if people["missed"].any():
        measures["appointments_kept_percent"] = Measure(kept, ["attended > 0", "missed > 0"])
    elif people["attended"].any():
        doc.say("No missed appointment is recorded, so the share that were kept is not known.")
    if people["weighed"].any():
        measures["days_weighed_a_person"] = Measure(lambda x: x["weighed"].mean(), ["weighed > 0"])
    doc.table("attendance", breakdown(people, splits, measures))

    weeks = weekly_activity(cohort)
    if weeks.empty:
        raise TooFew("Too few people were seen in any one week to chart it.")
    doc.keep("weeks", weeks)
    drawing, (panel,) = figure(size=(7, 3.2))
    panel.bar(weeks["week"], weeks["seen_percent"])
    panel.set(xlabel="Week of their program", ylabel="Weighed in or attended", ylim=(0, 102))
    panel.yaxis.set_major_formatter(PercentFormatter())
    doc.figure(
        drawing,
        "Of all whose program runs through that week, leavers included, the share who were seen "
        f"in it. A week in which 1 to {FEWEST - 1} were seen, or were not, is left out.",
    )


def weekly_activity(cohort: Cohort) -> pd.DataFrame:
    activity, days = cohort.activity, cohort.activity.days
    known_to = np.minimum(activity.end, cohort.today - cohort.rules.entry_lag_days)
    whole_weeks = np.clip((known_to - activity.start + 1) // 7, 0, _WEEKS)
    week = (days.day - activity.start[days.owner]) // 7
    counts = (week >= 0) & (week < whole_weeks[days.owner]) & (changes(week) | changes(days.owner))
    seen = np.bincount(week[counts], minlength=_WEEKS)
    due = (whole_weeks[:, None] > np.arange(_WEEKS)).sum(0)
    table = pd.DataFrame({"week": np.arange(_WEEKS) + 1, "seen_percent": 100 * seen / due.clip(1)})
    small = np.isin([seen, due - seen], range(1, FEWEST)).any(0)
    return table.iloc[np.flatnonzero((due >= FEWEST) & ~small)]


def _weight_loss(doc: Document, people: pd.DataFrame, splits: list[str], goal: float) -> None:
    if (people["weighed"] > 1).sum() < FEWEST:
        raise TooFew(
            f"Fewer than {FEWEST} people were weighed twice, which is too few to show."
            if people["weighed"].any()
            else "The data has no weights."
        )
    doc.say(
        "Loss is from a person's first accepted weight to their last, in percent of the first. "
        "Anyone without two weights counts as having lost nothing. Those who stayed have finished "
        "or are still in the program, some only just begun. Their figures flatter the program "
        f"if people who lose little leave sooner. The goal is a loss of {goal:g}%."
    )
    stayers = ["stayed", "not stayed"]
    weighed = [f"{each} and weighed > 1" for each in stayers]
    reached = [f"{each} and {how}at_goal" for each in stayers for how in ("", "not ")]
    measures = {
        "enrolled": Measure(len),
        "mean_loss_percent": Measure(lambda x: x["lost"].mean(), ["weighed > 1"]),
        "at_goal_percent": Measure(lambda x: percent(x["at_goal"]), ["at_goal", "not at_goal"]),
        "stayed": Measure(lambda x: int(x["stayed"].sum()), stayers),
        "stayers_mean_loss_percent": Measure(
            lambda x: x["lost"][x["stayed"]].mean(), stayers + weighed
        ),
        "stayers_at_goal_percent": Measure(lambda x: percent(x["at_goal"][x["stayed"]]), reached),
    }
    doc.table("weight-loss", breakdown(people, splits, measures))


def _alerts(doc: Document, people: pd.DataFrame, source: Source) -> None:
    def share(of: str, among: str) -> Measure:
        cells = [f"{among} and {of}", f"{among} and not {of}"]
        return Measure(lambda x: percent(x.query(among)[of]), cells)

    if not source.lived:
        doc.say(
            "Files carry no contacts, so the share contacted and what followed are not known. "
            "These are the alerts that the monitor would have raised. For contacts, run this "
            "report on the store or on an export."
        )
    alerts = alerts_table(source, people)
    if alerts["person"].nunique() < FEWEST:
        raise TooFew(f"Fewer than {FEWEST} people have had an alert, which is too few to show.")
    alerts["kind"] = alerts["kind"].map(words)
    measures = {"alerts": Measure(len), "people": Measure(lambda x: x["person"].nunique())}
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
            "contacted_percent": share("contacted", "person >= 0"),
            "reached_percent": Measure(
                lambda x: percent(x["reached"]),
                ["reached", "contacted and not reached", "not contacted"],
            ),
            "median_days_to_contact": Measure(lambda x: x["wait"].dropna().median(), ["contacted"]),
            "back_after_contact_percent": share("back", "judged and contacted"),
            "back_without_contact_percent": share("back", "judged and not contacted"),
        }
    splits = ["kind", *["coach"] * (alerts["coach"].nunique() > 1)]
    doc.table("alerts", breakdown(alerts, splits, measures))
