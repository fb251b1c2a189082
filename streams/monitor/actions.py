"""What coaches did about a participant."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

ActionKind = Literal["acknowledge", "snooze", "close", "reopen", "contact"]
Method = Literal["phone", "text", "email", "in_person"]
Result = Literal["reached", "booked", "left_message", "no_answer", "wrong_details"]
Handling = Literal["new", "acknowledged", "snoozed", "closed"]


class Action(Struct, omit_defaults=True, frozen=True, tag_field="type", tag="action"):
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


def hidden_until(actions: Sequence[Action], alert_id: str) -> date:
    """The day on which an alert shows again, by its latest snooze, close or reopen."""
    for action in reversed(actions):
        if alert_id in action.alert_ids and action.kind in ("close", "snooze", "reopen"):
            return date.max if action.kind == "close" else action.until or date.min
    return date.min


def handling(actions: Sequence[Action], alert_id: str, today: date) -> Handling:
    """Any action acknowledges an alert. A hidden one stays open, so its cause raises no other."""
    if today < (until := hidden_until(actions, alert_id)):
        return "closed" if until == date.max else "snoozed"
    return "acknowledged" if any(alert_id in each.alert_ids for each in actions) else "new"


def last_contact(actions: Sequence[Action]) -> Action | None:
    return next((action for action in reversed(actions) if action.kind == "contact"), None)
