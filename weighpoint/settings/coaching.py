"""Settings of the page and of notifications."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from streams.delivery.destinations import Destination

DEFAULT_PORT = 8350
DestinationName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,60}$")]


class Coaching(BaseModel):
    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=0, le=65_535)
    public_url: str | None = Field(None, pattern=r"^https?://[^/\s?#@]+/?$")
    display_unit: Literal["kg", "lb"] = "kg"
    session_hours: float = Field(12.0, gt=0)
    max_body_mb: float = Field(10.0, gt=0)
    audit_keep: int = Field(1_000_000, ge=1)
    notify: dict[DestinationName, Destination] = {}
