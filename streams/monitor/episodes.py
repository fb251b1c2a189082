"""Works out someone's current episode from their notes, and keeps it in their state.

That is slow, so the header also says on which days the result holds.
"""

from functools import partial

import numpy as np

from streams.events.schema import Enrolled
from streams.monitor.attendance.status import among, status_on
from streams.monitor.header import Header
from streams.monitor.history.entries import ACTIVITY, ATTENDED, NOTE, SCHEDULED, code
from streams.monitor.history.episode import DAYS, Episode, current_episode
from streams.monitor.history.timeline import timeline
from streams.monitor.history.verdicts import records_of
from streams.monitor.past import read_past, sources_of
from streams.monitor.ragged import NEVER, NONE, Ints
from streams.monitor.settings import Settings
from streams.monitor.states import States


def keep_episodes(states: States, today: Ints, rules: Settings) -> dict[int, Episode]:
    """For those whose episode has run out. Returns the new ones."""
    headers = states.headers
    who = np.flatnonzero((today < headers["episode_from"]) | (today >= headers["episode_until"]))
    return {i: keep_episode(states, i, int(today[i]), rules) for i in who.tolist()}


def keep_episode(states: States, person: int, today: int, rules: Settings) -> Episode:
    records, milestones = records_of(states, [person]), timeline(states, person)
    first_day = int(records.day[(records.table["kind"] < NOTE) & ~records.void].min(initial=NEVER))
    dropped_out = partial(_dropped_out, states, person, rules)
    episode = current_episode(milestones, first_day, today, rules, dropped_out)

    header, details = states.headers[person], states.details_of(person)
    _put(header, episode, rules)
    enrolled = [d for d, n in milestones if isinstance(n, Enrolled) and not n.details_only]
    header["episode_from"] = max((d for d, _ in milestones if d <= today), default=NONE)
    header["episode_until"] = min((d for d, _ in milestones if d > today), default=NEVER)
    header["episode_rests_on"], header["digest_until"] = max([first_day, *enrolled]), 0
    details.coach, details.group = episode.coach, episode.group
    details.program, details.named_program = rules.name, episode.program
    details.name, details.exit_reason = episode.name, episode.exit_reason
    states.set_details(person, details)
    return episode


def _put(header: Header, episode: Episode, rules: Settings) -> None:
    for name, day in zip(DAYS, episode.days(rules), strict=True):
        header[name] = day
    header["group"], header["coach"] = code(episode.group), code(episode.coach)


def _dropped_out(states: States, person: int, rules: Settings, episode: Episode, day: int) -> bool:
    """Their status on the day of an enrolment, which decides whether it begins anew."""
    long_ago = day - rules.dropout_days
    if episode.start > long_ago:
        return False
    records = records_of(states, [person])
    kind, lately = records.table["kind"], (records.day >= long_ago) & (records.day < day)
    if (
        lately & ~records.void & ((kind < SCHEDULED) | (kind == ATTENDED) | (kind == ACTIVITY))
    ).any():
        return False
    then, alone = states.take(np.array([person])), np.array([0])
    _put(then.headers[0], episode, rules)
    sources = sources_of(then, alone, rules)
    sources.records.void[records.day >= day] = True
    read_past(sources, 0, then.headers[0], day, rules.numbers)
    return bool(among(("dropped_out",))[status_on(then.headers, alone + day, rules)][0])
