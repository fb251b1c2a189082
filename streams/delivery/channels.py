"""The two ways out: a signed webhook, and whatever Apprise can reach."""

import logging
from copy import copy
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from hashlib import blake2b
from typing import Any, cast

import httpx
from apprise import Apprise, AppriseAsset, NotifyFormat
from standardwebhooks import Webhook

from streams.errors import WeighpointError

TIMEOUT_SECONDS = 10
_LONGEST_RETRY_AFTER = 24 * 3600
_NO_ANSWER_AT_GATEWAY = (502, 504)


class Undelivered(Exception):
    """Its message is shown to managers, so it never holds a URL: those carry passwords."""

    def __init__(self, reason: str, retry_after: float = 0, *, partly: bool = False) -> None:
        super().__init__(reason)
        self.retry_after, self.partly = retry_after, partly  # `partly`: other recipients have it


class Refused(Undelivered):
    """The receiver is known not to have taken it. After any other failure, it may have."""


class WebhookChannel:
    def __init__(self, url: str, secret: str) -> None:
        self._url, self._signer = url, Webhook(secret)
        self._client = httpx.Client(timeout=TIMEOUT_SECONDS)  # it follows no redirect

    def send(self, id: str, body: bytes) -> None:
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/cloudevents+json",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(id, now, body.decode()),
        }
        try:
            # Streamed, so that an answer without end is never read.
            with self._client.stream("POST", self._url, content=body, headers=headers) as answer:
                if not answer.is_success:
                    wait = _seconds(answer.headers.get("retry-after", ""), now)
                    kind = Undelivered if answer.status_code in _NO_ANSWER_AT_GATEWAY else Refused
                    raise kind(f"It answered {answer.status_code}.", wait)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Refused(f"It cannot be reached ({type(error).__name__}).") from None
        except httpx.HTTPError as error:
            raise Undelivered(f"It gave no answer ({type(error).__name__}).") from None


class AppriseChannel:
    def __init__(self, name: str, url: str) -> None:
        logging.getLogger("apprise").propagate = False  # its warnings quote addresses
        asset = AppriseAsset(
            app_id="Weighpoint", app_desc="Weighpoint", image_url_mask="", image_url_logo=""
        )
        services = Apprise(asset=asset)
        if not services.add(url):
            raise WeighpointError(
                f"Settings: notify.{name}.apprise is not a URL that Apprise knows."
            )
        # Apprise only says whether every recipient took a message, so each is sent their own.
        self.recipients: dict[str, Apprise] = {}
        for service in services:
            targets = getattr(service, "targets", None)
            for target in targets if isinstance(targets, list) and targets[1:] else [None]:
                one: Any = copy(service)
                if target is not None:
                    one.targets = [target]
                    if target != cast(list[object], targets)[0] and hasattr(one, "cc"):
                        one.cc, one.bcc = set(), set()  # they get the first one's copy
                key = blake2b(repr((one.url(), target)).encode(), digest_size=6).hexdigest()
                self.recipients[key] = Apprise(one, asset=asset)

    def send(self, recipient: str, title: str, body: str) -> bool:
        return bool(self.recipients[recipient].notify(body, title, body_format=NotifyFormat.TEXT))


def _seconds(retry_after: str, now: datetime) -> float:
    """Retry-After is a number of seconds or an HTTP date."""
    try:
        if retry_after.isdecimal():
            return min(int(retry_after), _LONGEST_RETRY_AFTER)
        wait = parsedate_to_datetime(retry_after).timestamp() - now.timestamp()
    except (ValueError, OverflowError):
        return 0
    return min(max(wait, 0), _LONGEST_RETRY_AFTER)
