"""What a person's events come to: their current stay, its readings and its visits."""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

LONG_AGO, NEVER = -1, 10**6
KG = {"kg": 1, "lb": 0.45359237, "st": 6.35029318, "g": 0.001}
PRECEDENCE = ["scheduled", "missed", "cancelled", "attended"]


class Reading(NamedTuple):
    """Sorts by time, with date-only readings first and then the lower."""

    day: int
    clock: str
    kg: float
    confirmed: bool
    staff: bool


@dataclass
class Stay:
    start: int
    end: int
    profile: dict
    exited: bool = False
    paused_until: int = LONG_AGO
    resumed_on: int = LONG_AGO
    readings: list = field(default_factory=list)
    visits: dict = field(default_factory=dict)
    medication: list = field(default_factory=list)  # days and events
    measurements: dict = field(default_factory=dict)  # by kind: days and values


def number(day):
    return (day - date(1970, 1, 1)).days


@cache
def local(time, zone=None):
    """The person's day and wall clock. A date alone has no clock."""
    moment = datetime.fromisoformat(time)
    if moment.tzinfo:
        moment = moment.astimezone(ZoneInfo(zone))
    return number(moment.date()), str(moment.time()) if "T" in time else ""


def in_force(events):
    """Without the replaced and the retracted. Retracting a retraction brings its target back."""
    newest = {}
    for event in events:
        if "revision" in event:
            newest[event["event_id"]] = max(event["revision"], newest.get(event["event_id"], 0))
    events = [e for e in events if e.get("revision", 0) == newest.get(e.get("event_id"), 0)]
    retractions = [e for e in events if e["type"] == "retracted"]
    undone = {e["target_id"] for e in retractions}
    void = {e["target_id"] for e in retractions if e.get("event_id") not in undone}
    return [e for e in events if e.get("event_id") not in void]


def program_of(events, zone, today):
    """What their latest enrolment names, if any does."""
    named = [(local(e["time"], zone), e["program"]) for e in in_force(events) if "program" in e]
    return max((each for each in named if each[0][0] <= today), default=(None, None))[1]


def current_stay(events, zone, rules, programs):
    """`programs` has the rules of each by its name, and those of the default under None."""
    events = sorted(in_force(events), key=lambda event: local(event["time"], zone))
    confirmed = {e["target_id"] for e in events if e["type"] == "confirmed"}

    def begin(day, profile):
        length = program.length_days
        return Stay(day, day + length if length else NEVER, profile)

    program = programs[None]

    events = [e for e in events if "target_id" not in e]  # a correction starts nobody's clock
    stay, enrolled = begin(local(events[0]["time"], zone)[0] if events else NEVER, {}), False
    for event in events:
        day, clock = local(event["time"], zone)
        match event["type"]:
            case "weigh_in":
                kg, sure = event["weight"] * KG[event["unit"]], event.get("event_id") in confirmed
                staff = rules.staff_measured or event.get("source") == "clinic"
                stay.readings.append(Reading(day, clock, kg, sure, staff))
            case "appointment":
                known = stay.visits.get(day, "scheduled")
                stay.visits[day] = max(known, event["status"], key=PRECEDENCE.index)
            case "enrolled":
                was_in = program
                if "program" in event:
                    program = programs.get(event["program"], programs[None])
                fresh = begin(local(event.get("starts_on", event["time"]), zone)[0], stay.profile)
                if stay.exited or stay.end < day:
                    stay = fresh
                elif not enrolled:  # what came before it is kept, but the clocks start here
                    stay.start, stay.end = fresh.start, fresh.end
                elif program is not was_in:  # the new one's length counts from the move
                    stay.end = fresh.end
                if "ends_on" in event:
                    stay.end = local(event["ends_on"])[0]
                stay.profile, enrolled = stay.profile | event.get("profile", {}), True
            case "paused":
                until = local(event["until"])[0] if "until" in event else NEVER
                stay.paused_until = stay.resumed_on = until
            case "resumed" if day <= stay.paused_until:
                stay.paused_until, stay.resumed_on = day - 1, day
            case "medication":
                stay.medication.append((day, event))
            case "measurement":
                stay.measurements.setdefault(event["kind"], []).append((day, event["value"]))
            case "exited":
                stay.exited = True
    stay.readings.sort()
    return stay
