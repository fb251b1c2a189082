"""A diabetes-prevention program against the CDC's requirements: the site, classes and people."""

from collections import defaultdict
from itertools import chain

import pandas as pd

from streams.events.times import in_words, to_date
from trainers.reports.choice import EVERYONE, Choice
from trainers.reports.document import Document, TooFew
from trainers.reports.headlines import Share
from trainers.reports.members import Member, earlier_episodes
from trainers.reports.page import Tile
from trainers.reports.progress import (
    NEAR_DAYS,
    NEAR_POINTS,
    NEAR_SESSIONS,
    Progress,
    months_after,
    progress_of,
)
from trainers.reports.source import Source
from trainers.reports.standards import Standards

_TABLES = ("site", "classes", "nearly-there", "people")
_LONGEST_MONTH = 31
_PERSON = {
    "who": "Who",
    "group": "Group",
    "sessions": "Sessions",
    "months": "Full months",
    "lost_percent": "Lost, %",
    "minutes_a_week": "Minutes a week",
    "short": "Still needs",
}


def cdc_report(source: Source, standards: Standards, choice: Choice = EVERYONE) -> Document:
    parts = [each for each in source.parts if each.rules.program == "group"] or source.parts
    earlier = defaultdict[str, list[Member]](list)  # by the program that each episode was in
    for member in chain.from_iterable(map(earlier_episodes, source.parts)):
        earlier[source.programs.of(member.episode.program or "").name].append(member)
    source = parts[0] if len(parts) == 1 else source
    doc = Document("cdc", "Progress toward the CDC's outcomes", source, _TABLES, choice.words())
    doc.lead += (
        " This is an estimate, from second-hand accounts of the CDC's 2024 standards. Its own "
        "evaluation decides."
    )
    with doc.section("Headline figures"):
        everyone = [
            each
            for part in parts
            for each in progress_of(part, standards, earlier[part.rules.name])
        ]
        if not everyone:
            raise TooFew("Nobody has attended a session.")
        if (people := choice.among(_people_table(everyone))).empty:
            raise TooFew("None of those chosen has attended a session.")
        _headlines(doc, people, standards)
    if not everyone or people.empty:
        return doc
    with doc.section("Each requirement"):
        _site(doc, people, standards)
    with doc.section("Classes"):
        _classes(doc, people)
    with doc.section("Nearly there"):
        _nearly_there(doc, people)
    with doc.section("Everyone"):
        doc.keep("people", _for_csv(people))
        shown = _for_page(people).drop(columns="short")
        doc.show(shown.assign(result=people["result"]), _PERSON)
    return doc


def _people_table(everyone: list[Progress]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "participant_id": each.member.id,
            "who": each.who,
            "group": each.member.episode.group or "No group",
            "coach": each.member.episode.coach or "No coach",
            "start": each.start,
            "first_session": to_date(each.start),
            "finished": each.finished,
            "sessions": len(each.sessions),
            "core_sessions": each.core_sessions,
            "months": each.months,
            "lost_percent": each.lost_percent,
            "sessions_with_minutes": len(each.minutes),
            "minutes_a_week": each.mean_minutes,
            "hba1c_fall": each.hba1c_fall,
            "blood_test": each.member.blood_test,
            "completer": each.completer,
            "reduced_risk": each.reduced_risk,
            "can_complete": each.can_complete,
            "nearly_there": each.nearly_there,
            "short": each.short,
            "result": each.result,
            "lost_shown": each.lost_shown,
            "age_days": each.today - each.start,
        }
        for each in everyone
    )
    namesakes = table.groupby("who")["participant_id"].transform("nunique") > 1
    table["who"] = table["who"].mask(namesakes, table["who"] + " (" + table["participant_id"] + ")")
    table["class_months"] = table.groupby(["group", "start"])["months"].transform("max")
    return table.sort_values(["start", "group", "who"], kind="stable")


def _for_page(people: pd.DataFrame) -> pd.DataFrame:
    return people[list(_PERSON)].assign(lost_percent=people["lost_shown"])


def _for_csv(people: pd.DataFrame) -> pd.DataFrame:
    return people.drop(columns=["who", "start", "age_days", "class_months", "result", "lost_shown"])


def _outcomes(people: pd.DataFrame) -> tuple[Share, Share]:
    completers = people[people["completer"]]
    return (
        Share("Completers", len(completers), len(people)),
        Share(
            "Completers with reduced risk", int(completers["reduced_risk"].sum()), len(completers)
        ),
    )


def _retained(people: pd.DataFrame, month: int) -> Share:
    """Among classes that have met since the month began, or have let all of it go by."""
    begins = people["start"].map(lambda start: months_after(start, month - 1) - start)
    due = (people["class_months"] >= month - 1) | (people["age_days"] >= begins + _LONGEST_MONTH)
    came = people["months"] >= month - 1
    return Share(f"Retained at month {month}", int(came.sum()), int(due.sum()))


