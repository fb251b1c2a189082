"""A small program on real servers, and the undisturbed run that it must end up equal to."""

import json
import re
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from urllib.error import HTTPError
from urllib.request import urlopen
from zoneinfo import ZoneInfo

import msgspec
from kafka import KafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from streams.database import offsets
from streams.engine.batch import Batch
from streams.engine.sweep import catch_up
from streams.errors import Unavailable
from streams.events.schema import Event
from streams.kafka.cluster import Cluster
from streams.kafka.reader import Reader
from tests.support import Place, eventually

# Where it is about noon, so that no test runs across a midnight.
ZONE = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
TODAY = datetime.now(ZoneInfo(ZONE)).date()


def happened(type, ago, who, **fields):
    return {"type": type, "participant_id": who, "time": str(TODAY - timedelta(ago)), **fields}


def weighed(ago, kg, who):
    return happened("weigh_in", ago, who, weight=round(kg, 3), unit="kg")


def intake(name, sets=1):
    """Four people a set: one is well, and each of the others has one alert."""
    events = []
    for n in range(sets):
        fine, quiet, rapid, absent = (
            f"{name}-{kind}-{n}" for kind in ("fine", "quiet", "rapid", "absent")
        )
        events += [
            *(weighed(ago, 90 + n + ago / 10, fine) for ago in range(40, -1, -1)),
            *(weighed(ago, 90 + n + ago / 10, quiet) for ago in range(40, 9, -1)),
            *(weighed(ago, 110 + n + ago / 3, rapid) for ago in range(25, -1, -1)),
            happened("appointment", 14, absent, status="attended"),
            happened("appointment", 7, absent, status="missed"),
            happened("appointment", 1, absent, status="missed"),
        ]
    return events


def state(place):
    """Histories, fits and open alerts."""
    return {
        each.id: (each.history.events(), each.summary, {(a.id, a.kind) for a in each.open_alerts})
        for each in place.people.everyone()
    }


def undisturbed(records, folder):
    with Place(store=str(folder / f"undisturbed-{len(records)}.db")) as place:
        engine = place.open(timezone=ZONE)
        engine.apply(Batch(msgspec.convert(records, list[Event])))
        catch_up(engine)
        return state(place)


def get(url):
    try:
        with urlopen(url, timeout=30) as response:
            return response.status, response.read().decode()
    except HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def said(process, text):
    def found():
        alive = process.poll() is None
        match = re.search(text, process.log.read_text())
        assert match or alive, f"it ended without saying {text!r}"
        return match

    return eventually(found, 120)


def address(process):
    """The latest: a worker that starts over gets another port."""
    said(process, url := r"http://127\.0\.0\.1:\d+")
    return re.findall(url, process.log.read_text())[-1]


def metric(process, name, **labels):
    families = text_string_to_metric_families(get(address(process) + "/metrics")[1])
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"weighpoint_{name}" and labels.items() <= sample.labels.items()
    )


def start_rigged(cli, fault, *args, **env):
    return cli.start(fault, *args, module="tests.faults.rigged", **env)


class Site(Place):
    def __init__(self, cli, kafka, redis, postgres, namespace):
        super().__init__(store=redis.url, database=postgres.url, namespace=namespace, timezone=ZONE)
        self.cli, self.kafka, self.redis, self.postgres = cli, kafka, redis, postgres
        self.namespace, self.cluster = namespace, Cluster(kafka.address, namespace, partitions=3)
        self.sent = []
        cli.env = self.env | {
            "kafka": kafka.address,
            "partitions": 3,
            "session_seconds": 3,
            "settle_seconds": 0.5,
            "backfill_minutes": 0.01,
            "metrics_port": 0,
        }

    def worker(self, fault="none", **env):
        return start_rigged(self.cli, fault, "worker", **env)

    def producer(self, **options):
        """Holds everything until `flush`: a pause within a history would count as an absence."""
        patient = {"linger_ms": 30_000, "batch_size": 512 * 1024}
        return KafkaProducer(bootstrap_servers=self.kafka.address, **patient, **options)

    def send(self, records, *, scatter=False, counted=True, partition=None):
        """One event a message. Scattered, each person's events go to every partition."""
        self.cluster.create_topics()
        with closing(self.producer()) as producer:
            receipts = [
                producer.send(
                    self.cluster.events,
                    json.dumps(record).encode(),
                    record["participant_id"].encode(),
                    partition=number % 3 if scatter else partition,
                )
                for number, record in enumerate(records)
            ]
            producer.flush(60)
            for receipt in receipts:
                receipt.get(60)
        self.sent += records * counted

    def topic(self, name):
        with closing(Reader(self.cluster, f"{self.namespace}.{name}")) as reader:
            return [json.loads(message) for message in reader.everything()]

    def openings(self):
        return [each["id"] for each in self.topic("alerts") if each["type"].endswith("opened")]

    def stored(self):
        return sum(offsets.read(self.db).values())

    def committed(self):
        with closing(self.cluster.admin()) as admin:
            (group,) = admin.list_group_offsets(self.namespace).values()
        return sum(each.offset for each in group.values())

    def members(self):
        with closing(self.cluster.admin()) as admin:
            (group,) = admin.describe_groups([self.namespace]).values()
        return len(group["members"]) if group["group_state"] == "Stable" else None

    def ends_up_undisturbed(self):
        """And every open alert has been delivered under its one id, and no other."""
        expected = undisturbed(self.sent, self.cli.folder)
        ids = {id for _, _, alerts in expected.values() for id, _ in alerts}
        assert ids

        def equal():
            with suppress(Unavailable):
                return state(self) == expected and not self.waiting("kafka-alerts")

        with suppress(AssertionError):
            eventually(equal, 90)
        assert state(self) == expected
        assert set(self.openings()) == ids
