"""One person, assessed afresh from all of their events. Only the alerts carry over."""

from dataclasses import dataclass
from datetime import timedelta

from tests.reference.plain import alerts, models
from tests.reference.plain.activity import Activity
from tests.reference.plain.history import current_stay, local, number, program_of
from tests.reference.plain.trajectory import trajectory
from tests.reference.plain.weights import day_weights, screen

SAFETY = ("rapid_loss", "low_weight")
ABSENCE = ("silent", "missed_appointments", "dropout_risk", "refill_overdue")
RELAPSE_DAYS = 7  # an onset this long after the opening is a new alert, not late data


@dataclass
class Alert:
    kind: str
    onset: int
    opened_on: int
    resolved_on: int | None = None


class Person:
    def __init__(self, programs):
        self.programs, self.zone = programs, programs[None].timezone
        self.events, self.alerts, self.simulated = [], [], False
        self.enrolled_at = None

    def add(self, event, now):
        if event not in self.events:
            self.events.append(event)
            if event["type"] == "enrolled":
                self.enrolled_at = now
        self.zone = event.get("timezone", self.zone)
        self.simulated |= event.get("source") == "simulated"

    def assess(self, now):
        self.today, _ = local(now.isoformat(), self.zone)
        named = program_of(self.events, self.zone, self.today)
        self.rules = rules = self.programs.get(named, self.programs[None])
        closed = set(map(number, rules.closures))
        self.stay = stay = current_stay(self.events, self.zone, rules, self.programs)
        self.accepted = screen(tuple(stay.readings), rules)
        self.weights = weights = day_weights(self.accepted, rules)
        self.activity = activity = Activity(stay, self.accepted, self.today, closed, rules)
        self.inputs, self.scores = {}, {}
        if activity.followed:
            self.inputs = models.engagement_inputs(stay, weights, activity, rules)
            self.scores = models.scores(self.inputs, stay, weights, activity, rules)
        # Their weights may be on the way.
        new = not activity.days and self.enrolled_at and now < self.enrolled_at + timedelta(2)
        new = new and activity.since < self.today
        for rule in alerts.RULES:
            self._decide(rule.__name__, rule, waits=new and rule.__name__ in ABSENCE)

    def standing(self, kind):
        return next((a for a in self.alerts if a.kind == kind and not a.resolved_on), None)

    def _decide(self, kind, rule, waits):
        standing, onset = self.standing(kind), None
        watched = self.activity.followed or (kind in SAFETY and self.activity.status == "paused")
        if watched and kind not in self.rules.off:
            onset = rule(self, self.rules, standing and standing.onset)
        if standing and (not onset or onset >= standing.opened_on + RELAPSE_DAYS):
            standing.resolved_on, standing = self.today, None
        if onset and not standing and not waits:
            self.alerts.append(Alert(kind, onset, self.today))

    def summary(self):
        readings, weights, accepted = self.stay.readings, self.weights, set(self.accepted)
        held = [each for each in readings if each not in accepted]
        return {
            "program": self.rules.name,
            "status": self.activity.status,
            "weigh_ins": len(self.accepted),
            "held": len(held),
            "to_confirm": sum(each.staff or each is readings[-1] for each in held),
            "first_kg": weights[0].kg if weights else None,
            "last_kg": weights[-1].kg if weights else None,
            "trend_kg": weights[-1].trend if weights else None,
            "last_active": max(self.activity.days, default=None),
            "expected_gap": self.activity.gap,
            **trajectory(weights, self.rules)._asdict(),
        }
