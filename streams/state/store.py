"""What a store of states promises. It may lose or refuse anything: the log has it all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence

from streams.monitor.states import States
from streams.state.packing import Patches

Save = Callable[[int], None]  # it is given the number of the commit that the states follow


class Store(ABC):
    """Safe from any thread or process. A passing fault raises Unavailable."""

    @abstractmethod
    def load(self, keys: Sequence[str], generation: int) -> tuple[list[bytes], int]:
        """Each state, empty where there is none; and the latest commit that it has heard of."""

    @abstractmethod
    def saving(self, states: States, patches: Patches, generation: int) -> Save:
        """Gets ready to save these, while they are in the processor's cache. It keeps only the
        bytes to write, so the thread that writes them has little else to do than wait."""

    @abstractmethod
    def erase(self, keys: Collection[str]) -> None: ...

    def remember_erased(self, keys: Collection[str], identity: int) -> set[str]:
        """Adds to the installation's erased keys, and returns them all. A store that is inside
        the database keeps none, since a restore would take them back too."""
        return set()

    def probe(self) -> None:  # noqa: B027
        """Raises unless it takes writes. One in the database is as well as the database is."""

    def compact(self) -> bool:
        """Rewrites its own files without what was erased. False if it is not allowed to."""
        return True

    def close(self) -> None:  # noqa: B027
        pass
