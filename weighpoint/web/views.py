"""Builds a participant's row and their details, for the API and the pages alike."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, groupby
from typing import TypeVar

import numpy as np

from streams.events.identity import content_key, event_id
from streams.events.schema import Appointment, BaseEvent, Exited, Medication, Profile
from streams.events.times import to_date, to_day
from streams.models.card import DROPOUT_MODELS
from streams.monitor.actions import Action, last_contact
from streams.monitor.alerts import Alert, by_concern
from streams.monitor.participant import Participant, by_program, cohort_of, states_of
from streams.monitor.ragged import NEVER, Floats, Ints
from streams.monitor.rules import Rules, reason
from streams.monitor.settings import Settings
from streams.monitor.weight.readings import Reading, readings_of
from streams.monitor.weight.trajectory import fit
from streams.monitor.weight.trend import Weights
from weighpoint.web.desk import Desk
from weighpoint.web.record import besides_weights, day_of
from weighpoint.web.shapes import (
    ActionView,
    AlertView,
    Detail,
    DoseView,
    Dot,
    Point,
    ReadingView,
    Row,
    ScoreView,
    VisitView,
)

_SPARK_DAYS = 90
_SPARK_POINTS = 20
_CURVE_POINTS = 60
_MOST_TO_CONFIRM = 20
READINGS_A_PAGE = 1000

E = TypeVar("E", bound=BaseEvent)


def rows(participants: Sequence[Participant], desk: Desk) -> list[Row]:
    """A row is kept until its person changes, since wording a safety alert reads their history."""
    site, headers = desk.site, states_of(participants).headers
    kept, keys = site.kept_rows(), {}
    for each, header in zip(participants, headers, strict=True):
        keys[each.id] = each.id, header.tobytes(), desk.shows_risk(each)
    new = [each for each in participants if keys[each.id] not in kept]
    for program, people in by_program(new).items():
        cohort = cohort_of(people, site.programs.of(program))
        for i, each in enumerate(people):
            spark = _spark(cohort.pasts[i].weights, each.day)
            kept[keys[each.id]] = _row(each, cohort.episode(i).profile, spark, desk)
    return [kept[keys[each.id]] for each in participants]


def concerns(alerts: Sequence[AlertView]) -> list[list[AlertView]]:
    """Each is one item on the page."""
    return [list(item) for _, item in groupby(alerts, lambda alert: alert.concern)]


def detail(
    participant: Participant, desk: Desk, page: int = 1, size: int = READINGS_A_PAGE
) -> Detail:
    rules, models = desk.site.rules_of(participant), desk.site.config.models
    cohort, cards = cohort_of([participant], rules), models.cards
    summary, (episode,), history = participant.summary, cohort.episodes, participant.history
    weights = cohort.pasts[0].weights
    events = besides_weights(history)
    readings = readings_of(cohort.pasts[0].readings, history.entries)
    end = max(len(readings) - (page - 1) * size, 0)

    def this_episode(kind: type[E]) -> Iterator[tuple[E, date]]:
        for each in events:
            if isinstance(each, kind) and (day := day_of(participant, each)) >= episode.first_day:
                yield each, to_date(day)

    visits = [
        VisitView(
            key=content_key(each).hex(),
            on=on,
            status=each.status,
            make_up=each.make_up,
            activity_minutes=each.activity_minutes,
        )
        for each, on in this_episode(Appointment)
    ]
    exits = [content_key(each).hex() for each in events if isinstance(each, Exited)]
    return Detail(
        **dict(_row(participant, episode.profile, [], desk)),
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
        early_pattern=models.early_patterns(cohort.day)[0],
        early_pattern_starter="early-pattern" in cards and cards["early-pattern"].starter,
        readings=list(map(_reading, readings[max(end - size, 0) : end])),
        next_page=page + 1 if end > size else None,
        reading_count=len(readings),
        doubtful=list(map(_reading, [r for r in readings if r.to_confirm][-_MOST_TO_CONFIRM:])),
        dots=_dots(readings),
        appointments=sorted(visits, key=lambda visit: visit.on),
        medication=[
            DoseView(
                key=content_key(each).hex(),
                on=on,
                status=each.status,
                drug=each.drug,
                dose_mg=each.dose_mg,
                days_supply=each.days_supply,
            )
            for each, on in this_episode(Medication)
        ],
        trend=_points(weights.day, weights.trend),
        curve=_curve(weights, rules) if summary.pattern else [],
        resolved_alerts=[
            _alert(participant, a, rules) for a in participant.alerts if a.resolved_on
        ],
        actions=list(map(_action, participant.actions)),
    )


def _row(participant: Participant, profile: Profile, recent_trend: list[Point], desk: Desk) -> Row:
    site, shows_risk = desk.site, desk.shows_risk(participant)
    summary, contact = participant.summary, last_contact(participant.actions)
    by_urgency = chain(*by_concern(participant.open_alerts).values())
    alerts = [_alert(participant, alert, site.rules_of(participant)) for alert in by_urgency]
    hidden = [alert for alert in alerts if alert.handling in ("snoozed", "closed")]
    return Row(
        participant_id=participant.id,
        name=summary.name,
        phone=str(phone) if (phone := profile.get("phone")) else None,
        coach=summary.coach,
        group=summary.group,
        program=participant.program,
        unit=site.unit_of(participant.program),
        status=summary.status,
        as_of=summary.as_of,
        simulated=participant.simulated,
        priority=participant.rank,
        dropout_risk=participant.scores.get("engagement") if shows_risk else None,
        starter=shows_risk and site.config.models.cards["engagement"].starter,
        scores=[
            ScoreView(
                model=name,
                version=card.version,
                probability=participant.scores[name],
                threshold=card.threshold,
                starter=card.starter,
            )
            for name, card in site.config.models.cards.items()
            if shows_risk and name in DROPOUT_MODELS and name in participant.scores
        ],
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


def _reading(reading: Reading) -> ReadingView:
    event = reading.event
    return ReadingView(
        key=content_key(event).hex(),
        event_id=event_id(event),
        time=event.time,
        on=to_date(reading.day),
        weight=event.weight,
        unit=event.unit,
        kg=event.kg,
        source=event.source,
        held_because=reading.held_because(),
        to_confirm=reading.to_confirm,
        reading=reading,
    )


def _dots(readings: Sequence[Reading]) -> list[Dot]:
    """Of a long history, each day's last accepted reading and its last held one."""
    if len(readings) > READINGS_A_PAGE:
        readings = list({(each.day, each.nearest_kg is None): each for each in readings}.values())
    return [Dot(to_date(each.day), each.event.kg, each.nearest_kg is not None) for each in readings]


def _spark(weights: Weights, today: int) -> list[Point]:
    """The trend is smooth, so a few of its points draw it."""
    first, end = int(weights.day.searchsorted(today - _SPARK_DAYS)), len(weights.day)
    count = min(end - first, _SPARK_POINTS)
    at = first + np.arange(count) * (end - first - 1) // max(count - 1, 1)
    return _points(weights.day[at], weights.trend[at])


def _curve(weights: Weights, rules: Settings) -> list[Point]:
    fitted = fit(weights, len(weights.day) - 1, rules.numbers)
    days = np.unique(np.linspace(0, fitted.span, _CURVE_POINTS).round()).astype(int)
    return _points(fitted.first_day + days, fitted.kg_on(days))


def _points(days: Ints, kg: Floats) -> list[Point]:
    return list(zip(map(to_date, days.tolist()), kg.round(3).tolist(), strict=True))


def _date(day: int) -> date | None:
    return to_date(day) if day < min(NEVER, to_day(date.max)) else None
