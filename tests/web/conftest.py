import pytest

from tests.web.support import Clinic


@pytest.fixture
def clinic(on_sqlite):
    return Clinic(on_sqlite)