def _headlines(doc: Document, people: pd.DataFrame, asked: Standards) -> None:
    finished = people[people["finished"]]
    counted, whose = (finished, "finished") if len(finished) else (people, "running")
    doc.tiles(
        Tile("People", f"{len(counted):,}", f"in {whose} classes"),
        *(each.tile() for each in _outcomes(counted)),
        Tile("Nearly there", f"{people['nearly_there'].sum():,}", "in running classes"),
    )
    doc.say(
        f"A completer came to {asked.completer_sessions} sessions in the first "
        f"{asked.core_months} months, and to one at least {asked.completer_months} full months "
        f"after their class first met. Reduced risk is a loss of {asked.loss_percent:g}%; or of "
        f"{asked.lesser_loss_percent:g}%, with either {asked.many_sessions} sessions, or "
        f"{asked.active_sessions} that record activity and an average of {asked.active_minutes} "
        f"minutes a week. So is a fall of {asked.hba1c_points:g} in HbA1c. Only a class's first "
        f"{asked.year_days} days count, and it is finished when they have passed."
    )


def _site(doc: Document, people: pd.DataFrame, asked: Standards) -> None:
    doc.say(
        "Everyone who attended a session is taken to be eligible. Someone is retained at a month "
        "if they came to a session in it or later, so a running class's figures can still rise."
    )
    kinds = {finished: people[people["finished"] == finished] for finished in (True, False)}
    tables = [_requirements(some, asked, finished) for finished, some in kinds.items() if len(some)]
    for table in tables:
        classes = f"{table['classes'].iloc[0].capitalize()} classes"
        shown = table[["requirement", "people", "of", "percent", "needed", "met"]]
        doc.show(shown, {"requirement": classes, "of": "Out of"})
    doc.keep("site", pd.concat(tables))
    if people["blood_test"].isna().any():
        doc.say(
            "How someone was eligible is read from the columns blood_test and "
            "gestational_diabetes of the roster, and is not known for all."
        )


def _requirements(people: pd.DataFrame, asked: Standards, finished: bool) -> pd.DataFrame:
    def verdict(met: bool) -> str:
        return "Yes" if met else "No" if finished else "Not yet"

    def row(share: Share, needed: float, unknown: int = 0) -> tuple[object, ...]:
        least = needed * share.of / 100
        met = verdict(share.people >= least > 0)
        if share.people < least <= share.people + unknown:
            met = "Not known"
        percent = share.percent if unknown < share.of else None
        return *share, percent, f"{needed:g}%", met

    completers, reduced = _outcomes(people)
    answers = people["blood_test"][people["completer"]]
    tested = Share(
        "Completers eligible by blood test or gestational diabetes",
        int(answers.eq(True).sum()),
        len(answers),
    )
    enough = verdict(len(people) >= asked.site_people)
    rows = [
        ("Eligible people", len(people), None, None, str(asked.site_people), enough),
        row(completers, asked.site_completers_percent),
        row(reduced, asked.site_reduced_risk_percent),
        row(tested, asked.site_blood_test_percent, int(answers.isna().sum())),
        row(_retained(people, 4), asked.month_4_percent),
        row(_retained(people, 7), asked.month_7_percent),
        row(_retained(people, 10), asked.month_10_percent),
    ]
    columns = ["requirement", "people", "of", "percent", "needed", "met"]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    table.insert(0, "classes", "finished" if finished else "running")
    return table


def _classes(doc: Document, people: pd.DataFrame) -> None:
    alone = people["group"] == "No group"
    rows = []
    for _, some in people.groupby([people["start"].mask(alone, 0), "group", "finished"]):
        completers, reduced = _outcomes(some)
        rows.append(
            {
                "group": some["group"].iloc[0],
                "first_session": some["first_session"].min(),
                "class": "Finished" if some["finished"].iloc[0] else "Running",
                "people": len(some),
                "completers": completers.people,
                "completers_percent": completers.percent,
                "reduced_risk": reduced.people,
                "reduced_risk_percent": reduced.percent,
            }
        )
    table = pd.DataFrame(rows)
    doc.keep("classes", table)
    doc.show(
        table.assign(first_session=table["first_session"].map(in_words)),
        {
            "completers_percent": "% of people",
            "reduced_risk": "With reduced risk",
            "reduced_risk_percent": "% of completers",
        },
    )


def _nearly_there(doc: Document, people: pd.DataFrame) -> None:
    doc.say(
        f"People who can still become completers, and need little. In the last {NEAR_DAYS} days "
        f"of the core phase, those who lack up to {NEAR_SESSIONS} of its sessions. From "
        f"{NEAR_DAYS} days before a class can have completers, those who lack only a late "
        f"session, up to {NEAR_POINTS}% of their weight, or up to {NEAR_SESSIONS} sessions."
    )
    near = people[people["nearly_there"]]
    doc.keep("nearly-there", _for_csv(near))
    if near.empty:
        doc.say("There is nobody at present.")
    else:
        doc.show(_for_page(near), _PERSON)
