"""A row for each person and a row for each alert, from which the program report counts."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from streams.events.times import to_date, to_day
from streams.monitor.alerts import Alert
from streams.monitor.attendance.status import STATUSES
from streams.monitor.history.entries import ATTENDED, MISSED
from streams.monitor.participant import Participant
from streams.monitor.ragged import NEVER, Ints
from trainers.datasets.episodes import SeenEpisode
from trainers.options import Options
from trainers.reports.source import Source

BACK_DAYS = 15
SPLITS = ("program", "cohort", "group", "coach")
_ALERT_COLUMNS = {
    "person": int,
    "kind": str,
    "contacted": bool,
    "reached": bool,
    "wait": float,
    "judged": bool,
    "back": bool,
}


def people_table(source: Source, options: Options) -> pd.DataFrame:
    """Those who have started. `person` is their place in their program's part of the source."""
    return pd.concat([_people(part, options) for part in source.parts], ignore_index=True)


def parts_of(source: Source, people: pd.DataFrame) -> Iterator[tuple[Source, pd.DataFrame]]:
    return ((part, people[people["program"] == part.rules.name]) for part in source.parts)


def _people(source: Source, options: Options) -> pd.DataFrame:
    cohort, today = source.cohort, source.last_day
    day, weights = cohort.day, cohort.weights
    endings, known_to = [], today - source.rules.entry_lag_days
    for i, episode in enumerate(cohort.episodes):
        status = STATUSES[day.status[i]]
        # Of someone on a pause, nothing is known after they were last seen.
        since = episode.exited_on if status == "exited" else day["last_active"][i]
        end, due, reason = day["end"][i], day["due"][i], episode.exit_reason
        seen = SeenEpisode(cohort.states.ids[i], episode.start, end, status, since, due, reason)
        endings.append(seen.ending(known_to, options))
    ended_on, left, completed = np.array(endings, np.int64).reshape(-1, 3).T
    lost = np.nan_to_num(100 * (1 - weights.last(weights.kg) / weights.first(weights.kg)))
    visits = [past.activity.visits for past in cohort.pasts]
    table = pd.DataFrame(
        {
            "person": np.arange(cohort.size),
            "id": cohort.states.ids,
            "program": source.rules.name,
            "goal": source.rules.goal_percent,
            "cohort": [_quarter(to_date(min(on, today))) for on in day["start"].tolist()],
            "group": [episode.group or "No group" for episode in cohort.episodes],
            "coach": [episode.coach or "No coach" for episode in cohort.episodes],
            "start": day["start"],
            "possible_days": np.minimum(day["end"], known_to) - day["start"],
            "days": np.maximum(ended_on - day["start"], 0),
            "left": left == 1,
            "stayed": (left == 0) & ((completed == 1) | ~day.has_status("exited")),
            "attended": [(each.status == ATTENDED).sum() for each in visits],
            "missed": [((v.status == MISSED) & (v.day <= today)).sum() for v in visits],
            "weighed": weights.days.count,
            "lost": lost,
        }
    )
    return table.iloc[np.flatnonzero(day["start"] <= today)]


def alerts_table(source: Source, people: pd.DataFrame) -> pd.DataFrame:
    """`back` counts from the first contact, or without one from the alert's opening."""
    tables = [_alerts(part, theirs) for part, theirs in parts_of(source, people)]
    return pd.concat(tables, ignore_index=True)


def _alerts(source: Source, people: pd.DataFrame) -> pd.DataFrame:
    cohort, rows = source.cohort, []
    active, known_to = cohort.active, source.last_day - source.rules.entry_lag_days
    for i in people["person"].tolist():
        participant, days = source.participants[i], active.day[active.start[i] : active.end[i]]
        for alert in participant.alerts:
            if to_day(alert.opened_on) >= cohort.episode(i).first_day:
                rows.append((i, alert.kind, *_response(participant, alert, days, known_to)))
    table = pd.DataFrame(rows, columns=list(_ALERT_COLUMNS)).astype(_ALERT_COLUMNS)
    return table.merge(people[["person", "id", "coach"]])


def _response(
    participant: Participant, alert: Alert, active: Ints, known_to: int
) -> tuple[bool, bool, float, bool, bool]:
    opened = to_day(alert.opened_on)
    resolved = to_day(alert.resolved_on) if alert.resolved_on else NEVER
    contacts = [
        each
        for each in participant.actions
        if each.kind == "contact"
        and (alert.id in each.alert_ids or opened < to_day(each.on) < resolved)
    ]
    reached = any(each.outcome in ("reached", "booked") for each in contacts)
    since = min((to_day(each.on) for each in contacts), default=opened)
    # The weigh-in that opened an alert is no return.
    back = (active >= max(since, opened + 1)) & (active <= since + BACK_DAYS)
    wait = since - opened if contacts else np.nan
    return bool(contacts), reached, wait, since + BACK_DAYS <= known_to, bool(back.any())


def _quarter(day: date) -> str:
    return f"{day.year} Q{(day.month + 2) // 3}"
