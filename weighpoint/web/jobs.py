"""What `serve` does besides answering: midnight, delivery, the models' jobs and tidying."""

import time
from functools import partial

from streams.delivery.courier import Courier
from streams.delivery.personal import PersonalCourier
from streams.delivery.webhook import WebhookCourier
from streams.delivery.wording import Wording
from streams.engine.sweep import sweep
from streams.runtime.standings import standings
from weighpoint.model_jobs import Starter
from weighpoint.web.server import Job
from weighpoint.web.site import Site

_TIDY_SECONDS = 600


def jobs_for(site: Site) -> dict[str, Job]:
    jobs: dict[str, Job] = {"tidying": _Tidying(site)}
    jobs |= {name: Starter(site.settings, site.engine, name) for name in ("check", "training")}
    if not site.settings.kafka:  # else the workers see to them
        jobs["deadlines"] = partial(sweep, site.engine)
    return jobs | {f"delivery to {each.name}": _Delivery(site, each) for each in couriers(site)}


def couriers(site: Site) -> list[Courier]:
    def stopped_models() -> list[tuple[str, str]]:
        return [(each.card.name, each.program) for each in standings(site.people) if each.stopped]

    return [
        WebhookCourier(name, each, site.people)
        if each.webhook
        else PersonalCourier(
            name, each, site.people, Wording(site.url, site.unit, each.details), stopped_models
        )
        for name, each in site.settings.notify.items()
    ]


class _Delivery:
    """Mail follows the unit that a manager chooses, without a restart."""

    def __init__(self, site: Site, courier: Courier) -> None:
        self._site, self._courier, self._unit = site, courier, site.unit

    def __call__(self) -> bool:
        if self._unit != self._site.unit:
            self._unit, name = self._site.unit, self._courier.name
            self._courier = next(each for each in couriers(self._site) if each.name == name)
        return self._courier.deliver()


class _Tidying:
    def __init__(self, site: Site) -> None:
        self._site, self._due = site, 0.0

    def __call__(self) -> None:
        if time.monotonic() >= self._due:
            self._site.uploads.forget_old()
            self._site.accounts.forget_expired()
            self._site.audit.trim(self._site.settings.audit_keep)
            self._due = time.monotonic() + _TIDY_SECONDS
