"""A folder of trained models, followed while it changes; and the starters."""

import logging
from functools import cache
from pathlib import Path

import models_onnx
from streams.errors import WeighpointError
from streams.models.card import NAMES, Name
from streams.models.model import Model, load

STARTERS = Path(models_onnx.__file__).parent

log = logging.getLogger(__name__)

Version = tuple[int, int, int] | None


@cache
def starter(name: Name) -> Model:
    return load(STARTERS, name)


class Folder:
    """A bad model is an error only at the start."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise WeighpointError(f"The models folder {path} does not exist.")
        self._path = path
        self._seen = {name: self._versions(name) for name in NAMES}
        self.models = {name: load(path, name) for name in NAMES if any(self._seen[name])}
        self.problems: dict[Name, str] = {}  # why a model's files were not taken

    def look(self) -> bool:
        """True if `models` has changed."""
        before = self.models
        for name in NAMES:
            if (versions := self._versions(name)) != self._seen[name]:
                self._seen[name] = versions
                self._reload(name)
        return self.models is not before

    def _reload(self, name: Name) -> None:
        # Files that vanish count as a fault too. Going back to the starter in the middle of a
        # copy would resolve every risk alert and then send them all again.
        try:
            model = load(self._path, name)
        except WeighpointError as error:
            self.problems = self.problems | {name: str(error)}
            log.warning("Keeping the %s model that was running. %s", name, error)
        else:
            # New dictionaries, since other threads may be reading the old ones.
            self.models = self.models | {name: model}
            self.problems = {each: why for each, why in self.problems.items() if each != name}
            log.info("Now serving %s %s.", name, model.card.version)

    def _versions(self, name: Name) -> list[Version]:
        return [_version(self._path / f"{name}.{kind}") for kind in ("onnx", "json")]


def _version(path: Path) -> Version:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError:  # such as a folder that this user may not read, which must not pass for empty
        return 0, 0, 0
    return status.st_ino, status.st_size, status.st_ctime_ns
