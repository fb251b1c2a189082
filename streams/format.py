"""The version of everything stored: packed states, the stores' layouts, and snapshots."""

from streams.errors import WeighpointError

FORMAT = 1


def check_format(found: int) -> None:
    if found > FORMAT:
        raise WeighpointError(
            f"The stored data has format {found}, and this version reads up to {FORMAT}. "
            "Upgrade Weighpoint."
        )
