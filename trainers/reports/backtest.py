"""What would the monitor have done for this program, and at what cost in coaches' time?"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from streams.events.times import to_day
from streams.models.card import DROPOUT_MODELS, Card
from streams.models.findings import PLAIN_DAYS
from streams.models.scorer import Models
from streams.monitor.alerts import KINDS
from streams.monitor.ragged import Bools
from trainers.options import Options
from trainers.reports.document import FEWEST, Document, TooFew, words
from trainers.reports.page import COLOURS, figure
from trainers.reports.rehearsal import Progress, Rehearsal, Result
from trainers.reports.source import Source

PLAIN = "plain rule"
_TABLES = ("alerts", "same-workload", "trade-off", "settings")
_LOAD, _EARLY = "per_100_a_week", "flagged_before_plain_rule_percent"
_FLAGGED, _RIGHT = "dropouts_flagged_percent", "followed_by_dropout_percent"
_FIXED = [kind for kind in KINDS if kind not in ("silent", "dropout_risk")]
_SILENCES = (180, 120, 90, 75, 60, 49, 42, 35, 28, 24, 21, *range(18, 2, -1))
_QUANTILES = 1 - np.geomspace(0.002, 0.9, 40)
_ROUND_THRESHOLDS = np.arange(0.05, 1, 0.025)


def backtest_report(
    source: Source, models: Models, options: Options, on_progress: Progress = lambda _: None
) -> Document:
    doc = Document("backtest", "Backtest", source, _TABLES)
    if not source.last_day:
        return doc
    doc.lead += (
        " The history was played day by day, and each day's alerts used only the events dated up "
        "to it. The data does not say when things were entered, so a correction counts from the "
        "day that it corrects, and a booking from the visit before it. Nobody acted on the "
        "alerts, so this shows whom they find, and not what a contact does. The yardstick is the "
        f"{PLAIN}: contact anyone who has been silent for {PLAIN_DAYS} days."
    )
    played = Rehearsal(source, models, options, on_progress)
    cards: dict[str, Card] = {n: c for n, c in models.cards.items() if n in DROPOUT_MODELS}
    alerting = [
        name
        for name in DROPOUT_MODELS
        if models.may_alert(name, source.rules, simulated=source.simulated)
    ]
    with doc.section("The models"):
        doc.say(
            "The engagement model judges people daily by their activity, intake by what is known "
            "at enrolment, and day14 by their first two weeks. The dropout risk alert is raised "
            "by those of them that may alert."
        )
        for card in cards.values():
            _provenance(doc, played, card, card.name in alerting)
    cards = {name: card for name, card in cards.items() if played.rows[name].notna().any()}
    with doc.section("Each rule and model, as it is set"):
        _as_set(doc, played, cards, source)
    curves = trade_offs(played, cards)
    budget = 100 * options.contacts_per_week / options.caseload
    adjustable = "engagement" in cards and "engagement" in alerting
    for title, write in {
        "At the same workload": partial(_same_workload, doc, played, curves, budget),
        "The trade-off": partial(_draw, doc, played, curves, cards, budget),
        "Settings that fit": partial(_settings, doc, played, curves, adjustable, options),
    }.items():
        with doc.section(title):
            if played.left.sum() < FEWEST or not played.weeks:
                raise TooFew(f"Fewer than {FEWEST} people dropped out, which is too few to judge.")
            write()
    return doc


def trade_offs(played: Rehearsal, models: Iterable[str]) -> pd.DataFrame:
    """Each adjustable alert's results, from its strictest setting to its busiest."""
    usual = played.rules.silent_days
    dials: dict[str, tuple[Callable[..., Bools], Iterable[float]]] = {
        PLAIN: (played.plain, _SILENCES),
        "silent": (played.silent, [*(days for days in _SILENCES if days > usual), usual]),
    }
    for name in models:
        scores = played.rows[name][played.active].quantile(_QUANTILES).dropna()
        thresholds = np.unique(np.append(scores, _ROUND_THRESHOLDS).round(3))[::-1]
        dials[name] = partial(played.model, name), thresholds.tolist()
    curves = []
    for name, (alerts, settings) in dials.items():
        rows = [(name, each, *played.judge(alerts(each))) for each in settings]
        curve = pd.DataFrame(rows, columns=["alert", "setting", *Result._fields])
        curve["setting"] = np.array(list(settings), object)  # days stay whole numbers
        # Lower still, alerts grow fewer again, but only because they never close.
        count = curve["alerts"]
        rising = count[~(count + FEWEST < 0.9 * count.cummax()).cummax()]
        curves.append(curve.loc[: rising[::-1].idxmax()])
    return pd.concat(curves, ignore_index=True)


def within(curves: pd.DataFrame, workload: float) -> pd.DataFrame:
    """For each alert, the loosest setting before its workload first exceeds this."""
    fits = curves.groupby("alert")[_LOAD].cummax() <= workload
    return curves[fits].groupby("alert").tail(1)


