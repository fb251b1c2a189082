"""Weights, numbers and ids as people type them."""

import re
from collections.abc import Collection
from functools import lru_cache

from streams.events.parse import BadEvent
from streams.events.schema import Unit
from streams.events.words import UNITS

_NUMBER = r"\d{1,9}(?:[.,]\d*)?"
_AMOUNT = re.compile(r"\+?(-?\d[\d.,' ]{0,24}?) ?([½¼¾])? ?([a-z]+|#)?\.?", re.ASCII)
_STONES = re.compile(rf"(\d\d?) ?st(?:ones?)?[.,]? ?({_NUMBER})?([½¼¾])? ?(?:lbs?|pounds?)?\.?")
_TWO_NUMBERS = re.compile(rf"(\d\d?)[ :-]({_NUMBER})([½¼¾])?")
_THOUSANDS = re.compile(r"(\d{1,3})[.,' ](\d{3})(?:[.,](\d+))?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_DECIMAL = re.compile(r"-?\d+([.,])\d+")
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+|,\d\d?)?", re.ASCII)
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?[eE][+-]0\d", re.ASCII)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_FRACTIONS = {None: 0.0, "¼": 0.25, "½": 0.5, "¾": 0.75}
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+")
_NO_ID = re.compile(r"#?n/a|#[a-z/0]+[!?]|null|[-?.\u2013\u2014]*", re.IGNORECASE)
_BLANKS = {"", "-", "--", "---", "\u2013", "\u2014", ".", "?"}
_BLANKS |= {"na", "n/a", "#n/a", "nan", "null", "none"}
POUNDS_A_STONE = 14


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANKS


def names_unit(cell: str) -> bool:
    text = _tidy(cell)
    match = _AMOUNT.fullmatch(text)
    return bool((match and match[3] in UNITS) or _STONES.fullmatch(text))


@lru_cache(maxsize=16_384)
def read_weight(cell: str, unit: Unit | None, with_pounds: bool = False) -> tuple[float, Unit]:
    """A unit in the cell comes before the column's. `with_pounds`: its heading is `st lb`."""
    text = _tidy(cell)
    stones = _STONES.fullmatch(text) or (unit == "st" and _TWO_NUMBERS.fullmatch(text))
    if stones and (stones[2] or stones[3]):
        return in_pounds(int(stones[1]), read_number(stones[2] or "0") + _FRACTIONS[stones[3]])
    match = _AMOUNT.fullmatch(text)
    if not match or (match[3] and match[3] not in UNITS):
        raise BadEvent(f"weight {cell[:40]!r} is not a number")
    if not (unit := UNITS[match[3]] if match[3] else unit):
        raise BadEvent(f"weight {cell!r} has no unit; give --unit")
    digits = match[1].strip()
    # Nobody weighs 80.5 g or 80,500 kg, so the unit says what the mark in 80,500 means.
    if unit == "g" and (grouped := _THOUSANDS.fullmatch(digits)):
        digits = f"{grouped[1]}{grouped[2]}.{grouped[3] or 0}"
    weight = read_number(digits, "weight") + _FRACTIONS[match[2]]
    if with_pounds and not match[3] and not digits.isdigit():
        raise BadEvent(f"weight {cell!r} could be stones and pounds or a decimal; write 13st 10lb")
    return weight, unit


def in_pounds(stones: float, pounds: float) -> tuple[float, Unit]:
    if not 0 <= pounds < POUNDS_A_STONE:
        raise BadEvent(f"{stones:g} st {pounds:g} lb has {POUNDS_A_STONE} pounds or more")
    return round(stones * POUNDS_A_STONE + pounds, 6), "lb"


def read_number(cell: str, what: str = "value") -> float:
    if not re.fullmatch(f"-?{_NUMBER}", cell, re.ASCII):
        raise BadEvent(f"{what} {cell[:40]!r} is not a number")
    # A spreadsheet may save 80.1 as 80.099999999999994.
    return round(float(cell.replace(",", ".")), 9)


def decimal_mark(cell: str) -> str | None:
    """Of a number in which it cannot be the mark of thousands."""
    match = _DECIMAL.fullmatch(cell)
    return match[1] if match and not _GROUPED.fullmatch(cell) else None


def read_amount(cell: str, what: str, marks: Collection[str]) -> int | float:
    """8,123 could be steps or a dose, so the decimal `marks` of its column decide."""
    text = _plain_digits("".join(cell.split()).replace("'", ""))
    if what == "dose_mg":
        text = text.lower().removesuffix("mg")
    if match := _GROUPED.fullmatch(text):
        mark = match[1]
        if text.count(mark) > 1 or (marks and mark not in marks):
            text = text.replace(mark, "")
        elif len(marks) > 1 or (mark == "," and not marks):
            raise BadEvent(f"{what} {cell!r} could have thousands or decimals")
    number = read_number(text, what)
    return int(number) if number.is_integer() else number


def read_minutes(cell: str) -> float:
    if grouped := _THOUSANDS.fullmatch(cell):
        cell = grouped[1] + grouped[2]
    return read_number(re.sub(r"(?i) ?min(ute)?s?$", "", _plain_digits(cell)), "activity minutes")


def read_id(cell: str) -> str:
    """Text always, so that 007 is not 7. Spreadsheets guard it as ="007" or '007."""
    if _NO_ID.fullmatch(cell):
        raise BadEvent(f"the participant is {cell[:40] or 'empty'}")
    if "+" in cell and _ROUNDED_ID.fullmatch(cell):
        raise BadEvent(f"a spreadsheet has rounded the id to {cell}; format that column as text")
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell.removeprefix("'")


def profile_value(cell: str) -> str | int | float:
    """Codes with a leading zero stay text, and so does 1,200, which could be either."""
    if not (match := _PLAIN.fullmatch(_plain_digits(cell))):
        return cell
    number = float(match[0].replace(",", ".")) if match[2] else int(match[0])
    return int(number) if number == int(number) else number


def _tidy(cell: str) -> str:
    text = " ".join(cell.lower().split()).removeprefix("'").replace("\u2019", "'")
    return _plain_digits(text)


def _plain_digits(text: str) -> str:
    text = text.translate(_FULL_WIDTH)
    return f"{float(text.replace(',', '.')):.12g}" if _SCIENTIFIC.fullmatch(text) else text
