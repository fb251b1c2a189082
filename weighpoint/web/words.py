"""How the page says things."""

import json
import re
from collections.abc import Mapping
from datetime import date
from typing import Any, get_args

from streams.events.times import in_words
from streams.monitor.actions import ActionKind, Method, Result
from streams.monitor.attendance.status import Status
from streams.monitor.participant import Participant
from streams.monitor.settings import Program
from streams.monitor.weight.patterns import Pattern

PATTERNS: dict[Pattern, tuple[str, str]] = {
    "steady_loss": ("Steady loss", "Weight has been falling without a real pause."),
    "plateau_then_loss": ("Plateau, then loss", "Weight stalled for a while and is falling again."),
    "loss_then_plateau": ("Loss, then plateau", "Weight fell at first and has levelled off."),
    "loss_then_regain": ("Loss, then regain", "Weight fell at first and is now coming back."),
    "gain_then_loss": ("Gain, then loss", "Weight rose at first and has fallen since."),
    "steady_gain": ("Steady gain", "Weight has been rising, with no real fall."),
    "no_change": ("No change", "Weight has stayed close to where it began."),
}
PRESETS: dict[Program, str] = {
    "online": "Online: people weigh themselves at home",
    "group": "Group classes for a year, as in the National DPP",
    "clinic": "Clinic: staff weigh people at visits",
    "glp1": "Treatment with obesity drugs",
}
MODELS = {
    "engagement": ("Going quiet", "No weigh-in, visit or logged activity in the coming weeks"),
    "intake": ("Dropping out", "From the answers at enrolment"),
    "day14": ("Dropping out within a year", "From the first two weeks"),
}
STATUSES = {
    "": "Any status",
    "in_program": "In the program",
    **{name: name.replace("_", " ").capitalize() for name in reversed(get_args(Status))},
}
METHODS: dict[Method, str] = {
    "phone": "Phone",
    "text": "Text",
    "email": "Email",
    "in_person": "In person",
}
OUTCOMES: dict[Result, str] = {
    "reached": "Reached",
    "booked": "Visit booked",
    "left_message": "Left a message",
    "no_answer": "No answer",
    "wrong_details": "Wrong details",
}
ACTIONS: dict[ActionKind, str] = {
    "acknowledge": "Acknowledged",
    "snooze": "Snoozed",
    "close": "Closed",
    "reopen": "Reopened",
    "contact": "Contact",
}
DONE = {
    "acknowledge": "Acknowledged.",
    "snooze": "Snoozed.",
    "close": "Closed. It will not return for the same cause.",
    "reopen": "Back on the worklist.",
    "contact": "Contact logged.",
    "weigh": "Weight saved.",
    "correct": "Weight corrected.",
    "accept": "Reading accepted.",
    "reject": "Entry removed.",
    "attendance": "Attendance saved.",
    "pause": "Paused.",
    "resume": "Resumed.",
    "exit": "Exit recorded.",
    "reassign": "Reassigned.",
    "move": "Moved to the other program.",
    "edit": "Details saved.",
    "medication": "Medication saved.",
    "edit_contact": "Contact edited.",
    "withdraw_contact": "Contact withdrawn.",
}
VISIT_MARKS = {"attended": "▲", "missed": "✕", "cancelled": "◇", "scheduled": "△"}
PREVIEW = {"added": "New entries", "duplicate": "Already here", "corrected": "Corrections"}
QUESTIONS = {
    "unit": "Which unit are the weights in? Choose it below.",
    "date_order": "Does the day or the month come first in its dates? Choose below.",
    "participant": "Whose file is this? Give their id below.",
}
CLOSE_REASONS = (
    "Talked it through",
    "Referred to a clinician",
    "Expected for this person",
    "The data is wrong",
    "Cannot be reached",
)
STARTER_NOTICE = "The starter risk was learned from simulated people, so it is only a rough order."

_FIELDS = {
    "weight": "The weight",
    "on": "The date",
    "until": "The date",
    "since": "The date",
    "starts_on": "The start",
    "ends_on": "The end",
    "participant_id": "The id",
    "coach": "The coach",
    "group": "The group",
    "program": "The program",
    "name": "The name",
    "height_cm": "The height",
    "drug": "The drug",
    "dose_mg": "The dose",
    "days_supply": "The number of days",
    "note": "The note",
    "reason": "The reason",
    "q": "The search",
}
_FAULTS = {
    "missing": "is missing",
    "too_long": "is too long",
    "date": "is not a day of the calendar",
    "float": "is not a number",
    "int_": "is not a whole number",
    "_than": "is out of range",
}


def ago(when: date, today: date) -> str:
    days = (today - when).days
    if days < 0 or days > 99:
        return in_words(when)
    return ("today", "yesterday")[days] if days < 2 else f"{days} days ago"


def people(count: int) -> str:
    return f"{count:,} {'person' if count == 1 else 'people'}"


def name_and_id(person: Participant) -> str:
    """Two people may have one name."""
    return f"{person.details.name} ({person.id})" if person.details.name else person.id


def dose(given: Any) -> str:
    """Of a medication event, or its view."""
    amount = given.dose_mg and f"{given.dose_mg:g} mg"
    supply = given.days_supply and f"for {given.days_supply} days"
    return " ".join(part for part in (given.drug, amount, supply) if part)


def visit(given: Any) -> str:
    """Of an appointment, or its view."""
    minutes = given.activity_minutes
    active = "" if minutes is None else f", {minutes:g} active minutes"
    return f"{given.status}{' a make-up' * given.make_up}{active}"


def deed(did: str) -> str:
    """An entry of the access log. An import's files are stored as JSON."""
    verb, _, files = did.partition(" ")
    return f"imported {', '.join(json.loads(files))}" if verb == "imported" else did


def detail_name(column: str) -> str:
    """Any spelling of a detail that the page can edit."""
    return next((name for name in ("name", "height") if name in column.casefold()), column)


def plain_fault(error: Mapping[str, Any]) -> str:
    """One of Pydantic's errors, for someone who filled in a form."""
    named = [part for part in error["loc"] if part in _FIELDS]
    fault = next((text for kind, text in _FAULTS.items() if kind in error["type"]), "is not valid")
    return f"{_FIELDS[named[-1]]} {fault}." if named else f"Something that was sent {fault}."


def plain_reason(text: str) -> str:
    """Why an event was refused, without the names that its fields have in JSON."""
    return re.sub(r"\w+_\w+", lambda name: _FIELDS.get(name[0], name[0]).lower(), text)


def label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def percent(probability: float) -> str:
    """No model is ever certain."""
    if probability < 0.005:
        return "<1%"
    return ">99%" if probability >= 0.995 else f"{probability:.0%}"
