"""Rows of text cells, from delimited text or from a workbook. Each can be read more than once."""

import csv
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import cache, partial
from itertools import islice
from typing import IO, Any, TextIO
from unicodedata import normalize

import charset_normalizer

from streams.errors import Unreadable
from streams.events.words import UNITS, squeeze
from streams.files.options import Unclear

MAX_LINE = 1_000_000
MAX_COLUMNS = 5_000
MAX_SHEET_ROWS = 1_048_576  # Excel's own limit
HEAD_ROWS = 50  # the header is among the first so many that are not empty
DELIMITERS = "\t;|,"
_SAMPLE_BYTES = 8_000_000
# Left to choose among all encodings, the detector mistakes short Excel files for Baltic ones.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_INVISIBLE = {0xA0: " ", 0x202F: " "} | dict.fromkeys((0x200B, 0x200E, 0x200F, 0xFEFF), "")
_UNSAVED = "formula with no saved value"
_PADDED = re.compile(r'(?:"([^"]*)"|\\(.))?(0+)')

Opener = Callable[[], IO[bytes]]
Row = tuple[int, list[str]]  # its number as an editor shows it, and its cells, trimmed


class Misquoted(list[str]):
    """In place of the cells of a line whose quotes do not pair up."""


@dataclass(frozen=True)
class Grid:
    name: str
    rows: Callable[[], Iterator[Row]]  # all but the empty ones
    sheet: str = ""  # its title, if the workbook has several

    def head(self) -> list[Row]:
        return list(islice(self.rows(), HEAD_ROWS))


def encoding_of(opener: Opener) -> str:
    with opener() as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample[: sample.rfind(b"\n")]  # not in the middle of a character
    fitting = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    # Its own ranking goes by how much like prose the text is, and can put UTF-8 names last.
    found = min(fitting, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if found is None:
        raise Unclear(
            "it is not text in UTF-8, UTF-16 or Windows-1252. Give --encoding.", "encoding"
        )
    return found.encoding


@contextmanager
def text_of(opener: Opener, encoding: str, errors: str = "strict") -> Iterator[TextIO]:
    with opener() as file:
        try:
            yield io.TextIOWrapper(file, encoding, errors, newline="")
        except (UnicodeError, LookupError):
            raise Unclear(f"it is not text in {encoding}. Give --encoding.", "encoding") from None


def lines_of(text: TextIO, limit: int = MAX_LINE) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), start=1):
        if len(line) > limit:
            raise Unreadable(f"line {number} is longer than {limit:,} characters.")
        yield line.removeprefix("\ufeff")


def delimited(opener: Opener, encoding: str, delimiter: str) -> Iterator[Row]:
    with text_of(opener, encoding) as text:
        reader = csv.reader(
            map(_typed, lines_of(text)), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        while True:
            number = reader.line_num + 1
            try:
                cells = [*map(str.strip, next(reader))]
            except StopIteration:
                return
            except csv.Error as error:
                if reader.line_num > number:  # there is no telling which rows it swallowed
                    raise Unreadable(
                        f"a quote opens on line {number} and does not close."
                    ) from None
                cells = Misquoted([str(error)])
            if len(cells) == 1 and type(cells) is list and f'{delimiter}"' in cells[0]:
                # A spreadsheet took the whole line for one cell, and quoted it when it saved.
                line = " ".join(cells[0].splitlines())
                cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
            if any(cells):
                yield number, _narrow(cells, number)


@contextmanager
def workbook(opener: Opener, name: str) -> Iterator[list[Grid]]:
    import openpyxl  # slow to import, and few files need it

    def load(file: IO[bytes], *, values: bool) -> Any:
        with _damage(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            book = openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly, which cuts rows off
        return book

    @cache
    def formulas_in(title: str) -> set[tuple[int, int]]:
        with opener() as file:
            rows = islice(load(file, values=False)[title].iter_rows(), MAX_SHEET_ROWS)
            return {(c.row, c.column) for row in rows for c in row if c.data_type == "f"}

    with opener() as file:
        sheets = load(file, values=True).worksheets
        readers = [partial(_sheet_rows, each, partial(formulas_in, each.title)) for each in sheets]
        yield [
            Grid(f"{name} [{sheet.title}]", rows, sheet.title)
            if len(sheets) > 1
            else Grid(name, rows)
            for sheet, rows in zip(sheets, readers, strict=True)
        ]


def _sheet_rows(sheet: Any, formulas: Callable[[], set[tuple[int, int]]]) -> Iterator[Row]:
    def shown(cell: Any) -> str:
        # A script saves a formula without its value, which must not pass for an empty cell.
        is_empty = cell.value is None and cell.data_type == "n" and hasattr(cell, "row")
        return _UNSAVED if is_empty and (cell.row, cell.column) in formulas() else _shown(cell)

    with _damage():
        for number, row in enumerate(sheet.iter_rows(), start=1):
            if number > MAX_SHEET_ROWS:
                raise Unreadable(f"a sheet has more than {MAX_SHEET_ROWS:,} rows.")
            if any(cells := list(map(shown, row))):
                yield number, _narrow(cells, number)


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a broken file
        raise Unreadable(f"the workbook is damaged: {str(error)[:200]}") from None


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bool | str | timedelta):
        return _typed(str(value)).strip()
    digits = f"{value:.15g}" if isinstance(value, float) else str(value)
    # Formats such as 000, "P"000 and 0.0 "kg" are how a spreadsheet shows ids and units.
    shape = cell.number_format or ""
    if digits.isdigit() and (padded := _PADDED.fullmatch(shape)):
        return (padded[1] or padded[2] or "") + digits.zfill(len(padded[3]))
    unit = squeeze(shape).lstrip("0")
    return f"{digits} {unit}" if unit in UNITS else digits


def _typed(text: str) -> str:
    """A Mac may spell ë as two characters, and text pasted from a page brings odd spaces."""
    return text if text.isascii() else normalize("NFC", text).translate(_INVISIBLE)


def _narrow(cells: list[str], number: int) -> list[str]:
    if len(cells) <= MAX_COLUMNS:
        return cells
    if any(cells[MAX_COLUMNS:]):
        raise Unreadable(f"row {number} has more than {MAX_COLUMNS:,} columns.")
    return cells[:MAX_COLUMNS]
