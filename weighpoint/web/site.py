"""The running parts that every request shares."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, Request

from streams.engine import Engine
from streams.health import Health
from streams.models.scorer import Models
from streams.store.contract import Store
from weighpoint.settings import Settings
from weighpoint.web.accounts import Accounts
from weighpoint.web.audit import Audit
from weighpoint.web.intake import Intake
from weighpoint.web.throttle import Throttle
from weighpoint.web.uploads import Uploads


@dataclass
class Site:
    settings: Settings
    engine: Engine
    models: Models
    intake: Intake
    url: str  # links are made from this, and never from a request's Host header
    health: Health = field(default_factory=Health)
    demo: bool = False
    uploads: Uploads = field(default_factory=Uploads)
    by_name: Throttle = field(default_factory=lambda: Throttle(free=5))
    by_address: Throttle = field(default_factory=lambda: Throttle(free=30))

    def __post_init__(self) -> None:
        self.accounts, self.audit = Accounts(self.store), Audit(self.store)

    @property
    def store(self) -> Store:
        return self.engine.store

    def now(self, zone: str | None = None) -> datetime:
        return datetime.fromtimestamp(
            self.engine.clock(), ZoneInfo(zone or self.engine.rules.timezone)
        )

    def today(self, zone: str | None = None) -> date:
        return self.now(zone).date()

    def warnings(self) -> list[str]:
        """Why a quiet worklist may not be good news."""
        _, behind = self.engine.watermark()
        waiting = ["The workers have not caught up with new events, so alerts are waiting."]
        return waiting * behind + [stop.notice for stop in self.engine.watch.stops]


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
