"""A report as the files that the command writes and the page offers."""

import csv
import io

import pandas as pd

from trainers.reports.document import Document
from weighpoint.tables import cell


def report_files(document: Document) -> dict[str, str | None]:
    """Their text by name. None for a table that this data could not give."""
    tables = {
        f"{document.name}-{name}.csv": None if table is None else _csv(table)
        for name, table in document.tables.items()
    }
    return {f"{document.name}.html": document.html(), **tables}


def _csv(table: pd.DataFrame) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([table.columns, *(map(cell, row) for row in table.to_numpy())])
    return text.getvalue()
