"""The sorted lists that are kept of participants, and who belongs in which.

A rank that changes costs a write. Only the deadline and the two worklists have such a rank;
every other list is written when someone joins or leaves it.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Literal
from urllib.parse import quote

from streams.monitor.activity import Status
from streams.monitor.participant import SAFETY, Alert, AlertKind, Participant
from streams.monitor.worklist import needs_confirming, priority

DUE = "due"  # ranked by deadline, in seconds since 1970
WORKLIST = "worklist"  # most urgent first
ROSTER = "roster"  # those in the program, then those who have left it
GROUPS = "group"
# Those whose state was replaced by an empty one. Their new events are kept, and their alerts
# wait until `weighpoint doctor --repair` has brought their history back.
DAMAGED = "damaged"
UNASSIGNED = ""  # as a coach
IN_PROGRAM, LEFT = 0.0, 1.0
_NAME_WORDS = 4

Filter = AlertKind | Literal["to_confirm", "snoozed", "unacknowledged"]


def open_alerts(kind: AlertKind) -> str:
    """Ranked by the day of opening. Closed and snoozed alerts are among them."""
    return f"open:{kind}"


def having(kind: Filter) -> str:
    """Those whom the worklist shows for this reason. Ranked by minus the day: newest first."""
    return f"having:{kind}"


def named(word: str) -> str:
    return f"name:{word}"


@lru_cache(maxsize=16_384)
def of(name: str, coach: str | None) -> str:
    """One coach's share of a list, or for None the whole of it."""
    return name if coach is None else f"{name}/{quote(coach, safe='')}"


def group(coach: str, name: str) -> str:
    return of(of(GROUPS, coach), name)


def words(text: str) -> list[str]:
    """As a search compares them: without case or accents."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"\w+", text.casefold())


def relist(
    participant: Participant, deadline: float | None, damaged: bool
) -> tuple[dict[str, float], list[str]]:
    """Updates their listings. Returns the ranks that are new, and the lists that they leave."""
    before = participant.listings
    after = participant.listings = listings(participant, deadline)
    if damaged:
        after[DAMAGED] = 0.0
    listed = {}
    for name, rank in after.items():
        if before.pop(name, None) != rank:
            listed[name] = rank
    return listed, list(before)


def listings(participant: Participant, deadline: float | None) -> dict[str, float]:
    summary, alerts = participant.summary, participant.alerts and participant.open_alerts
    ranks = _belonging(summary.status, summary.coach, summary.group).copy() if summary else {}
    if deadline is not None:
        ranks[DUE] = deadline
    for alert in alerts:
        ranks[open_alerts(alert.kind)] = float(alert.opened_on.toordinal())
    if summary and (alerts or summary.to_confirm):
        for name, rank in _work(participant, alerts).items():
            ranks[name] = ranks[of(name, summary.coach or UNASSIGNED)] = rank
    if summary and summary.name:
        ranks |= _by_name(summary.name)
    return ranks


@lru_cache(maxsize=16_384)
def _belonging(status: Status, coach: str | None, in_group: str | None) -> dict[str, float]:
    coach, in_program = coach or UNASSIGNED, status in ("active", "lapsed", "paused")
    ranks = dict.fromkeys([ROSTER, of(ROSTER, coach)], IN_PROGRAM if in_program else LEFT)
    if in_group and in_program:
        ranks[group(coach, in_group)] = 0.0
    return ranks


@lru_cache(maxsize=65_536)
def _by_name(name: str) -> dict[str, float]:
    return dict.fromkeys(map(named, words(name)[:_NAME_WORDS]), 0.0)


def _work(participant: Participant, alerts: list[Alert]) -> dict[str, float]:
    ranks = {}
    if (urgency := priority(participant)) is not None:
        ranks[WORKLIST] = -urgency
    if needs_confirming(participant):
        ranks[having("to_confirm")] = 0.0
    for alert in alerts:
        handling, day = participant.handling(alert), -float(alert.opened_on.toordinal())
        if handling != "closed":
            ranks[having("snoozed" if handling == "snoozed" else alert.kind)] = day
        if handling == "new" and alert.kind == SAFETY:
            ranks[having("unacknowledged")] = day
    return ranks