def _provenance(doc: Document, played: Rehearsal, card: Card, may_alert: bool) -> None:
    model = f"The {card.name} model"
    if played.rows[card.name].isna().all():
        doc.say(f"{model} scored nobody, since the data lacks most of its inputs.")
        return
    if card.starter:
        doc.say(f"{model} is a starter, trained on simulated people.")
    elif until := card.data.until:
        learned = f"{model} was trained on a history that ends on {until}."
        if earlier := sum(each.start <= to_day(until) for each in played.episodes):
            doc.say(
                f"{learned} {earlier:,} of these {len(played.episodes):,} had started by then. "
                "If it learned from these same people, its results here are too good. Test it on "
                "later or other participants.",
                finding=True,
            )
        else:
            doc.say(f"{learned} Everyone here started later, so this is a fair test.")
    else:
        doc.say(
            f"{model}'s card does not say when its data ends. If it learned from these people, "
            "its results here are too good.",
            finding=True,
        )
    if not may_alert:
        doc.say(
            "In service it does not alert until it has passed a check on the program's own "
            "outcomes. Its own rows below show it as if it did."
        )


def _as_set(doc: Document, played: Rehearsal, cards: dict[str, Card], source: Source) -> None:
    dropouts = int(played.left.sum())
    doc.say(
        f"Episodes in the program: {len(played.episodes):,}. Active participant-weeks: "
        f"{played.weeks:,.0f}. Dropouts: {dropouts:,}. A dropout lapsed and did not come back, "
        "or exited early without an excused reason.",
        finding=True,
    )
    if not len(source.cohort.weights.kg):
        doc.say("The data has no weights, so the rules about weight raise nothing.")
    alerts: dict[str, Bools] = {kind: played.opened(kind) for kind in KINDS}
    alerts["all of these, as contacts"] = played.together(*alerts.values())
    for name, card in cards.items():
        alerts[f"{name} over {card.threshold:g}"] = played.model(name, card.threshold)
    alerts[f"{PLAIN}: silent for {PLAIN_DAYS} days"] = played.plain(PLAIN_DAYS)
    table = pd.DataFrame([played.judge(each) for each in alerts.values()])
    table.insert(0, "alert", list(alerts))
    if dropouts < FEWEST:
        doc.table("alerts", table[["alert", "alerts", _LOAD]])
        raise TooFew(f"Fewer than {FEWEST} people dropped out, so only the workload is shown.")
    doc.table("alerts", table)
    doc.say(
        "An alert was followed by dropout if the person left, and was last seen no later than one "
        f"horizon ({played.rules.horizon_days} days, or two of their usual gaps) after it; ever "
        "followed allows any time. Alerts too recent to tell are left out of both. A dropout was "
        "flagged if such an alert opened by the day they lapsed. The days of warning are medians "
        "among the flagged, from the first such alert; below zero, the alert came afterwards. "
        "Contacts count a person once in a calendar week. The plain rule is timed on the last "
        "silence, so it too can be early, by firing on one just before."
    )
    chance = played.judge(played.active).followed_by_dropout_percent
    if not np.isnan(chance):
        doc.say(
            f"Contacting an active person on a random day would be followed by dropout "
            f"{chance:.1f}% of the time. The rules about weight, rapid loss above all, have other "
            "purposes than finding dropouts."
        )


def _same_workload(doc: Document, played: Rehearsal, curves: pd.DataFrame, budget: float) -> None:
    plain = played.judge(played.plain(PLAIN_DAYS)).per_100_a_week
    doc.say(
        "More alerts find more dropouts, so each is set here as loosely as a workload "
        "allows. A setting is days of silence, or a model's threshold. Any rule about silence "
        "flags nearly every dropout in the end; what tells them apart is how early, and how often "
        "they are wrong. The silent rule is tried only at its present setting and longer ones."
    )
    tables = []
    for whose, workload in ((f"The {PLAIN}'s", plain), ("Your", budget)):
        doc.say(f"{whose} workload, {workload:.1f} alerts per 100 participants a week:")
        tables.append(within(curves, workload).assign(workload=workload))
        if tables[-1].empty:
            doc.say("Nothing can be set that low.")
            continue
        doc.show(tables[-1].drop(columns=["workload", "alerts", "ever_followed_percent"]))
    for row in tables[0][tables[0]["alert"] == "engagement"].dropna().to_dict("records"):
        days = row["days_before_plain_rule"]
        median = f"{abs(days):g} day{'s' * (abs(days) != 1)}"
        doc.say(
            f"At the {PLAIN}'s workload, the engagement model flags {row[_FLAGGED]:.0f}% of "
            f"dropouts, a median of {median} {'after' if days < 0 else 'before'} the "
            f"{PLAIN}. It is the earlier for {row[_EARLY]:.0f}% of them.",
            finding=True,
        )
    doc.keep("same-workload", pd.concat(tables))


