"""The parts of FHIR's resources that are read, and how their names are spelled."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from streams.events.times import stamp
from streams.events.words import squeeze

_BUNDLE_KEYS = ("resourceType", "entry", "resource", "fullUrl", "request", "method", "url")
_DEPTH = 10  # of what is read of a resource in a Bundle


class _Element(Struct, rename="camel"):
    pass


class _Meta(_Element):
    version_id: str | int = ""
    last_updated: str | None = None


class _Coding(_Element):
    code: str | None = None

    def is_among(self, codes: Collection[str]) -> bool:
        """No code ends in a full stop, so one that was typed after it is ignored."""
        return (self.code or "").rstrip(".") in codes


class _Concept(_Element):
    coding: list[_Coding] = []


class _Identifier(_Element):
    value: str | None = None


class Reference(_Element):
    reference: str = ""
    type: str | None = None
    identifier: _Identifier | None = None


class _Quantity(_Element):
    value: float | None = None
    code: str | None = None
    unit: str = ""
    comparator: str | None = None


class _Period(_Element):
    start: str | None = None


class _Resource(_Element):
    id: str | None = None
    meta: _Meta = msgspec.field(default_factory=_Meta)
    status: str | None = None

    def revision(self, otherwise: int) -> int:
        if version := re.fullmatch("([0-9]{1,18})([-.][0-9]+)?", str(self.meta.version_id)):
            return int(version[1])
        return stamp(self.meta.last_updated).ms if self.meta.last_updated else otherwise


class Coded(_Element):
    code: _Concept | None = None


class Observation(_Resource):
    subject: Reference | None = None
    encounter: Reference | None = None
    performer: list[Reference] = []
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: _Period = msgspec.field(default_factory=_Period)
    value_quantity: _Quantity | None = None
    data_absent_reason: _Concept | None = None


class _Attendee(_Element):
    actor: Reference | None = None
    status: str | None = None


class Appointment(_Resource):
    start: str | None = None
    participant: list[_Attendee] = []


class _Link(_Element):
    type: str = ""
    other: Reference | None = None


class Patient(_Resource):
    gender: str | None = None
    birth_date: str = ""
    deceased_date_time: str | None = None
    deceased_boolean: bool = False
    link: list[_Link] = []


_TYPES = {each.lower(): each for each in ("Bundle", "Observation", "Appointment", "Patient")}
_KEYS = {
    name.lower(): name
    for shape in (*_Element.__subclasses__(), *_Resource.__subclasses__())
    for name in (*shape.__struct_encode_fields__, *_BUNDLE_KEYS)
}


def tidy(value: Any, key: str = "", depth: int = _DEPTH) -> Any:
    """What is read of a resource, spelled as FHIR spells it.

    A padded or re-cased keyword would otherwise pass for something that is none of our business.
    """
    if isinstance(value, str):
        value = value.strip()
        if key in ("resourceType", "type"):
            return _TYPES.get(squeeze(value), value.lower())
        return value.lower() if key in ("status", "gender", "method") else value
    if isinstance(value, list) and depth:
        return [tidy(each, key, depth - 1) for each in value]
    if isinstance(value, dict) and depth:
        named = ((_KEYS.get(name.strip().lower()), each) for name, each in value.items())
        # What has no type is one of our own events, which a Bundle may hold.
        if key != "resource" or "resourceType" in value:
            return {name: tidy(each, name, depth - 1) for name, each in named if name}
    return value
