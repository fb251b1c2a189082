"""The folder of scheduled snapshots. Each is a folder that `weighpoint import` restores."""

import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from streams import snapshot
from streams.errors import Unreadable
from streams.store import progress
from streams.store.contract import Receipt, Store
from streams.store.lists import DAMAGED

_ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class Archive:
    folder: Path
    every: float = 3600  # seconds; 0 for never
    keep: int = 3

    def snapshots(self, store: Store | None = None) -> list[tuple[Path, snapshot.Header]]:
        """Newest first. Given a store, only those taken of it or of one that it continues."""
        found = []
        for path in self.folder.glob(f"*/{snapshot.FILE}"):
            with suppress(Unreadable):
                found.append((path, snapshot.header(path)))
        if store:
            lineage = _named(store.marks(), snapshot.LINEAGE)
            found = [each for each in found if lineage & each[1].marks.keys()]
        return sorted(found, key=lambda each: -each[1].taken_at)

    def is_due(self, store: Store, now: float) -> bool:
        if not self.every:
            return False
        if not (own := self.snapshots(store)):
            return next(store.participant_ids(), None) is not None
        marks, (_, newest) = store.marks(), own[0]
        joined = _named(marks, progress.JOINED)
        # A store that was rebuilt from an older one would undo these.
        urgent = (marks.get(name, 0) for name in (progress.LAST_ERASURE, progress.LAST_REVOCATION))
        return (
            newest.taken_at <= max(now - self.every, *urgent)
            or any(newest.marks.get(name) != marks[name] for name in joined)  # a new topic
        )

    def take(self, store: Store, now: float) -> Path:
        if not _named(store.marks(), snapshot.LINEAGE):
            store.write([], Receipt({f"{snapshot.LINEAGE}{uuid.uuid4().hex}": 1}))
        name = f"{datetime.fromtimestamp(now, UTC):%Y-%m-%dT%H%M%S.%fZ}"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            snapshot.write(store, self.folder / name / snapshot.FILE, now)
        finally:
            with suppress(OSError):
                (self.folder / name).rmdir()  # only if it is empty
        self._prune(store, now)
        return self.folder / name

    def _prune(self, store: Store, now: float) -> None:
        erased_at = store.marks().get(progress.LAST_ERASURE, 0)
        needed_for_repair = store.count(DAMAGED) > 0
        for place, (path, header) in enumerate(self.snapshots(store)):
            outdated = place >= self.keep and not needed_for_repair
            if outdated or (place and header.taken_at < erased_at):
                shutil.rmtree(path.parent, ignore_errors=True)
        for partial in self.folder.glob("*/*.partial"):  # of a process that was killed
            with suppress(OSError):
                if partial.stat().st_mtime < max(now - _ABANDONED_SECONDS, erased_at):
                    partial.unlink()
                    partial.parent.rmdir()


def _named(marks: progress.Marks, prefix: str) -> set[str]:
    return {name for name in marks if name.startswith(prefix)}
