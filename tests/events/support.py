import io
import zipfile
from pathlib import Path

import openpyxl

from streams.events.schema import Appointment, Enrolled, WeighIn
from streams.monitor.history.log import gather


def weights(reading):
    found = [e for e in reading.events if isinstance(e, WeighIn)]
    return sorted((e.participant_id, e.time, e.weight, e.unit) for e in found)


def visits(reading, who):
    found = [e for e in reading.events if isinstance(e, Appointment) and e.participant_id == who]
    return sorted((e.time[5:], e.status) for e in found)


def enrolments(reading):
    return {e.participant_id: e for e in reading.events if isinstance(e, Enrolled)}


def statuses_in_force(reading):
    (history,) = gather(reading.events, "UTC").histories()
    return [each.status for each in history.in_force() if isinstance(each, Appointment)]


def rejected(reading):
    return {each.row: each.reason for each in reading.rejections}


def xlsx(formats=(), **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, number_format in formats:
            sheet[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def sample(name):
    """A made-up file, in a layout that some program or app really writes."""
    return (Path(__file__).parent / "files" / name).read_bytes()
