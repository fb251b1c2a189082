"""How far each partition of the events topic has been read, kept as the store's marks."""

from collections.abc import Mapping

Marks = Mapping[str, float]
_OFFSET, _READ_TO = "offset:", "read_to:"


def offset_marks(offsets: Mapping[int, int]) -> dict[str, float]:
    """Every message before these offsets is in the store."""
    return {f"{_OFFSET}{partition}": offset for partition, offset in offsets.items()}


def read_to_marks(times: Mapping[int, float]) -> dict[str, float]:
    """Every message produced before these times is in the store."""
    return {f"{_READ_TO}{partition}": time for partition, time in times.items()}


def stored_offset(marks: Marks, partition: int) -> int:
    return int(marks.get(f"{_OFFSET}{partition}", 0))


def watermark(marks: Marks) -> float | None:
    """The time to which every partition has been read. None if no worker feeds this store."""
    return min((time for name, time in marks.items() if name.startswith(_READ_TO)), default=None)
