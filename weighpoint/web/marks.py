"""Turns a row of the attendance sheet into events."""

from datetime import date

from streams.errors import WeighpointError
from streams.events.schema import CLINIC, Appointment, Attendance, Event, WeighIn
from streams.events.times import to_date
from weighpoint.web.commands import Mark
from weighpoint.web.editor import Editor
from weighpoint.web.record import day_of
from weighpoint.web.sheet import Cells, cells_of
from weighpoint.web.slips import Doubt

_WEEK_MINUTES = 7 * 24 * 60


def events_for(editor: Editor, row: Mark) -> list[Event]:
    """Only a cell that differs from what the sheet showed is changed."""
    cells, status = cells_of(editor.participant, row.on, editor.rules), row.status
    saved, weighed = cells.weight(row.unit), row.weight != row.was_weight
    timed = row.minutes != row.was_minutes
    make_up = row.make_up if row.make_up != row.was_make_up else bool(cells.make_ups)
    new_minutes = timed and row.minutes is not None
    if (new_minutes or (weighed and row.weight is not None)) and not make_up:
        status = status or "attended"
    marked = status != row.was_status
    status = status if marked else cells.status
    keeps_weight = row.weight is not None if weighed else cells.by_staff
    if (keeps_weight or new_minutes) and status in ("missed", "cancelled") and not make_up:
        has = "a weight" if keeps_weight else "minutes"
        raise WeighpointError(f"Marked as absent, but has {has}. Clear one or the other.")
    if new_minutes and not 0 <= (row.minutes or 0) <= _WEEK_MINUTES:
        raise WeighpointError(f"A week's minutes are from 0 to {_WEEK_MINUTES:,}.")
    if not row.anyway:
        if marked and cells.status not in (row.was_status, status):
            raise Doubt(f"Someone has since changed this to {cells.status or 'unmarked'}.")
        if weighed and saved not in (row.was_weight, row.weight):
            now = f"changed it to {saved:g} {row.unit}" if saved else "cleared it"
            raise Doubt(f"Someone has since {now}.")
        if timed and cells.minutes not in (row.was_minutes, row.minutes):
            raise Doubt("Someone has since changed the minutes.")
        if make_up and not cells.make_ups and _made_up_in_the_week_of(editor, row.on):
            raise Doubt("They have another make-up that week, and the CDC counts only one.")

    minutes = row.minutes if timed else cells.minutes
    events, wrong = _visits(editor, row.on, cells, status, make_up, minutes)
    if weighed and row.weight != saved:
        wrong += cells.weights
        if row.weight is not None:
            editor.check_day(row.on, doubting=not row.anyway)
            amount = {"weight": row.weight, "unit": row.unit}
            events.append(editor.new(WeighIn, time=str(row.on), source=CLINIC, **amount))
    return [*events, *editor.withdraw(wrong)]


def _visits(
    editor: Editor,
    day: date,
    cells: Cells,
    status: Attendance | None,
    make_up: bool,
    minutes: float | None,
) -> tuple[list[Event], list[Event]]:
    """The events that make a day's visits so, and those that are then wrong."""
    events, wrong, came = list[Event](), list[Event](), status == "attended"
    if status != cells.status:
        wrong += cells.visits
        if status:
            events.append(editor.visit(day, status, activity_minutes=minutes if came else None))
    if not make_up:
        wrong += cells.make_ups
    elif not cells.make_ups:
        own = None if came else minutes
        events.append(editor.visit(day, "attended", make_up=True, activity_minutes=own))
    kept = [each for each in (cells.visits if came else cells.make_ups) if each not in wrong]
    if (old := cells.session if cells.session in kept else next(iter(kept), None)) and (
        old.activity_minutes != minutes
    ):
        events.append(editor.anew(old, activity_minutes=minutes))
        wrong.append(old)
    return events, wrong


def _made_up_in_the_week_of(editor: Editor, day: date) -> bool:
    made_up = (e for e in editor.in_force if isinstance(e, Appointment) and e.make_up)
    weeks = (to_date(day_of(editor.participant, each)).isocalendar()[:2] for each in made_up)
    return day.isocalendar()[:2] in weeks
