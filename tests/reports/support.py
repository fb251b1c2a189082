import csv
import io

from streams.monitor.programs import Only
from streams.monitor.rules import rules_for
from trainers.reports.source import Source, gather
from weighpoint.report_files import report_files


def source_of(events, **rules):
    rules = rules_for(**rules)
    return Source(gather(events, rules)[0], rules, Only(rules))


class Written:
    """A report as its reader gets it."""

    def __init__(self, document):
        self._name, self.files = document.name, report_files(document)
        self.html = self.files[f"{document.name}.html"]

    def rows(self, table):
        return list(csv.DictReader(io.StringIO(self.files[f"{self._name}-{table}.csv"])))

    def line(self, table, name="Everyone"):
        (row,) = [row for row in self.rows(table) if name in (row.get("name"), row.get("alert"))]
        return {column: _number(text) for column, text in row.items()}


def _number(text):
    try:
        return float(text)
    except ValueError:
        return text or None
