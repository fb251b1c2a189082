"""The running parts that every request shares."""

import time
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, Request

from streams.engine import Engine
from streams.health import Health
from streams.models.scorer import Models
from streams.store import people
from streams.store.contract import Store
from weighpoint.settings import Settings
from weighpoint.web.accounts import Accounts
from weighpoint.web.audit import Audit
from weighpoint.web.intake import Intake
from weighpoint.web.standing import GrowthChart
from weighpoint.web.throttle import Throttle
from weighpoint.web.uploads import Uploads

_MANY_COACHES = 50
_MENU_SECONDS = 60


@dataclass
class Site:
    settings: Settings
    engine: Engine
    models: Models
    intake: Intake
    url: str  # links are made from this, and never from a request's Host header
    health: Health = field(default_factory=Health)
    demo: bool = False
    growth: GrowthChart = field(default_factory=GrowthChart)
    uploads: Uploads = field(default_factory=Uploads)
    by_name: Throttle = field(default_factory=lambda: Throttle(free=5))
    by_address: Throttle = field(default_factory=lambda: Throttle(free=30))

    def __post_init__(self) -> None:
        self.accounts, self.audit = Accounts(self.store), Audit(self.store)
        self._coaches: tuple[float, list[str]] = (0.0, [])

    @property
    def store(self) -> Store:
        return self.engine.store

    def coaches(self) -> list[str]:
        """For menus. A long list is kept a while, or every page would pay for its length."""
        read_at, coaches = self._coaches
        if len(coaches) < _MANY_COACHES or time.monotonic() > read_at + _MENU_SECONDS:
            self._coaches = time.monotonic(), people.coaches(self.store)
        return self._coaches[1]

    def now(self, zone: str | None = None) -> datetime:
        return datetime.fromtimestamp(
            self.engine.clock(), ZoneInfo(zone or self.engine.rules.timezone)
        )

    def today(self, zone: str | None = None) -> date:
        return self.now(zone).date()

    def warnings(self, coach: str | None = None) -> list[str]:
        """Why a quiet worklist may not be good news."""
        _, behind = self.engine.watermark()
        waiting = ["The workers have not caught up with new events, so alerts are waiting."]
        return waiting * behind + [
            stop.notice
            for stop in self.engine.watch.stops
            if stop.scope != "group" or not coach or stop.name in people.groups(self.store, coach)
        ]


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
