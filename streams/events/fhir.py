"""FHIR R4 resources: body weights, appointments and patients."""

import re
from calendar import monthrange
from collections.abc import Mapping
from datetime import date
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from streams.events import fhir_shapes as shapes
from streams.events.parse import BadEvent, Parser
from streams.events.pending import Departure, Patient, Undated
from streams.events.schema import CLINIC, Enrolled, Event, Exited, Unit
from streams.events.times import stamp
from streams.events.words import UNITS, squeeze

_STATED_WEIGHT = "3142-7"
_BODY_WEIGHT = {"29463-7", "3141-9", _STATED_WEIGHT, "27113001"}  # LOINC, and last SNOMED
_UCUM: dict[str, Unit] = {"kg": "kg", "g": "g", "[lb_av]": "lb", "[stone_av]": "st"}
_ATTENDANCE = {
    "booked": "scheduled",
    "noshow": "missed",
    "cancelled": "cancelled",
    "arrived": "attended",
    "checked-in": "attended",
    "fulfilled": "attended",
}
_NOT_BOOKED = ("proposed", "pending", "waitlist")
# Where a sender keeps no versions, an appointment can only have moved forward.
_PROGRESS = ("scheduled", "missed", "cancelled", "attended")
_PATIENT = re.compile(r"(?:.*/)?Patient/([^/?]+)(?:/_history/[^/]+)?")
_BY_IDENTIFIER = re.compile(r"Patient\?identifier=(?:.*\|)?([^|&]+)")

# What a bundle's entries call each other (their `fullUrl`): a patient's id, or None for others.
Aliases = Mapping[str, str | None]
T = TypeVar("T")


def read_resource(
    resource: dict[str, Any], aliases: Aliases, parser: Parser
) -> list[Event | Undated]:
    """Empty for a resource that says nothing of weight or attendance. Raises BadEvent."""
    kind = resource["resourceType"]
    try:
        if kind == "Observation":
            return [*map(parser.record, _observation(resource, aliases, parser))]
        if kind == "Appointment":
            return [
                *map(
                    parser.record, _appointment(_as(shapes.Appointment, resource), aliases, parser)
                )
            ]
        if kind == "Patient":
            return _patient(_as(shapes.Patient, resource), parser)
    except (ValueError, msgspec.ValidationError) as error:
        raise BadEvent(f"{kind}: {str(error).replace('$.', '')[:300]}") from None
    return []


def _as(shape: type[T], resource: dict[str, Any]) -> T:
    return msgspec.convert(resource, shape, strict=False)


def _observation(
    resource: dict[str, Any], aliases: Aliases, parser: Parser
) -> list[dict[str, Any]]:
    concept = _as(shapes.Coded, resource).code
    if concept and not any(coding.is_among(_BODY_WEIGHT) for coding in concept.coding):
        return []
    seen = _as(shapes.Observation, resource)
    if not (who := _patient_id(seen.subject, aliases, is_subject=True)):
        raise BadEvent("subject does not name a Patient")
    name = seen.id and f"Observation/{seen.id}"
    time = seen.effective_date_time or seen.effective_instant or seen.effective_period.start
    if seen.status in ("entered-in-error", "cancelled"):
        return [_retraction(who, name, time or seen.meta.last_updated, parser)] if name else []
    if concept is None:
        raise BadEvent("code is missing")
    quantity = seen.value_quantity
    if quantity is None or quantity.value is None:
        if seen.data_absent_reason or seen.status == "registered":
            return []
        raise BadEvent("valueQuantity.value is missing")
    if quantity.comparator:
        raise BadEvent(f"the weight is only known to be {quantity.comparator} {quantity.value:g}")
    word = quantity.code or quantity.unit
    if not (unit := _UCUM.get(word.lower()) or UNITS.get(squeeze(word))):
        raise BadEvent(f"valueQuantity.code is {word or None!r}, not kg, g or [lb_av]")
    if not time:
        raise BadEvent("effectiveDateTime is missing")
    own_word = any(_patient_id(each, aliases) == who for each in seen.performer) or any(
        coding.is_among([_STATED_WEIGHT]) for coding in concept.coding
    )
    stage = {"preliminary": 0, "amended": 2, "corrected": 3}.get(seen.status or "", 1)
    return [
        {
            "type": "weigh_in",
            "participant_id": who,
            "time": time,
            "weight": quantity.value,
            "unit": unit,
            "event_id": name,
            "revision": seen.revision(stage) if name else 0,
            "source": CLINIC if seen.encounter and not own_word else None,
        }
    ]


