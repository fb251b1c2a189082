"""Where notifications go. Only the operator's settings make one."""

import base64
import binascii
from datetime import time
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from streams.database.settings import Route
from streams.events.times import known_zone
from streams.monitor.alerts import AlertKind

_SECRET_BYTES = 24  # the least that Standard Webhooks allows
_OF_WEBHOOKS = {"webhook", "secret", "coaches", "kinds", "programs"}


class Destination(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    webhook: SecretStr | None = None  # for a program: each opening and resolution, signed
    secret: SecretStr | None = None
    apprise: SecretStr | None = None  # for a person: mail, chat or SMS

    coaches: tuple[str, ...] | None = None  # None is everyone; "" is the unassigned
    kinds: tuple[AlertKind, ...] | None = None
    programs: tuple[str, ...] | None = None

    alerts: bool = True
    details: bool = False
    timezone: str | None = None
    quiet_hours: tuple[time, time] | None = None
    digest_at: time | None = None
    escalate_after_hours: float | None = Field(None, ge=0, le=24 * 30)

    @property
    def route(self) -> Route:
        which = self.coaches, self.kinds, self.alerts, self.escalate_after_hours
        return Route(bool(self.webhook), *which, self.programs)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        return name and known_zone(name)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.webhook) == bool(self.apprise):
            raise ValueError("give either webhook or apprise")
        if any(at.tzinfo for at in (*(self.quiet_hours or ()), self.digest_at) if at):
            raise ValueError("give times without an offset, and the zone as timezone")
        if self.webhook:
            url = urlsplit(self.webhook.get_secret_value())
            if url.scheme not in ("http", "https") or not url.hostname:
                raise ValueError("webhook is an http:// or https:// URL")
            if len(_key(self.secret)) < _SECRET_BYTES:
                raise ValueError(
                    "a webhook needs a secret: whsec_ and the output of `openssl rand -base64 32`"
                )
            if personal := self.model_fields_set - _OF_WEBHOOKS:
                raise ValueError(f"{', '.join(sorted(personal))}: only for apprise destinations")
        return self


def _key(secret: SecretStr | None) -> bytes:
    try:
        text = secret.get_secret_value() if secret else ""
        return base64.b64decode(text.removeprefix("whsec_"), validate=True)
    except binascii.Error:
        return b""
