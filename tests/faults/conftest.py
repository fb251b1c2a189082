import pytest

from scripts.servers import Redis
from tests.faults.site import Site


@pytest.fixture
def site(cli, kafka_server, tmp_path, namespace):
    """With a Redis of its own to stop, fill and flush."""
    redis = Redis(tmp_path / "redis")
    redis.start()
    yield Site(cli, kafka_server, redis, namespace)
    redis.stop()
