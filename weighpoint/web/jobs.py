"""What `serve` does besides answering: deadlines, delivery and tidying."""

import time
from functools import partial

from streams.delivery.courier import Courier
from streams.delivery.personal import PersonalCourier
from streams.delivery.webhook import WebhookCourier
from streams.delivery.wording import Wording
from weighpoint.web import audit
from weighpoint.web.server import Job
from weighpoint.web.site import Site

_TIDY_SECONDS = 600


def jobs_for(site: Site) -> dict[str, Job]:
    jobs: dict[str, Job] = {"tidying": _Tidying(site)}
    if not site.settings.kafka:  # else the workers see to them
        jobs["deadlines"] = partial(_sweep, site)
    return jobs | {f"delivery to {each.name}": each.deliver for each in couriers(site)}


def couriers(site: Site) -> list[Courier]:
    settings, clock, zone = site.settings, site.engine.clock, site.engine.rules.timezone
    return [
        WebhookCourier(name, each, site.store, clock)
        if each.webhook
        else PersonalCourier(
            name,
            each,
            site.store,
            clock,
            Wording(site.url, settings.display_unit, each.details),
            zone,
        )
        for name, each in settings.notify.items()
    ]


def _sweep(site: Site) -> bool:
    return bool(site.engine.sweep().results)


class _Tidying:
    def __init__(self, site: Site) -> None:
        self._site, self._due = site, 0.0

    def __call__(self) -> None:
        if time.monotonic() >= self._due:
            self._site.uploads.forget_old()
            self._site.accounts.forget_expired()
            self._site.store.trim(audit.TABLE, self._site.settings.audit_keep)
            self._due = time.monotonic() + _TIDY_SECONDS
