"""Files that wait between their preview and the manager's yes. They stay in memory."""

import secrets
import threading
import time
from typing import NamedTuple

_KEPT = 8
_SECONDS = 1800


class Upload(NamedTuple):
    owner: str
    name: str
    data: bytes
    at: float
    claimed: bool = False


class Uploads:
    def __init__(self) -> None:
        self._waiting: dict[str, Upload] = {}
        self._lock = threading.Lock()

    def add(self, owner: str, name: str, data: bytes) -> str:
        key = secrets.token_urlsafe()
        with self._lock:
            self._waiting[key] = Upload(owner, name, data, time.monotonic())
        self.forget_old()
        return key

    def get(self, key: str, owner: str) -> Upload | None:
        upload = self._waiting.get(key)
        return upload if upload and upload.owner == owner else None

    def claim(self, key: str) -> bool:
        """True only once, so that a double click makes one import."""
        with self._lock:
            upload = self._waiting.get(key)
            if upload and not upload.claimed:
                self._waiting[key] = upload._replace(data=b"", claimed=True)
            return bool(upload and not upload.claimed)

    def give_back(self, key: str, upload: Upload) -> None:
        with self._lock:
            self._waiting[key] = upload

    def forget_old(self) -> None:
        with self._lock:
            newest, since = list(self._waiting.items())[-_KEPT:], time.monotonic() - _SECONDS
            self._waiting = {key: upload for key, upload in newest if upload.at > since}
