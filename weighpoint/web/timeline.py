"""A participant's alerts and what coaches did about them, as one story."""

from datetime import date
from typing import NamedTuple

from streams.delivery.wording import KINDS
from streams.events.schema import Unit
from streams.monitor.rules import reason
from weighpoint.web import words
from weighpoint.web.views import Detail


class Moment(NamedTuple):
    on: date
    kind: str
    title: str
    text: str = ""
    by: str = ""


def timeline(person: Detail, unit: Unit) -> list[Moment]:
    """Newest first. Within a day, an alert opens, is answered, and then resolves."""
    alerts = [*person.resolved_alerts, *person.hidden_alerts, *person.alerts]
    kinds = {alert.alert_id: KINDS[alert.kind] for alert in alerts}
    moments = [
        Moment(a.opened_on, "opened", KINDS[a.kind], reason(a.kind, a.facts, unit)) for a in alerts
    ]
    for action in person.actions:
        if action.method and action.outcome:
            title = f"{words.METHODS[action.method]}: {words.OUTCOMES[action.outcome].lower()}"
        else:
            about = ", ".join(kinds[id].lower() for id in action.alert_ids if id in kinds)
            until = f" until {words.day(action.until)}" if action.until else ""
            title = f"{words.ACTIONS[action.action]}{until}: {about}"
        moments.append(Moment(action.on, action.action, title, action.note, action.by))
    moments += [
        Moment(a.resolved_on, "resolved", f"{KINDS[a.kind]} resolved")
        for a in alerts
        if a.resolved_on
    ]
    return sorted(moments, key=lambda moment: moment.on)[::-1]
