"""Refusals that say more than a message can."""

from collections.abc import Mapping

from streams.errors import WeighpointError


class Doubt(WeighpointError):
    """It may be meant, but is more often a slip. Sent again with `anyway`, it is saved."""


class RowsRefused(WeighpointError):
    """A change to several people, none of which was made."""

    def __init__(self, faults: Mapping[str, WeighpointError], names: Mapping[str, str]) -> None:
        self.rows = {id: str(fault).removeprefix("Not saved: ") for id, fault in faults.items()}
        self.doubt = all(isinstance(fault, Doubt) for fault in faults.values())
        listed = " ".join(f"{names[id]}: {text}" for id, text in self.rows.items())
        super().__init__(f"Nothing was saved. {listed}")
