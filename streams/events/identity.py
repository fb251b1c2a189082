"""Event ids: given by the sender, or derived from the content."""

import re
from hashlib import blake2b

import msgspec

from streams.events.schema import Activity, Appointment, Event, Measurement, WeighIn
from streams.events.times import stamp

_DERIVED = re.compile("[0-9a-f]{16}")
_HASH = blake2b(digest_size=8)  # a copy is twice as quick as setting one up
_encode = msgspec.json.Encoder(order="deterministic").encode


def content_key(event: Event) -> bytes:
    """Equal for events that say the same, however their time is spelled.

    Stored retractions name these keys, so this derivation is part of the storage format.
    """
    what: object
    if isinstance(event, WeighIn):
        what = (float(event.weight), event.unit)
    elif isinstance(event, Appointment):
        minutes = event.activity_minutes
        what = (event.status, None if minutes is None else float(minutes))
    elif isinstance(event, Activity):
        what = ("activity", event.kind)
    elif isinstance(event, Measurement):
        what = ("measurement", event.kind, float(event.value))
    else:
        what = msgspec.structs.replace(event, time="", event_id=None, revision=0, sheet=None)
    hashed = _HASH.copy()
    hashed.update(_encode((stamp(event.time), event.source, event.timezone, what)))
    return hashed.digest()


def id_key(event_id: str) -> bytes:
    """Eight bytes for any id. A derived id, sent back as given, has its content's key."""
    if _DERIVED.fullmatch(event_id):
        return bytes.fromhex(event_id)
    hashed = _HASH.copy()
    hashed.update(event_id.encode())
    return hashed.digest()


def event_key(event: Event) -> bytes:
    return id_key(event.event_id) if event.event_id else content_key(event)


def event_id(event: Event) -> str:
    return event.event_id or content_key(event).hex()
