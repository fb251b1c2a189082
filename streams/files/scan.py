"""The one way from a file to events. Its content says what it is, whatever its name."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from streams.errors import Unreadable
from streams.events.parse import Parser
from streams.events.pending import Deletion, Undated
from streams.events.schema import Event, Rejection
from streams.files import apple, json_files
from streams.files.cohorts import Cohorts
from streams.files.grids import Opener, encoding_of, text_of, workbook
from streams.files.layouts import ARCHIVED
from streams.files.options import Found, ReadOptions, Unclear
from streams.files.tables import plain_rows, read_tables, text_grid

MAX_WORKBOOK_BYTES = 500_000_000  # both unpacked
MAX_ARCHIVE_BYTES = 20_000_000_000
MAX_PACKING = 200  # times; real exports reach about 25
_ZIP = b"PK\x03\x04"
_PICTURE = "a picture. Export the data as CSV or .xlsx"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF. Export the data as CSV or .xlsx",
    b"\x1f\x8b": "packed with gzip. Unpack it first",
    b"\x89PNG": _PICTURE,
    b"\xff\xd8\xff": _PICTURE,
}

Item = Found | Event | Undated | Deletion | Rejection


def scan(
    path: Path, name: str, options: ReadOptions, parser: Parser, cohorts: Cohorts
) -> Iterator[Item]:
    """Each part's Found comes before its events. Raises Unreadable rather than guess."""
    with _opened(path, name) as opener:
        if not _start(opener).startswith(_ZIP):
            yield from _unpacked(opener, name, options, parser, cohorts)
        elif _is_workbook(opener):
            with workbook(opener, name) as grids:
                yield from read_tables(grids, options, parser, cohorts)
        else:
            yield from _archive(opener, name, options, parser, cohorts)


def read_plain(path: Path, encoding: str | None = None) -> list[dict[str, str]]:
    """A table that holds no events, by its own headings. Of a workbook, the longest sheet."""
    with _opened(path, str(path)) as opener:
        if _start(opener).startswith(_ZIP) and _is_workbook(opener):
            with workbook(opener, str(path)) as grids:
                return max(map(plain_rows, grids), key=len, default=[])
        encoding = encoding or encoding_of(opener)
        return plain_rows(text_grid(opener, str(path), encoding, ReadOptions()))


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Opener]:
    try:
        if path.is_file():
            yield _opener(path)
        else:
            # A pipe can be read only once.
            with path.open("rb") as pipe, NamedTemporaryFile() as copy:
                shutil.copyfileobj(pipe, copy)
                copy.flush()
                yield _opener(Path(copy.name))
    except OSError as error:
        raise Unreadable(f"{name}: {error.strerror or error}.") from None
    except Unclear as error:
        raise error.within(f"{name}: ") from None
    except Unreadable as error:
        raise Unreadable(f"{name}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Unreadable(f"{name}: the zip file is damaged or cut short: {error}") from None


def _opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def _start(opener: Opener) -> bytes:
    with opener() as file:
        return file.read(4096)


def _unpacked(
    opener: Opener, name: str, options: ReadOptions, parser: Parser, cohorts: Cohorts
) -> Iterator[Item]:
    start = _start(opener)
    if not start:
        return iter([Found(name, "empty file", notes=["it is empty."])])
    for magic, what in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise Unreadable(f"it is {what}.")
    if re.match(rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]", start):
        return apple.read(opener, name, options, parser)
    encoding = options.encoding or encoding_of(opener)
    with text_of(opener, encoding, "replace") as text:
        is_json = re.match(r'\ufeff?\s*(\{|\[\s*[\[{\]"])', text.read(4096))
    if is_json or name.lower().endswith((".jsonl", ".ndjson")):
        # JSON is never in Windows-1252 unless the user says so. One damaged byte would suggest it.
        encoding = options.encoding or encoding.replace("cp1252", "utf_8")
        return json_files.read(opener, name, encoding, options, parser, cohorts)
    return read_tables([text_grid(opener, name, encoding, options)], options, parser, cohorts)


def _is_workbook(opener: Opener) -> bool:
    with opener() as file, zipfile.ZipFile(file) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            return False
        if "word/document.xml" in archive.namelist():
            raise Unreadable("it is a Word file. Copy its table into a spreadsheet.")
        _check_size(archive.infolist(), MAX_WORKBOOK_BYTES)
    return True


def _archive(
    opener: Opener, name: str, options: ReadOptions, parser: Parser, cohorts: Cohorts
) -> Iterator[Item]:
    with opener() as file, zipfile.ZipFile(file) as archive:
        members = [
            member
            for member in archive.infolist()
            if re.fullmatch(ARCHIVED, member.filename, re.IGNORECASE)
            and not member.filename.startswith("__MACOSX")
        ]
        if not members:
            raise Unreadable(
                "it is a zip file, but neither an .xlsx workbook nor an export of Apple Health, "
                "Withings, Fitbit or MyFitnessPal. Unpack it, or save it as .xlsx or CSV."
            )
        _check_size(members, MAX_ARCHIVE_BYTES)
        named = {member.filename.rpartition("/")[2]: member for member in members}
        if len(named) < len(members):
            raise Unreadable("it may hold several people's exports. Unpack it, and load each.")
        for inner, member in named.items():
            yield from _unpacked(
                partial(archive.open, member), f"{name} [{inner}]", options, parser, cohorts
            )


def _check_size(members: list[zipfile.ZipInfo], limit: int) -> None:
    """zipfile never unpacks more than a member declares."""
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("it has a password.")
    size = sum(member.file_size for member in members)
    if size > limit:
        raise Unreadable(f"it unpacks to {size:,} bytes, and the limit is {limit:,}.")
    if size > 10_000_000 + MAX_PACKING * sum(member.compress_size for member in members):
        raise Unreadable(f"it unpacks to more than {MAX_PACKING} times its size.")
