import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from scripts.servers import Kafka, Postgres, Redis
from tests.support import SHARED, Cli, Place

# Each process that a test starts would compile every library again.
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


@pytest.fixture(autouse=True)
def nothing_fails_unnoticed(caplog):
    """The engine goes on when a rule raises. A test that means it to clears the log."""
    yield
    assert not [r.message for r in caplog.get_records("call") if r.name.endswith(".failures")][:1]


def running(server):
    server.start()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    yield from running(Redis(tmp_path_factory.mktemp("redis")))


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    yield from running(Postgres(tmp_path_factory.mktemp("postgres")))


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    yield from running(Kafka(tmp_path_factory.mktemp("kafka")))


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def on_sqlite(tmp_path):
    with Place(store=str(tmp_path / "store.db")) as place:
        yield place


@pytest.fixture
def on_servers(redis_server, postgres_server, namespace):
    with Place(store=redis_server.url, database=postgres_server.url, namespace=namespace) as place:
        yield place


@pytest.fixture(params=["sqlite", "servers"])
def place(request):
    """An installation in a SQLite file, and one in Redis and PostgreSQL."""
    return request.getfixturevalue(f"on_{request.param}")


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
