"""The files that `import` restores: an export's JSON lines, and a backup's copy of a database."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from streams.database import export, installation
from streams.database.connection import Database
from streams.database.export import Part
from streams.database.opening import check_format, format_of
from streams.database.sqlite import Sqlite
from streams.database.tables import FORMAT
from streams.errors import Unreadable

LINES, COPY = "snapshot.jsonl", "snapshot.db"


class _Header(Struct):
    format: int
    taken_at: float = 0


class _End(Struct, tag="end"):
    sha256: str  # of the lines before it, without their endings


def file_in(folder: Path) -> Path | None:
    return next((folder / name for name in (LINES, COPY) if (folder / name).is_file()), None)


def write(db: Database, file: IO[bytes], now: float) -> None:
    digest = hashlib.sha256(header := msgspec.json.encode(_Header(FORMAT, now)))
    file.write(header + b"\n")
    for part in export.parts(db):
        digest.update(line := msgspec.json.encode(part))
        file.write(line + b"\n")
    file.write(msgspec.json.encode(_End(digest.hexdigest())) + b"\n")


def name_of(path: Path) -> str:
    """The same for a copy of the file, and for no other snapshot."""
    if path.name == COPY:
        with closing(Sqlite(path)) as db:
            found = installation.read(db)
        return f"backup-{found.generation}-{found.commits}"
    return f"export-{_header(next(_lines(path), b''), path).taken_at}"


def parts(path: Path) -> Iterator[Part]:
    if path.name == COPY:
        with closing(Sqlite(path)) as db:
            check_format(format_of(db))
            if db.pragma("quick_check(1)") != "ok":
                raise Unreadable(f"{path}: the snapshot is damaged.")
            yield from export.parts(db)
        return
    lines = _checked(path)
    try:
        if _header(next(lines), path).format == 1:
            from streams.database.migrations.format_1 import from_snapshot

            yield from from_snapshot(lines)
        else:
            yield from map(msgspec.json.Decoder(Part).decode, lines)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Unreadable(f"{path}: the snapshot is damaged: {error}") from None


def check(path: Path) -> int:
    """Counts its people, so that a damaged snapshot is refused before any of it is applied."""
    return len({part.id for part in parts(path) if isinstance(part, export.Person)})


def _header(line: bytes, path: Path) -> _Header:
    try:
        header = msgspec.json.decode(line, type=_Header)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Unreadable(f"{path}: the snapshot is damaged: {error}") from None
    check_format(header.format)
    return header


def _checked(path: Path) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for line in _lines(path):
        if line.startswith(b'{"type":"end"'):
            if msgspec.json.decode(line, type=_End).sha256 != digest.hexdigest():
                raise Unreadable(f"{path}: the snapshot is damaged: its checksum differs.")
            return
        digest.update(line)
        yield line
    raise Unreadable(f"{path}: the snapshot is cut short.")


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            yield from filter(None, (line.strip().removeprefix(b"\xef\xbb\xbf") for line in file))
    except OSError as error:
        raise Unreadable(f"{path}: {error.strerror}.") from None
