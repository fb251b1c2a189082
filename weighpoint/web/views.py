"""A participant as the API gives them and the pages show them. Weights are in kilograms."""

from collections.abc import Sequence
from datetime import date
from itertools import chain, groupby
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from streams.database.settings import Configuration
from streams.events.identity import content_key, event_id
from streams.events.schema import Appointment, Attendance, Exited, Profile, Unit
from streams.events.times import stamp, to_date, to_day
from streams.models.card import DROPOUT_MODELS
from streams.monitor.actions import Action, ActionKind, Handling, Method, Result, last_contact
from streams.monitor.alerts import Alert, AlertKind, Facts, by_concern
from streams.monitor.attendance.activity import Status
from streams.monitor.cohort import Cohort
from streams.monitor.day import Day
from streams.monitor.participant import Participant, cohort_of
from streams.monitor.ragged import NEVER
from streams.monitor.rules import Rules, reason
from streams.monitor.weight.patterns import Pattern
from streams.monitor.weight.readings import readings_of

_SPARK_DAYS = 90
_CURVE_POINTS = 60

Point = tuple[date, float]


class AlertView(BaseModel):
    alert_id: str
    kind: AlertKind
    concern: str = Field(description="An action on one alert applies to all about its concern.")
    reason: str
    facts: Facts = Field(description="What the reason was worded from.")
    opened_on: date
    resolved_on: date | None
    handling: Handling
    snoozed_until: date | None


class ActionView(BaseModel):
    key: str = Field(description="Names a contact in `edit_contact` and `withdraw_contact`.")
    action: ActionKind
    on: date
    by: str
    alert_ids: list[str]
    until: date | None
    method: Method | None
    outcome: Result | None
    note: str


class ReadingView(BaseModel):
    key: str = Field(description="Names it in `correct`, `accept` and `reject`.")
    event_id: str
    time: str
    on: date
    weight: float
    unit: Unit
    kg: float
    source: str | None
    held_because: str | None
    to_confirm: bool
    reading: Any = Field(exclude=True)  # for wording it in another unit


class VisitView(BaseModel):
    key: str
    on: date
    status: Attendance


class ScoreView(BaseModel):
    model: str
    probability: float
    threshold: float
    starter: bool = Field(description="Trained on simulated people.")


class Row(BaseModel):
    participant_id: str
    name: str | None
    phone: str | None
    coach: str | None
    group: str | None
    status: Status
    as_of: date
    simulated: bool
    priority: float | None = Field(description="Higher is sooner; null is off the worklist.")
    dropout_risk: float | None
    starter: bool = Field(description="The risk is from a model trained on simulated people.")
    last_active: date | None
    first_kg: float | None
    last_kg: float | None
    to_confirm: int
    alerts: list[AlertView] = Field(description="Open, and neither closed nor snoozed.")
    hidden_alerts: list[AlertView] = Field(description="Open, but closed or snoozed by a coach.")
    last_contact: ActionView | None
    recent_trend: list[Point] = Field(exclude=True)


class Detail(Row):
    starts_on: date | None
    ends_on: date | None
    paused_until: date | None
    exit_reason: str | None
    exit_key: str | None
    profile: Profile
    weigh_ins: int
    held: int
    expected_gap_days: float
    trend_kg: float | None
    pattern: Pattern | None
    provisional: bool
    degree: int | None
    scores: list[ScoreView]
    early_pattern: dict[str, float] | None
    early_pattern_starter: bool
    readings: list[ReadingView]
    appointments: list[VisitView]
    trend: list[Point]
    curve: list[Point]
    resolved_alerts: list[AlertView]
    actions: list[ActionView]


def rows(participants: Sequence[Participant], config: Configuration) -> list[Row]:
    if not participants:
        return []
    cohort = cohort_of(participants, config.rules)
    return [
        _row(each, cohort.episode(i).profile, _trend(cohort, i, _SPARK_DAYS), config)
        for i, each in enumerate(participants)
    ]


def concerns(alerts: Sequence[AlertView]) -> list[list[AlertView]]:
    """Each is one item on the page."""
    return [list(item) for _, item in groupby(alerts, lambda alert: alert.concern)]


