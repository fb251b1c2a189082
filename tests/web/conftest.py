import pytest

from streams.store import open_store
from tests.web.support import Clinic


@pytest.fixture
def one_store(tmp_path):
    """For what does not depend on the kind of store."""
    store = open_store(str(tmp_path / "store.db"), "test")
    yield store
    store.close()


@pytest.fixture
def clinic(one_store):
    return Clinic(one_store)