def _appointment(
    visit: shapes.Appointment, aliases: Aliases, parser: Parser
) -> list[dict[str, Any]]:
    patients = {_patient_id(each.actor, aliases): each.status for each in visit.participant}
    replies = {who: reply for who, reply in patients.items() if who}
    # A later version may have lost its booking. A first one has had none.
    unbooked = visit.status in _NOT_BOOKED
    if unbooked and not (visit.id and replies and visit.revision(0) > 1):
        return []
    if not replies:
        raise BadEvent("no participant's actor is a Patient")
    name = visit.id and f"Appointment/{visit.id}"
    if visit.status == "entered-in-error" or (visit.status == "cancelled" and not visit.start):
        # A booking's start may lie ahead, where no retraction can be dated.
        past = visit.start and stamp(visit.start).day("UTC") <= parser.today
        time = visit.start if past else visit.meta.last_updated
        return [_retraction(who, name, time, parser) for who in replies if name]
    if unbooked:  # a retraction would void the next booking too
        visit.status = "cancelled"
        visit.start = visit.start or visit.meta.last_updated or parser.iso_today
    if visit.status not in _ATTENDANCE:
        raise BadEvent(f"status {visit.status!r} is unknown")
    if not visit.start:
        raise BadEvent("start is missing")
    status = _ATTENDANCE[visit.status]
    return [
        {
            "type": "appointment",
            "participant_id": who,
            "time": visit.start,
            "status": "cancelled" if reply == "declined" else status,
            "event_id": name,
            "revision": visit.revision(_PROGRESS.index(status)) if name else 0,
        }
        for who, reply in replies.items()
    ]


def _patient(patient: shapes.Patient, parser: Parser) -> list[Event | Undated]:
    if not patient.id:
        raise BadEvent("id is missing")
    who = {"participant_id": patient.id}
    time = patient.meta.last_updated or parser.iso_today
    profile = {"sex": patient.gender} if patient.gender in ("female", "male") else {}
    details = parser.record(
        who | {"type": "enrolled", "time": time, "profile": profile, "details_only": True}
    )
    assert isinstance(details, Enrolled)
    # A birth date may be only a year, or a year and month. The middle is never far off.
    known = patient.birth_date
    born = (
        date.fromisoformat(known + {4: "-07-01", 7: "-15"}.get(len(known), "")) if known else None
    )
    died, exit = patient.deceased_date_time or "", who | {"type": "exited", "reason": "died"}
    if len(died) > len("2026-09"):
        return [parser.record(exit | {"time": died})]
    heirs = [link.other for link in patient.link if link.type == "replaced-by"]
    if not (died or patient.deceased_boolean or heirs):
        return [Patient(details, born)]
    if not (died or patient.deceased_boolean):
        exit["reason"] = f"merged into {_patient_id(heirs[0], {}) or 'another record'}"
    first, last = _span(died) if died else ("2000-01-01", time)
    left = parser.record(exit | {"time": min(last, time, key=stamp)})
    assert isinstance(left, Exited)
    return [Departure(left, first)]


def _span(partial: str) -> tuple[str, str]:
    """The first and last day of a year, or of a month."""
    first = date.fromisoformat(f"{partial}-01-01"[:10])
    month = first.month if "-" in partial else 12
    return str(first), str(date(first.year, month, monthrange(first.year, month)[1]))


def _retraction(who: str, target: str, time: str | None, parser: Parser) -> dict[str, Any]:
    time = time or parser.iso_today
    return {"type": "retracted", "participant_id": who, "time": time, "target_id": target}


def _patient_id(
    to: shapes.Reference | None, aliases: Aliases, is_subject: bool = False
) -> str | None:
    if to is None:
        return None
    if to.reference in aliases:
        return aliases[to.reference]
    url = to.reference[:500]
    if match := _PATIENT.fullmatch(url) or _BY_IDENTIFIER.match(unquote(url)):
        return match[1]
    if to.type == "Patient" or (is_subject and to.type is None):
        if to.reference.startswith("urn:uuid:"):
            return to.reference.removeprefix("urn:uuid:")
        if to.identifier and not to.reference:
            return to.identifier.value
    return None
