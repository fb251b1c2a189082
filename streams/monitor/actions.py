"""What coaches did about a participant: a log that only grows, kept inside their state."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

ActionKind = Literal["acknowledge", "snooze", "close", "reopen", "contact"]
Method = Literal["phone", "text", "email", "in_person"]
Result = Literal["reached", "booked", "left_message", "no_answer", "wrong_details"]
Handling = Literal["new", "acknowledged", "snoozed", "closed"]


class Action(Struct, omit_defaults=True, frozen=True):
    id: str  # a form that is sent twice has one id
    kind: ActionKind
    at: float
    on: date  # the participant's calendar day
    by: str
    alert_ids: tuple[str, ...] = ()
    until: date | None = None  # the day on which a snoozed alert is back
    method: Method | None = None
    outcome: Result | None = None
    note: str = ""


def handling(actions: Sequence[Action], alert_id: str, today: date) -> Handling:
    """Any action acknowledges an alert; the latest snooze, close or reopen says if it shows."""
    state: Handling = "new"
    for action in reversed(actions):
        if alert_id in action.alert_ids:
            state = "acknowledged"
            if action.kind == "close":
                return "closed"
            if action.kind == "snooze" and action.until and today < action.until:
                return "snoozed"
            if action.kind in ("snooze", "reopen"):
                break
    return state


def last_contact(actions: Sequence[Action]) -> Action | None:
    return next((action for action in reversed(actions) if action.kind == "contact"), None)
