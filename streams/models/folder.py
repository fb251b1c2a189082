"""A folder of models, followed while it changes."""

import logging
import time
from pathlib import Path

import models_onnx
from streams.errors import WeighpointError
from streams.models.card import NAMES, Name
from streams.models.model import Model, load

STARTERS = Path(models_onnx.__file__).parent
LOOK_SECONDS = 2.0

log = logging.getLogger(__name__)
Mark = tuple[tuple[int, int, int] | None, ...]


class Folder:
    """Starters fill in for whatever it lacks. A bad model is an error only at the start."""

    def __init__(self, path: Path | None) -> None:
        if path and not path.is_dir():
            raise WeighpointError(f"The models folder {path} does not exist.")
        self._path, self._looked = path, time.monotonic()
        self._marks = {name: self._mark(name) for name in NAMES}
        self._models = {
            name: load(path if path and any(self._marks[name]) else STARTERS, name)
            for name in NAMES
        }
        self.problems: dict[Name, str] = {}

    def current(self) -> dict[Name, Model]:
        if self._path and time.monotonic() - self._looked >= LOOK_SECONDS:
            self._looked = time.monotonic()
            for name in NAMES:
                if (mark := self._mark(name)) != self._marks[name]:
                    self._marks[name] = mark
                    self._reload(self._path, name)
        return self._models

    def _reload(self, path: Path, name: Name) -> None:
        # Files that vanish count as a fault too. Going back to the starter in the middle of a
        # copy would resolve every risk alert and then send them all again.
        try:
            model = load(path, name)
        except WeighpointError as error:
            self.problems = self.problems | {name: str(error)}
            log.warning("Keeping the %s model that was running. %s", name, error)
        else:
            # New dictionaries, since other threads may be reading the old ones.
            self._models = self._models | {name: model}
            self.problems = {each: why for each, why in self.problems.items() if each != name}
            log.info("Now serving %s %s.", name, model.card.version)

    def _mark(self, name: Name) -> Mark:
        """Differs once the model or its card has changed."""
        paths = [self._path / f"{name}.{kind}" for kind in ("onnx", "json")] if self._path else []
        return tuple(map(_version, paths))


def _version(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError:  # such as a folder that this user may not read, which must not pass for empty
        return 0, 0, 0
    return status.st_ino, status.st_size, status.st_ctime_ns
