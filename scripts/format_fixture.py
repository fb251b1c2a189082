"""Saves a tiny simulated installation in this version's format, for later versions to open.

Run `python -m scripts.format_fixture` once for each new FORMAT. Never change a released one.
"""

import shutil
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path

import msgspec
import redis

from scripts.servers import Redis
from streams import snapshot
from streams.delivery.messages import to_queue
from streams.engine import Engine
from streams.events.times import midnight, to_day
from streams.format import FORMAT
from streams.models.scorer import no_models
from streams.monitor.actions import Action
from streams.monitor.participant import Participant
from streams.monitor.rules import Rules
from streams.store import erasure, open_store
from streams.store.contract import Store
from streams.store.people import everyone
from trainers.simulator import simulate
from weighpoint.web.accounts import Accounts

FORMATS = Path(__file__).parent.parent / "tests" / "store" / "formats"
TODAY = date(2025, 6, 2)
NOW = midnight(to_day(TODAY), "UTC") + 12 * 3600


def facts(store: Store) -> object:
    """What must come through, in terms that no format changes."""
    people = {
        each.id: {"events": each.history.events(), "alerts": each.alerts, "actions": each.actions}
        for each in everyone(store)
    }
    unsent = sorted(message.key for queue in store.queues() for message in store.waiting(queue))
    tokens = [token.label for token in Accounts(store).tokens.all().values()]
    erased = sorted(erasure.erased(store, ["erased"]))
    found = {"people": people, "unsent": unsent, "tokens": tokens, "erased": erased}
    return msgspec.json.decode(msgspec.json.encode(found))


def fill(store: Store) -> Engine:
    def answer(participant: Participant) -> None:
        ids, later = tuple(alert.id for alert in participant.open_alerts), date(2025, 6, 9)
        participant.actions += [
            Action("a", "contact", NOW, TODAY, "c1", ids, method="phone", outcome="no_answer"),
            Action("b", "snooze", NOW + 1, TODAY, "c1", ids, until=later),
        ]

    engine = Engine(store, Rules(), no_models, [to_queue("out", "weighpoint")], lambda: NOW)
    _, changes = engine.apply(simulate(4, 1, to_day(TODAY), intake_days=70))
    engine.update([changes[0].participant.id], answer)
    Accounts(store).create_token("ingest", None, "scales")
    erasure.erase(store, "erased", NOW)
    return engine


def save(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        server = Redis(Path(scratch))
        server.start()
        try:
            fill(open_store(server.url, "weighpoint"))
            client = redis.Redis.from_url(server.url)
            keys = {key.decode(): client.dump(key) for key in client.scan_iter()}
        finally:
            server.stop()
    with closing(open_store(str(folder / "store.sqlite"), "weighpoint")) as store:
        fill(store)
        snapshot.write(store, folder / snapshot.FILE, NOW)
        (folder / "facts.json").write_bytes(msgspec.json.encode(facts(store)))
    (folder / "redis.json").write_bytes(msgspec.json.encode(keys, order="sorted"))


if __name__ == "__main__":
    save(FORMATS / str(FORMAT))
