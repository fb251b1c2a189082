"""Dates and times as tables spell them. Day and month order is decided for a file as a whole."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from streams.errors import Unreadable
from streams.events.parse import BadEvent
from streams.files.options import DateOrder, Unclear

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for length in (3, 4, 9)
}
_YEAR = r"(?P<y>\d{4}|\d{2})(?![\d:])"
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR_LAST, *_CLEAR = (
    re.compile(_WEEKDAY + pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<first>\d\d?)[./-] ?(?P<second>\d\d?)[./-] ?{_YEAR}",
        r"(?P<y>\d{4})[./-] ?(?P<m>\d\d?|[a-z]{3})[./-] ?(?P<d>\d\d?)(?!\d)",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)(?!\d)",
        rf"{_DAY}(?: of |\. |[ ./-])?(?P<m>[a-z]{{3,9}})\.?,?[ /-]?{_YEAR}",
        rf"(?P<m>[a-z]{{3,9}})\.?[ /-]{_DAY}(?:, ?|[ /-]){_YEAR}",
    )
)
_CLOCK = re.compile(
    r"(?P<h>\d\d?)(?:[:.h]?(?P<m>\d\d)(?:[:.]?(?P<s>\d\d)(?:[.,](?P<part>\d+))?)?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<oh>\d\d?):?(?P<om>\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_BETWEEN = re.compile(r"[,.]? ?(?:at |T|- )?")
_SERIAL = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?")  # a spreadsheet's days since 1900
_WORKBOOK_DATE = re.compile(r"\d{4}-(?P<m>\d\d)-(?P<d>\d\d)T")
_UNIX = re.compile(r"1\d{9}(?:\d{3})?")
_DAY_FRACTION = re.compile(r"0[.,](?:\d{3,}|5|75)")
# Access and Excel give a time of day their first date.
_NO_CLOCK = re.compile(
    r"^(?:1899-12-3[01]|12/30/1899|30[/.]12[/.]1899)[ T]|^(?:[ap]m|morning|afternoon|evening)$",
    re.IGNORECASE,
)
_SLOT = re.compile(
    r"(?P<start>(?P<h>\d\d?)[:.]\d\d) ?(?P<half>[ap]m)? ?(?:-|\u2013|to) ?"
    r"(?P<end>\d\d?)(?:[:.]\d\d)? ?(?P<end_half>[ap]m)?",
    re.IGNORECASE | re.ASCII,
)
_ADVICE = "Give --date-order dmy or --date-order mdy."


class OrderSurvey:
    """Gathers what a file's dates say of their order."""

    def __init__(self) -> None:
        self._proof: dict[DateOrder, str] = {}
        self._unclear: str | None = None
        self._swappable: str | None = None  # a workbook's own date, were its day a month
        self._late_day = False
        self._short: dict[tuple[int, str], str] = {}  # dates such as 26/01/05, by their two ends

    def add(self, cells: Iterable[str]) -> None:
        for cell in cells:
            if not (match := _YEAR_LAST.match(cell)):
                if not self._late_day and (own := _WORKBOOK_DATE.match(cell)):
                    self._late_day = int(own["d"]) > 12
                    self._swappable = own[0][:10] if own["d"] != own["m"] else self._swappable
                continue
            first, second = int(match["first"]), int(match["second"])
            if len(match["y"]) == 2:
                self._short.setdefault((first, match["y"]), match[0])
            if 31 >= first > 12 >= second:
                self._proof.setdefault("dmy", match[0])
            elif 31 >= second > 12 >= first:
                self._proof.setdefault("mdy", match[0])
            elif first != second and max(first, second) <= 12:
                self._unclear = self._unclear or match[0]

    def decide(self, given: DateOrder | None, usual: DateOrder | None) -> DateOrder | None:
        """`usual` is what the header or the layout says. None where order makes no difference."""
        proof = self._proof
        firsts, lasts = {ends[0] for ends in self._short}, {ends[1] for ends in self._short}
        if not given and len(lasts) > len(firsts) + 1 and min(firsts) > 12:
            raise Unclear(
                f"{next(iter(self._short.values()))} seems to have the year first. Write years "
                "with four digits or, if it is the day, give --date-order dmy.",
                "date_order",
            )
        if proof and self._swappable and not (self._late_day or self._unclear):
            # A spreadsheet set to the other order converts what it can, and leaves the rest.
            raise Unreadable(
                f"{next(iter(proof.values()))} is text, and only dates up to the 12th, such as "
                f"{self._swappable}, are dates. The spreadsheet has probably swapped their day "
                "and month. Load the file that it was made from, or retype the text as dates."
            )
        if len(proof) == 2:
            if order := given or usual:
                return order  # rows in the other order are no dates, and are rejected
            doubt = f"{proof['dmy']} has the day first and {proof['mdy']} the month."
            raise Unclear(f"{doubt} {_ADVICE}", "date_order")
        for order, example in proof.items():
            if given and order not in (given, usual):
                raise Unclear(f"{example} does not fit --date-order {given}.", "date_order")
            return order
        if self._unclear and not (given or usual):
            doubt = f"{self._unclear} could have the day or the month first."
            raise Unclear(f"{doubt} {_ADVICE}", "date_order")
        return (usual or given) if self._unclear else None


