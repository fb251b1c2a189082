import pytest

from scripts.servers import Postgres, Redis
from tests.faults.site import Site


@pytest.fixture
def own_servers(tmp_path):
    """A Redis and a PostgreSQL for one test to stop, fill and flush. They are not yet started."""
    servers = Redis(tmp_path / "redis"), Postgres(tmp_path / "postgres")
    yield servers
    for server in servers:
        server.remove()


@pytest.fixture
def site(cli, kafka_server, own_servers, namespace):
    for server in own_servers:
        server.start()
    with Site(cli, kafka_server, *own_servers, namespace) as site:
        yield site
