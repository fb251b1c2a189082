"""The CSV files that `replay` and `export` write."""

import csv
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Protocol

from streams.events.schema import Rejection
from streams.monitor.participant import Participant
from streams.monitor.rules import reason

PARTICIPANTS = (
    "participant_id status weigh_ins held first_kg last_kg last_active degree adj_r2_linear "
    "adj_r2_quadratic adj_r2_cubic pattern dropout_risk open_alerts "
    "provisional trend_kg to_confirm coach group as_of data lost_percent program arm"
)
ALERTS = "alert_id participant_id kind opened_on resolved_on reason onset withheld"
CONTACTS = "participant_id time coach method outcome note"
REJECTED = "file row reason"
SCORES = "participant_id date model probability pattern version threshold"


class AddRow(Protocol):
    def __call__(self, *cells: object) -> None: ...


@contextmanager
def replacing(path: Path, mode: str, **options: Any) -> Iterator[IO[Any]]:
    """The old file stays until the new one is whole. It is private: this is health data."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        with partial.open(mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def table(path: Path, columns: str) -> Iterator[AddRow]:
    with replacing(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns.split())

        def add_row(*cells: object) -> None:
            writer.writerow(map(cell, cells))

        yield add_row


def participant_row(each: Participant) -> Sequence[object]:
    s = each.summary
    return (
        *(each.id, s.status, s.weigh_ins, s.held, s.first_kg, s.last_kg, s.last_active),
        *(s.degree, *s.adj_r2, s.pattern, each.scores.get("engagement")),
        " ".join(sorted(alert.kind for alert in each.open_alerts)),
        s.provisional if s.pattern else None,
        *(s.trend_kg and round(s.trend_kg, 3), s.to_confirm, s.coach, s.group, s.as_of),
        "simulated" if each.simulated else "real",
        s.first_kg and s.last_kg and round(100 * (1 - s.last_kg / s.first_kg), 3),
        *(each.program, each.assigned and each.assigned.arm),
    )


def alert_rows(each: Participant) -> list[Sequence[object]]:
    return [
        (
            *(a.id, each.id, a.kind, a.opened_on, a.resolved_on),
            *(reason(a.kind, a.facts), a.onset, a.withheld),
        )
        for a in each.details.alerts
    ]


def write_tables(
    folder: Path, participants: Iterable[Participant], rejections: Sequence[Rejection]
) -> None:
    with (
        table(folder / "participants.csv", PARTICIPANTS) as add_participant,
        table(folder / "alerts.csv", ALERTS) as add_alert,
    ):
        for each in participants:
            add_participant(*participant_row(each))
            for row in alert_rows(each):
                add_alert(*row)
    with table(folder / "rejected.csv", REJECTED) as add_rejection:
        for rejection in sorted(rejections, key=lambda each: (each.file, each.row)):
            add_rejection(rejection.file, rejection.row, rejection.reason)


def add_contacts(add_row: AddRow, participant: Participant) -> None:
    for each in participant.actions:
        if each.kind == "contact":
            time = datetime.fromtimestamp(each.at, UTC).isoformat(timespec="seconds")
            add_row(participant.id, time, each.by, each.method, each.outcome, each.note)


def cell(value: object) -> object:
    if isinstance(value, str):  # a spreadsheet would run some text as a formula
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    if isinstance(value, float):
        return round(value, 9)
    return str(value).lower() if isinstance(value, bool) else value
