import json

import pytest

from streams.files.options import ReadOptions
from streams.files.reading import Reading
from tests.events.desk import Desk
from tests.support import PARSER


@pytest.fixture
def desk(on_sqlite, tmp_path):
    return Desk(on_sqlite, tmp_path)


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes or JSON as a file whose name gives nothing away."""

    def read(content, saved_as="utf-8", **options):
        if isinstance(content, list | dict):
            content = json.dumps(content, indent=2)
        data = content if isinstance(content, bytes) else content.encode(saved_as)
        (tmp_path / "file").write_bytes(data)
        return Reading([tmp_path / "file"], ReadOptions(**options), PARSER, "f")

    return read
