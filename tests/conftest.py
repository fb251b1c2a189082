import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from scripts.servers import Kafka, Redis
from streams.store import open_store
from tests.support import SHARED, Cli

# Tests start hundreds of processes, and each would compile every library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("WEIGHPOINT_")]:
        monkeypatch.delenv(name)


def running(server):
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    yield from running(Redis(tmp_path_factory.mktemp("redis")))


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    yield from running(Kafka(tmp_path_factory.mktemp("kafka")))


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture(params=["sqlite", "redis"])
def store_location(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url
    return str(tmp_path / "store.db")


@pytest.fixture
def store(store_location, namespace):
    store = open_store(store_location, namespace)
    yield store
    store.close()


@pytest.fixture
def cli(tmp_path):
    cli = Cli(tmp_path)
    yield cli
    cli.stop_all()


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED
