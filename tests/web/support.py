"""A whole site in this process, with its clock in the test's hands."""

import re
from functools import cache

from argon2 import PasswordHasher, profiles
from fastapi.testclient import TestClient

from streams.engine.batch import Batch
from streams.engine.sweep import catch_up
from tests.support import at, daily, event, eventually, losing
from weighpoint.settings import Settings
from weighpoint.web.app import create_app
from weighpoint.web.intake import Intake
from weighpoint.web.site import Site

PASSWORD = "a long enough password"
URL = "http://testserver"


def address_of(process, seconds=60):
    def printed():
        assert process.poll() is None, process.log.read_text()
        return re.search(r"Weighpoint is at (\S+)\n", process.log.read_text())

    return eventually(printed, seconds)[1]


def text(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def csrf_in(html):
    return re.search(r'name="csrf_token" value="([^"]+)"', html)[1]


class Visitor(TestClient):
    """A browser without scripts."""

    def submit(self, url, files=None, **fields):
        token = csrf_in(self.get("/login").text)
        return self.post(url, data={"csrf_token": token, **fields}, files=files)


class Clinic:
    def __init__(self, place, day=40, **settings):
        self.now, self.place = at(day), place
        self.engine = place.open(lambda: self.now, **settings)
        self.site = Site(Settings(**settings), self.engine, Intake(self.engine), URL)
        self.accounts, self.db = self.site.accounts, self.engine.db
        self.accounts._hasher = PasswordHasher.from_parameters(profiles.CHEAPEST)
        self.app = cache(lambda: create_app(self.site))

    def add(self, *events):
        self.engine.apply(Batch(events))
        self.go_to()

    def go_to(self, day=None, hour=12):
        self.now = self.now if day is None else at(day, hour)
        catch_up(self.engine)

    def person(self, id="p1"):
        return next(iter(self.engine.people.whole([id])), None)

    def nobody(self):
        return Visitor(self.app(), follow_redirects=False)

    def user(self, role, coach=None, name=None):
        visitor, secret = self.nobody(), self.accounts.invite(role, coach)
        joined = visitor.submit(f"/join/{secret}", name=name or coach or role, password=PASSWORD)
        assert joined.status_code == 303
        return visitor

    def client(self, role, coach=None):
        client = self.nobody()
        client.headers["Authorization"] = f"Bearer {self.accounts.create_token(role, coach, '')}"
        return client


def quiet(who="p1", coach="c1", last_day=30, **enrolment):
    """Someone who lost weight well and then stopped; silent eight days after `last_day`."""
    return [event("enrolled", 0, who=who, coach=coach, **enrolment), *losing(last_day + 1, who=who)]


def too_fast(who="p1", coach="c1", last_day=40):
    weights = [120 - 0.3 * day for day in range(last_day + 1)]
    return [event("enrolled", 0, who=who, coach=coach), *daily(weights, who=who)]


def ids(response):
    return [each["participant_id"] for each in response.json()["participants"]]