def _draw(
    doc: Document, played: Rehearsal, curves: pd.DataFrame, cards: dict[str, Card], budget: float
) -> None:
    doc.keep("trade-off", curves)
    shares = {
        _FLAGGED: "Dropouts flagged",
        _EARLY: "Flagged before the plain rule",
        _RIGHT: "Alerts followed by dropout",
    }
    drawing, grid = figure(3, size=(8.4, 3.6))
    fixed = {kind: played.judge(played.opened(kind))._asdict() for kind in _FIXED}
    loads = [2 * played.judge(played.plain(PLAIN_DAYS)).per_100_a_week, budget]
    busiest = 1.2 * max(loads + [result[_LOAD] for result in fixed.values()])
    for panel, (column, title) in zip(grid, shares.items(), strict=True):
        for name, curve in curves.groupby("alert", sort=False):
            style = ".--" if name == PLAIN else ".-"
            named = str(name) if panel is grid[0] else None
            panel.plot(curve[_LOAD], curve[column], style, markersize=4, label=named)
        for (kind, result), mark in zip(fixed.items(), cycle("x^sDv+o*<")):
            if result["alerts"]:
                named = words(kind) if panel is grid[0] else None
                panel.plot(result[_LOAD], result[column], f"k{mark}", mfc="none", label=named)
        panel.axvline(budget, color="#aaaaaa", zorder=0)
        panel.set(xlabel="Alerts per 100 a week", xlim=(0, busiest), ylim=(0, 102))
        panel.set_title(title, size=10)
        panel.yaxis.set_major_formatter(PercentFormatter())
    drawing.legend(frameon=False, loc="outside upper center", ncols=5)
    doc.figure(drawing, "What each workload buys. The grey line is yours.")

    for name, card in cards.items():
        curve = curves[curves["alert"] == name].astype({"setting": float})
        drawing, (load, found) = figure(2, size=(8.4, 3.4))
        load.plot(curve["setting"], curve[_LOAD], color=COLOURS[-1])
        load.set(ylabel="Alerts per 100 a week", ylim=(0, None))
        for (column, title), style in zip(shares.items(), ("-", "--", "-"), strict=True):
            found.plot(curve["setting"], curve[column], style, label=title)
        found.set_ylim(0, 102)
        found.yaxis.set_major_formatter(PercentFormatter())
        for panel in (load, found):
            panel.axvline(card.threshold, color="#aaaaaa", zorder=0)
            panel.set_xlabel(f"Threshold of {name}")
        drawing.legend(frameon=False, loc="outside upper center", ncols=3)
        doc.figure(drawing, f"The {name} model against its threshold. The grey line is today's.")


def _settings(
    doc: Document, played: Rehearsal, curves: pd.DataFrame, model_alerts: bool, options: Options
) -> None:
    def tried(alert: str) -> list[float]:
        return curves["setting"][curves["alert"] == alert].tolist()

    fixed = np.any([played.opened(kind) for kind in _FIXED], axis=0)
    risks: dict[float | None, Bools] = {None: played.opened("dropout_risk")}
    if model_alerts:
        thresholds = [1.0, *tried("engagement")]
        risks = {each: played.model("engagement", each, with_others=True) for each in thresholds}
    rows = []
    # A silent rule that waits beyond the horizon would speak only of those who have lapsed.
    longest = max(played.rows["horizon"].median() - 1, played.rules.silent_days)
    for days in (int(each) for each in tried("silent") if each <= longest):
        silent = fixed | played.silent(days)
        for threshold, risk in risks.items():
            rows.append((days, threshold, *played.judge(played.together(silent, risk))))
    table = pd.DataFrame(rows, columns=["silent_days", "engagement_threshold", *Result._fields])
    table = table.rename(columns={"alerts": "contacts"})
    table.insert(2, "contacts_a_week", table.pop(_LOAD) * options.caseload / 100)
    fitting = table[table["contacts_a_week"] <= options.contacts_per_week]
    asked = f"{options.contacts_per_week:,} contacts a week for {options.caseload:,} participants"
    if fitting.empty:
        raise TooFew(
            f"No setting of the silent rule or the engagement model fits {asked}. With the other "
            f"rules as they are, the least is {table['contacts_a_week'].min():.1f}."
        )
    order = [_EARLY, _FLAGGED, "contacts", "silent_days"]
    best = fitting.sort_values(order, ascending=[False, False, True, True]).head(1)
    days, threshold, contacts = (best[column].iloc[0] for column in best.columns[:3])
    advice = f"To fit {asked}, set silent_days = {days} under [rules] in weighpoint.toml"
    if threshold is not None:
        advice += f', and "threshold": {threshold:g} in the model card engagement.json'
    doc.say(f"{advice}. All alerts together then come to {contacts:.1f} a week.", finding=True)
    doc.table("settings", best.drop(columns="ever_followed_percent").dropna(axis=1))
    doc.say(
        "Of the settings that fit, these flag the most dropouts before the plain rule would. The "
        "other rules stay as they are. They were chosen on this history, so expect a little less "
        "of them on the next."
    )
