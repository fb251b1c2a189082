"""The folder of a SQLite database's scheduled backups. `weighpoint import` restores each."""

import os
import shutil
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import delete

from streams.database import erasure, export, installation, snapshot, tables
from streams.database.connection import Database
from streams.database.opening import open_database
from streams.database.sqlite import Sqlite
from streams.errors import Unavailable, WeighpointError

_NAME = "%Y-%m-%dT%H%M%S.%fZ"
_ABANDONED_SECONDS = 3600
_LEFT_OUT = (
    *(tables.sessions, tables.invitations, tables.secrets),  # a copy must not let anyone in
    *(tables.states, tables.state_bodies, tables.leases),
)


@dataclass(frozen=True)
class Backups:
    folder: Path
    every: float = 3600  # seconds; 0 for never
    keep: int = 3

    def taken(self, db: Database) -> list[tuple[float, Path]]:
        """This database's own, newest first. Another's are never pruned: they may be all that is
        left of it."""
        found, own = [], installation.read(db).identity
        for marker in self.folder.glob(f"*/of-{own}"):
            with suppress(ValueError):
                at = datetime.strptime(marker.parent.name, _NAME).replace(tzinfo=UTC)
                found.append((at.timestamp(), marker.parent))
        return sorted(found, reverse=True)

    def is_due(self, db: Database, now: float) -> bool:
        if not self.every or not isinstance(db, Sqlite):
            return False
        found = installation.read(db)
        if not (taken := self.taken(db)):
            return bool(found.commits or found.last_revocation)
        # Restoring a backup from before a revocation would undo it.
        return taken[0][0] <= max(now - self.every, found.last_revocation or 0)

    def take(self, db: Sqlite, now: float) -> Path:
        folder, before = (
            self.folder / f"{datetime.fromtimestamp(now, UTC):{_NAME}}",
            erasure.keys(db),
        )
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)

        def copy(partial: Path) -> None:
            with db.connection() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(partial),))

        try:
            _replace(folder / snapshot.COPY, copy)
            if erasure.keys(db) != before:
                raise Unavailable("Someone was erased meanwhile, so it is taken again.")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        (folder / f"of-{installation.read(db).identity}").touch()
        for _, old in self.taken(db)[self.keep :]:
            shutil.rmtree(old, ignore_errors=True)
        self._remove_partial(now - _ABANDONED_SECONDS)
        return folder

    def erase(self, participant_id: str, now: float) -> int:
        """From every backup in the folder, whichever database it is of. Returns their number."""
        self._remove_partial(float("inf"))
        files = [*self.folder.glob(f"*/{snapshot.COPY}"), *self.folder.glob(f"*/{snapshot.LINES}")]
        for file in files:

            def without_them(partial: Path, file: Path = file) -> None:
                with closing(open_database(str(partial))) as copy:
                    deque(export.restore(copy, snapshot.parts(file), snapshot.name_of(file)), 0)
                    erasure.erase(copy, participant_id, now)

            try:
                _replace(file.with_name(snapshot.COPY), without_them)
                if file.name == snapshot.COPY:
                    continue
            except Unavailable:
                raise
            except WeighpointError:  # it cannot be restored either, and is deleted
                pass
            file.unlink()
        return len(files)

    def _remove_partial(self, before: float) -> None:
        """What a process that was killed has left."""
        for partial in self.folder.glob("*/*.partial*"):
            with suppress(OSError):
                if partial.stat().st_mtime < before:
                    partial.unlink()


def _replace(path: Path, fill: Callable[[Path], None]) -> None:
    """The file is private and one alone, and appears whole or not at all."""
    partial = path.with_suffix(".partial")
    partial.touch(mode=0o600)
    try:
        fill(partial)
        with closing(Sqlite(partial)) as copy:
            for table in _LEFT_OUT:
                copy.run(delete(table))
            copy.compact()
            copy.engine.dispose()
            copy.pragma("journal_mode = DELETE")
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
