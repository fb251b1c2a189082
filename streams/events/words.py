"""The usual spellings of units and attendance."""

import re
from unicodedata import normalize

from streams.events.schema import Attendance, Unit

_UNITS: dict[Unit, str] = {
    "kg": "kg kgs kilo kilos kilogram kilograms kilogramme kilogrammes",
    "lb": "lb lbs pound pounds lbav #",
    "st": "st stone stones",
    "g": "g gram grams",
}
_ATTENDANCE: dict[Attendance, str] = {
    "scheduled": "scheduled booked confirmed upcoming",
    "attended": "attended completed complete arrived present checkedin checkedout fulfilled seen "
    "checkin checkout kept show showed late",
    "missed": "missed noshow noshowed ns dna didnotattend notattended absent abs fta "
    "failedtoattend",
    "cancelled": "cancelled canceled cancel rescheduled excused holiday apologies latecancel "
    "latecancellation cancelledbypatient cancelledbyclinic canceledbypatient canceledbyprovider",
}
UNITS = {word: unit for unit, words in _UNITS.items() for word in words.split()}
ATTENDANCE = {word: status for status, words in _ATTENDANCE.items() for word in words.split()}
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0", "✓", "✔", "☑"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0", "✗", "✘"), False),
}


def squeeze(text: str) -> str:
    """Drops case, spacing and punctuation: `No-Show` and `no show` are one word."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", text).casefold())
