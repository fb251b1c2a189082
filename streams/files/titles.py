"""What the free text around a table says: titles, the names of sheets, and labels of rows."""

import re

from streams.events.schema import Unit
from streams.events.words import UNITS, squeeze

# What else programs write down for each person and meeting.
_MEASURES = (
    "lose loss losses lost gain change diff difference bmi waist fat bp steps minutes mins "
    "min pa activity exercise fee fees paid payment payments goal target"
).replace(" ", "|")
_MEASURE = re.compile(rf"\b(?:{_MEASURES})\b|%", re.IGNORECASE)
_ONLY_MEASURE = re.compile(
    rf"(?:weekly|total|weight|body|physical|active)*(?:{_MEASURES}){{1,3}}(?:by|on|to)?"
)
_STATED_UNIT = re.compile(
    r"(?:\b(?:weigh[\w -]*|wt|all|values|measure\w*|recorded) in |^in |\bunits?:? |\()"
    r"(kgs?|kilograms|lbs?|pounds|stones?)\b"
)
_SUMMARY = re.compile(
    r"(?:.*\b)?(?:(?:sub|grand)?totals?|averages?|avg)\b.*|sum|mean|count|attendance"
    r"|(?:number|no\.?|#) (?:present|attending|attended|absent|weighed)",
    re.IGNORECASE,
)
_SECTION = re.compile(r"\b(class|group|cohort|(mon|tues|wednes|thurs|fri|satur|sun)days?)\b")


def stated_unit(title: str) -> Unit | None:
    """Of `Weights in kg` and `Monday group (lb)`, but not of `Fees in pounds` or `Goal (lb)`."""
    text = re.sub(r"weight[ -]loss", "", title[:200].lower())  # a kind of group, not a measure
    match = _STATED_UNIT.search(text)
    if not match or (names_other_measure(text) and "weigh" not in match[0]):
        return None
    return UNITS[match[1]]


def names_other_measure(heading: str) -> bool:
    return bool(_MEASURE.search(heading))


def is_other_measure(title: str) -> bool:
    return bool(_ONLY_MEASURE.fullmatch(squeeze(title)))


def is_summary(label: str) -> bool:
    return bool(_SUMMARY.fullmatch(label[:200].strip(" :")))


def is_section(label: str) -> bool:
    return bool(_SECTION.search(label.lower()))
