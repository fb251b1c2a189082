import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from streams.database import installation
from streams.errors import Unavailable
from tests.support import eventually, record
from tests.web.support import Clinic
from weighpoint.web.pooling import Pool


def test_those_who_wait_share_one_round_and_its_fault():
    rounds, go = [], Event()

    def work(asked):
        rounds.append(sorted(asked))
        go.wait()
        if len(rounds) == 2:
            raise Unavailable("away")
        return [-each for each in asked]

    def ask(number):
        return asyncio.run(pool(number))

    pool = Pool(work)
    with ThreadPoolExecutor(4) as threads:
        first = threads.submit(ask, 1)
        eventually(lambda: rounds)
        others = [threads.submit(ask, each) for each in (2, 3, 4)]
        eventually(lambda: len(pool._waiting) == 3)
        go.set()
    assert (first.result(), ask(5), rounds) == (-1, -5, [[1], [2, 3, 4], [5]])
    for each in others:
        with pytest.raises(Unavailable):
            each.result()


def test_many_senders_about_one_person_each_get_their_own_answer(place):
    clinic = Clinic(place)
    feed, before = clinic.client("ingest"), installation.read(clinic.db).commits

    def post(day):
        weight = record("weigh_in", day, weight=90, unit="kg", event_id=f"w{day}")
        clash = [weight | {"weight": 91}] * (day % 2)
        return feed.post("/api/events", json=[weight, *clash]).json()["conflicts"]

    with ThreadPoolExecutor(32) as threads:
        answers = list(threads.map(post, range(40)))
    assert answers == [[f"w{day}"] * (day % 2) for day in range(40)]
    assert len(clinic.person().history.events()) == 60
    assert installation.read(clinic.db).commits - before < 40
