"""The running parts that every request shares."""

import time
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Depends, Request

from streams.database import lists, surveys
from streams.database import settings as stored
from streams.database.settings import Configuration
from streams.engine.engine import Engine
from streams.engine.timing import watermark
from streams.errors import WeighpointError
from streams.events.schema import Unit
from streams.monitor.participant import Participant
from streams.monitor.programs import Programs
from streams.monitor.rules import Rules
from streams.runtime.health import Health
from streams.runtime.standings import notices
from weighpoint.settings import Settings
from weighpoint.web.accounts import Accounts
from weighpoint.web.audit import Audit
from weighpoint.web.intake import Intake
from weighpoint.web.pooling import Pool
from weighpoint.web.standing import GrowthChart
from weighpoint.web.throttle import Throttle
from weighpoint.web.uploads import Uploads

_MANY_COACHES = 50
_MENU_SECONDS = 60
_NAMED = 20
_KEPT_ROWS = 2000


@dataclass
class Site:
    settings: Settings
    engine: Engine
    intake: Intake
    url: str  # links are made from this, and never from a request's Host header
    health: Health = field(default_factory=Health)
    demo: bool = False
    growth: GrowthChart = field(default_factory=GrowthChart)
    uploads: Uploads = field(default_factory=Uploads)
    by_name: Throttle = field(default_factory=lambda: Throttle(free=5))
    by_address: Throttle = field(default_factory=lambda: Throttle(free=30))

    def __post_init__(self) -> None:
        self.people, self.db = self.engine.people, self.engine.db
        self.accounts, self.audit = Accounts(self.db), Audit(self.db, time.time)
        self.bearer = Pool(self.accounts.bearers)
        self._coaches: tuple[float, list[str]] = (0.0, [])
        self._rows: tuple[object, dict[object, Any]] = (None, {})
        self._stored: tuple[Configuration | None, dict[str, Any]] = (None, {})

    @property
    def config(self) -> Configuration:
        return self.people.config

    @property
    def name(self) -> str:
        return str(self._chosen("name") or "")

    @property
    def unit(self) -> Unit:
        """The server's own setting comes before a manager's choice."""
        if "display_unit" in self.settings.model_fields_set:
            return self.settings.display_unit
        return "lb" if self._chosen("unit") == "lb" else "kg"

    @property
    def programs(self) -> Programs:
        return self.config.programs

    def rules_of(self, person: Participant) -> Rules:
        return self.programs.of(person.program)

    def unit_of(self, program: str | None) -> Unit:
        return self.programs.of(program).unit or self.unit

    def program_names(self) -> list[str]:
        """The default comes first. A preset is among them only while it has people."""
        in_use = (self.programs.of(name).name for name in lists.programs(self.db))
        return list(dict.fromkeys([*self.programs.names, *in_use]))

    def program_named(self, typed: str) -> str:
        if not self.programs.knows(typed):
            raise WeighpointError(f"There is no program {typed!r}.")
        return self.programs.of(typed).name

    def unknown_programs(self) -> str | None:
        counted = surveys.stored(self.people.last_situation.installation).unknown_programs
        return self.programs.notice(
            {n: k for n, k in counted.items() if not self.programs.knows(n)}
        )

    def _chosen(self, name: str) -> object:
        """On the Settings page. Any change of settings makes a new configuration."""
        if self._stored[0] is not (config := self.config):
            self._stored = config, stored.read(self.db)
        return self._stored[1].get(f"page.{name}")

    def kept_rows(self) -> dict[object, Any]:
        """It starts afresh when it is full, and after any change of settings or an erasure."""
        seen, (made_under, rows) = self.people.last_situation.installation, self._rows
        if made_under != seen.version or len(rows) > _KEPT_ROWS:
            rows = {}
            self._rows = seen.version, rows
        return rows

    def coaches(self) -> list[str]:
        """For menus. A long list is kept a while, or every page would pay for its length."""
        read_at, coaches = self._coaches
        if len(coaches) < _MANY_COACHES or time.monotonic() > read_at + _MENU_SECONDS:
            self._coaches = time.monotonic(), lists.coaches(self.db)
        return self._coaches[1]

    def now(self, zone: str | None = None) -> datetime:
        return datetime.fromtimestamp(
            self.engine.clock(), ZoneInfo(zone or self.config.rules.timezone)
        )

    def today(self, zone: str | None = None) -> date:
        return self.now(zone).date()

    def warnings(self, coach: str | None = None) -> list[str]:
        """Why a quiet worklist may not be good news."""
        seen, failing = self.people.situation().installation, list(lists.failing(self.db, coach))
        _, behind = watermark(seen, self.engine.clock())
        waiting = "The workers have not caught up with new events, so alerts are waiting."
        flagged = (
            f"Weighpoint cannot work out alerts for {', '.join(failing[:_NAMED])}"
            f"{' and others' * (len(failing) > _NAMED)}. Nothing of theirs is lost."
        )
        stops = [
            stop.notice
            for stop in surveys.stored(seen).overdue
            if stop.scope != "group" or not coach or stop.name in lists.groups(self.db, coach)
        ]
        for_managers = [] if coach else [self.unknown_programs(), *notices(self.people)]
        said = [waiting * behind, flagged * bool(failing), *stops, *for_managers]
        return list(filter(None, said))


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]
