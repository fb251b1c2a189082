"""A string of bytes for each person of a batch, of which most is never copied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streams.monitor.ragged import Ints, sizes_of


@dataclass
class Blobs:
    """Each is a span of the value that was loaded for that person, and then what was added."""

    loaded: list[bytes]
    spans: Ints  # a row for each person: where it begins and ends
    added: list[bytes]

    @staticmethod
    def of(each: list[bytes]) -> "Blobs":
        return Blobs([b""] * len(each), np.zeros((len(each), 2), np.int64), each)

    @staticmethod
    def within(loaded: Sequence[bytes], begin: Ints | int, end: Ints) -> "Blobs":
        spans = np.empty((len(loaded), 2), np.int64)
        spans[:, 0], spans[:, 1] = begin, end
        return Blobs(list(loaded), spans, [b""] * len(loaded))

    def __getitem__(self, person: int) -> bytes:
        begin, end = self.spans[person].tolist()
        return self.loaded[person][begin:end] + self.added[person]

    def __setitem__(self, person: int, blob: bytes) -> None:
        self.loaded[person], self.spans[person], self.added[person] = b"", 0, blob

    def __iter__(self) -> Iterator[bytes]:
        columns = zip(self.loaded, self.spans.tolist(), self.added, strict=True)
        return (loaded[begin:end] + added for loaded, (begin, end), added in columns)

    @property
    def loaded_sizes(self) -> Ints:
        sizes: Ints = self.spans[:, 1] - self.spans[:, 0]
        return sizes

    @property
    def sizes(self) -> Ints:
        return self.loaded_sizes + sizes_of(self.added)

    def copy(self) -> "Blobs":
        return Blobs(self.loaded.copy(), self.spans.copy(), self.added.copy())

    def take(self, who: Ints) -> "Blobs":
        places, loaded, added = who.tolist(), self.loaded, self.added
        return Blobs([loaded[i] for i in places], self.spans[who], [added[i] for i in places])

    def put(self, who: Ints, blobs: "Blobs") -> None:
        """The reverse of `take`."""
        self.spans[who] = blobs.spans
        for person, loaded, added in zip(who.tolist(), blobs.loaded, blobs.added, strict=True):
            self.loaded[person], self.added[person] = loaded, added