def detail(participant: Participant, config: Configuration) -> Detail:
    rules, models = config.rules, config.models
    cohort, cards = cohort_of([participant], rules), models.cards
    summary, (episode,), history = participant.summary, cohort.episodes, participant.history
    events = history.in_force()
    visits = [
        VisitView(key=content_key(each).hex(), on=to_date(day), status=each.status)
        for each in events
        if isinstance(each, Appointment)
        and (day := stamp(each.time).day(participant.zone_for(each.timezone))) >= episode.first_day
    ]
    exits = [content_key(each).hex() for each in events if isinstance(each, Exited)]
    return Detail(
        **dict(_row(participant, episode.profile, [], config)),
        starts_on=_date(episode.start),
        ends_on=_date(episode.end(rules)),
        paused_until=_date(episode.paused_until) if summary.status == "paused" else None,
        exit_reason=episode.exit_reason,
        exit_key=exits[-1] if summary.status == "exited" else None,
        profile=episode.profile,
        weigh_ins=summary.weigh_ins,
        held=summary.held,
        expected_gap_days=summary.expected_gap,
        trend_kg=summary.trend_kg,
        pattern=summary.pattern,
        provisional=summary.provisional,
        degree=summary.degree,
        scores=[
            ScoreView(
                model=name,
                probability=p,
                threshold=cards[name].threshold,
                starter=cards[name].starter,
            )
            for name, p in participant.scores.items()
            if name in DROPOUT_MODELS and name in cards
        ],
        early_pattern=models.early_patterns(Day(cohort.states, cohort.today, rules, over=False))[0],
        early_pattern_starter="early-pattern" in cards and cards["early-pattern"].starter,
        readings=[
            ReadingView(
                key=content_key(each.event).hex(),
                event_id=event_id(each.event),
                time=each.event.time,
                on=to_date(each.day),
                weight=each.event.weight,
                unit=each.event.unit,
                kg=each.event.kg,
                source=each.event.source,
                held_because=each.held_because(),
                to_confirm=each.to_confirm,
                reading=each,
            )
            for each in readings_of(cohort.readings, 0, history.entries)
        ],
        appointments=sorted(visits, key=lambda visit: visit.on),
        trend=_trend(cohort, 0, NEVER),
        curve=_curve(cohort) if summary.pattern else [],
        resolved_alerts=[
            _alert(participant, a, rules) for a in participant.alerts if a.resolved_on
        ],
        actions=list(map(_action, participant.actions)),
    )


def _row(
    participant: Participant, profile: Profile, recent_trend: list[Point], config: Configuration
) -> Row:
    summary, contact = participant.summary, last_contact(participant.actions)
    by_urgency = chain(*by_concern(participant.open_alerts).values())
    alerts = [_alert(participant, alert, config.rules) for alert in by_urgency]
    hidden = [alert for alert in alerts if alert.handling in ("snoozed", "closed")]
    return Row(
        participant_id=participant.id,
        name=summary.name,
        phone=str(phone) if (phone := profile.get("phone")) else None,
        coach=summary.coach,
        group=summary.group,
        status=summary.status,
        as_of=summary.as_of,
        simulated=participant.simulated,
        priority=participant.rank,
        dropout_risk=participant.scores.get("engagement"),
        starter=config.models.cards["engagement"].starter,
        last_active=summary.last_active,
        first_kg=summary.first_kg,
        last_kg=summary.last_kg,
        to_confirm=summary.to_confirm * participant.needs_confirming,
        alerts=[alert for alert in alerts if alert not in hidden],
        hidden_alerts=hidden,
        last_contact=_action(contact) if contact else None,
        recent_trend=recent_trend,
    )


def _alert(participant: Participant, alert: Alert, rules: Rules) -> AlertView:
    facts = participant.facts_today(alert, rules)
    return AlertView(
        alert_id=alert.id,
        kind=alert.kind,
        concern=alert.concern,
        reason=reason(alert.kind, facts),
        facts=facts,
        opened_on=alert.opened_on,
        resolved_on=alert.resolved_on,
        handling=participant.handling(alert),
        snoozed_until=participant.snoozed_until(alert),
    )


def _action(action: Action) -> ActionView:
    return ActionView(
        key=action.replaces or action.id,
        action=action.kind,
        on=action.on,
        by=action.by,
        alert_ids=list(action.alert_ids),
        until=action.until,
        method=action.method,
        outcome=action.outcome,
        note=action.note,
    )


def _trend(cohort: Cohort, person: int, days_back: int) -> list[Point]:
    days = cohort.weights.days
    own = slice(days.start[person], days.end[person])
    points = zip(days.day[own].tolist(), cohort.weights.trend[own].round(3).tolist(), strict=True)
    return [(to_date(day), kg) for day, kg in points if day >= cohort.today[person] - days_back]


def _curve(cohort: Cohort) -> list[Point]:
    span = int(cohort.fit.span[0])
    days = np.unique(np.linspace(0, span, _CURVE_POINTS).round())
    kg = cohort.fit.kg_at(2 * days[None] / span - 1)[0].round(3)
    return list(zip(map(to_date, days + cohort.fit.first_day[0]), kg.tolist(), strict=True))


def _date(day: int) -> date | None:
    return to_date(day) if day < min(NEVER, to_day(date.max)) else None
