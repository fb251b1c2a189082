"""JSON Schema for events and alerts, generated from the types that read and write them."""

from typing import Any

import msgspec

from streams.delivery.messages import AlertEvent
from streams.events import profile
from streams.events.schema import Event

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def event_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Event)
    known = schema["$defs"]["Enrolled"]["properties"]["profile"]
    # A named property escapes `additionalProperties`, so each repeats the values allowed.
    values = known["additionalProperties"]
    known["properties"] = {name: values | about for name, about in profile.json_schema().items()}
    return {"$schema": _DIALECT, "title": "Weighpoint event", **schema}


def alert_schema() -> dict[str, Any]:
    return {"$schema": _DIALECT, "title": "Weighpoint alert", **msgspec.json.schema(AlertEvent)}
