"""A string of bytes for each person of a batch, such as their packed entries.

The usual batch only adds a few bytes to each. So a blob is held as two pieces: a span of the value
that was loaded for that person, which is never copied, and then whatever was added to it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streams.monitor.ragged import Ints, sizes_of

# The columns of `marks`: where the span begins and ends, and the sizes of the two pieces.
BEGIN, END, LOADED, ADDED = range(4)


@dataclass
class Blobs:
    """Both arrays have a row for each person."""

    pieces: NDArray[Any]  # two `bytes`: what was loaded, and what was added
    marks: Ints

    @staticmethod
    def of(each: Sequence[bytes]) -> "Blobs":
        blobs = Blobs.within([b""] * len(each))
        blobs.append(np.arange(len(each)), each)
        return blobs

    @staticmethod
    def within(loaded: Sequence[bytes], begin: Ints | int = 0, end: Ints | int = 0) -> "Blobs":
        pieces, marks = np.empty((len(loaded), 2), object), np.zeros((len(loaded), 4), int)
        pieces[:, 0], pieces[:, 1] = np.fromiter(loaded, object, len(loaded)), b""
        marks[:, BEGIN], marks[:, END], marks[:, LOADED] = begin, end, sizes_of(loaded)
        return Blobs(pieces, marks)

    def __getitem__(self, person: int) -> bytes:
        loaded, added = self.pieces[person].tolist()
        begin, end, _, _ = self.marks[person].tolist()
        blob: bytes = loaded[begin:end] + added
        return blob

    def __setitem__(self, person: int, blob: bytes) -> None:
        self.pieces[person, 0], self.pieces[person, 1] = b"", blob
        self.marks[person] = 0, 0, 0, len(blob)

    def __iter__(self) -> Iterator[bytes]:
        rows = zip(self.pieces.tolist(), self.marks.tolist(), strict=True)
        return (loaded[begin:end] + added for (loaded, added), (begin, end, _, _) in rows)

    @property
    def added(self) -> list[bytes]:
        added: list[bytes] = self.pieces[:, 1].tolist()
        return added

    @property
    def loaded_sizes(self) -> Ints:
        return self.marks[:, END] - self.marks[:, BEGIN]

    @property
    def sizes(self) -> Ints:
        return self.loaded_sizes + self.marks[:, ADDED]

    def append(self, who: Ints, more: Sequence[bytes]) -> None:
        """Adds to the end of these people's blobs. Nobody may be in `who` twice."""
        self.pieces[who, 1] += np.fromiter(more, object, len(more))
        self.marks[who, ADDED] += sizes_of(more)

    def end_to_end(self) -> NDArray[np.uint8]:
        """All the pieces in one array, each loaded value whole. `marks` finds the blobs in it."""
        return np.frombuffer(b"".join(self.pieces.ravel().tolist()), np.uint8)

    def copy(self) -> "Blobs":
        return Blobs(self.pieces.copy(), self.marks.copy())

    def take(self, who: Ints) -> "Blobs":
        return Blobs(self.pieces.take(who, axis=0), self.marks.take(who, axis=0))

    def put(self, who: Ints, blobs: "Blobs") -> None:
        """The reverse of `take`."""
        self.pieces[who], self.marks[who] = blobs.pieces, blobs.marks
