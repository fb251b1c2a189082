"""The usual spellings of units and attendance."""

import re

from streams.events.schema import Attendance, Unit

_UNITS: dict[Unit, str] = {
    "kg": "kg kgs kilo kilos kilogram kilograms",
    "lb": "lb lbs pound pounds",
    "st": "st stone stones",
    "g": "g gram grams",
}
_ATTENDANCE: dict[Attendance, str] = {
    "scheduled": "scheduled booked",
    "attended": "attended completed arrived present",
    "missed": "missed noshow dna didnotattend absent",
    "cancelled": "cancelled canceled",
}
UNITS = {word: unit for unit, words in _UNITS.items() for word in words.split()}
ATTENDANCE = {word: status for status, words in _ATTENDANCE.items() for word in words.split()}


def squeeze(text: str) -> str:
    """Drops case, spacing and punctuation: `No-Show` and `no show` are one word."""
    return re.sub(r"[\W_]+", "", text.casefold())
