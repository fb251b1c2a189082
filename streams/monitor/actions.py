"""What coaches did about a participant."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from msgspec import Struct

from streams.monitor.alerts import Alert

ActionKind = Literal["acknowledge", "snooze", "close", "reopen", "contact", "withdraw"]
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
    weighed_on: date | None = None  # the day of the latest weight that the coach could see
    replaces: str | None = None  # the id of the contact that this edits or withdraws

    def answers(self, alert: Alert) -> bool:
        return alert.id in self.alert_ids or any(id in self.alert_ids for id in alert.follows)


def last_hiding(actions: Sequence[Action], alert: Alert) -> Action | None:
    """The snooze or close that stands, though a snooze may have run out."""
    for action in reversed(actions):
        if action.kind in ("close", "snooze", "reopen") and action.answers(alert):
            return None if action.kind == "reopen" else action
    return None


def shows_again_on(actions: Sequence[Action], alert: Alert) -> date:
    if (action := last_hiding(actions, alert)) is None:
        return date.min
    return date.max if action.kind == "close" else action.until or date.min


def handling(actions: Sequence[Action], alert: Alert, today: date) -> Handling:
    """Any action acknowledges an alert. A hidden one stays open, so its cause raises no other."""
    if today < (until := shows_again_on(actions, alert)):
        return "closed" if until == date.max else "snoozed"
    return "acknowledged" if any(each.answers(alert) for each in actions) else "new"


def in_force(actions: Sequence[Action]) -> list[Action]:
    """An edited contact keeps its place, and a withdrawn one is left out."""
    latest = {action.replaces or action.id: action for action in actions}
    return [action for action in latest.values() if action.kind != "withdraw"]


def last_contact(actions: Sequence[Action]) -> Action | None:
    return next((each for each in reversed(in_force(actions)) if each.kind == "contact"), None)