def date_within(heading: str) -> str | None:
    """The date in a column's heading, such as `Week 2 (12/01/2026)`."""
    if _SERIAL.fullmatch(heading) and heading >= "36526":
        return heading
    for start in re.finditer(r"(?<![\w./-])\w", heading[:80]):
        for pattern in (_YEAR_LAST, *_CLEAR):
            match = pattern.match(heading, start.start())
            if match and (pattern is _YEAR_LAST or _month(match["m"])):
                return match[0]
    return None


@lru_cache(maxsize=16_384)
def read_time(cell: str, order: DateOrder | None, clock: str = "") -> str:
    """As ISO. `clock` is the cell of a separate column for the time of day."""
    try:
        day, rest = _split(" ".join(cell.split()), order)
        return day.isoformat() + (_clock(rest) or _clock(_start_of(" ".join(clock.split()))))
    except (ValueError, OverflowError):
        shown = f"{cell} {clock}".strip()[:60]
        how = {"dmy": " with the day first", "mdy": " with the month first", None: ""}[order]
        raise BadEvent(f"{shown!r} is not a date, or a date and time{how}") from None


def read_birth_date(cell: str, order: DateOrder | None, today: date) -> str:
    """A two-digit year lies in the past. What is no date stays as it is."""
    try:
        born = date.fromisoformat(read_time(cell, order)[:10])
    except BadEvent:
        return cell
    return (born.replace(year=born.year - 100) if born > today else born).isoformat()


def _split(cell: str, order: DateOrder | None) -> tuple[date, str]:
    for pattern in (_YEAR_LAST, *_CLEAR):
        if match := pattern.match(cell):
            if pattern is not _YEAR_LAST:
                day, month = int(match["d"]), _month(match["m"])
            elif order == "mdy":
                month, day = int(match["first"]), int(match["second"])
            else:
                day, month = int(match["first"]), int(match["second"])
            year = int(match["y"]) + 2000 * (len(match["y"]) == 2)
            between = _BETWEEN.match(cell, match.end())
            return date(year, month, day), cell[(between or match).end() :]
    if _SERIAL.fullmatch(cell):
        seconds = round(float(cell.replace(",", ".")) * 86_400)
        moment = datetime(1899, 12, 30) + timedelta(seconds=seconds)
        return moment.date(), moment.time().isoformat()
    if _UNIX.fullmatch(cell):
        moment = datetime(1970, 1, 1) + timedelta(milliseconds=int(cell.ljust(13, "0")))
        return moment.date(), f"{moment.time().isoformat()}Z"
    raise ValueError(cell)


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTH.get(text.lower(), 0)


def _start_of(clock: str) -> str:
    """In a column of times, 10:00-10:30 is a booked slot, and not an offset from UTC."""
    if not (slot := _SLOT.fullmatch(clock)):
        return _NO_CLOCK.sub("", clock)
    start, end = int(slot["h"]), int(slot["end"])
    if half := slot["half"] or slot["end_half"]:
        over_noon = not slot["half"] and start % 12 > end % 12
        return slot["start"] + ("am" if over_noon else half)
    return slot["start"] if end >= start or start - end > 10 else clock


def _clock(text: str) -> str:
    if not text:
        return ""
    if _DAY_FRACTION.fullmatch(text):
        text = str(timedelta(seconds=round(float(text.replace(",", ".")) * 86_400)))
    if not (match := _CLOCK.fullmatch(text)) or not (match["m"] or match["half"]):
        raise ValueError(text)
    hour = int(match["h"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] in "pP")
    micro = int((match["part"] or "")[:6].ljust(6, "0"))
    clock = time(hour, int(match["m"] or 0), int(match["s"] or 0), micro)
    if match["sign"]:
        return f"T{clock}{match['sign']}{match['oh']:0>2}:{match['om'] or '00'}"
    if match["utc"]:
        return f"T{clock}Z"
    # Spreadsheets and databases write a plain date as its midnight.
    return "" if clock == time() else f"T{clock}"
