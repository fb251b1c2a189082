"""Refuses a request that is too large, in a way that its sender can read."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_DISCARDED_LIMITS = 10  # a body that is announced as larger still is not waited for
_DISCARD_SECONDS = 10


class BodyLimit:
    """Most clients send a whole body before they read. Closing on one that is still sending resets
    the connection, and the answer is lost. So the rest of a body is discarded before any answer."""

    def __init__(self, app: ASGIApp, megabytes: float) -> None:
        self._app, self._limit = app, int(megabytes * 1e6)
        self._refusal = f"This is over the limit of {megabytes:g} MB. Send it in smaller parts."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        announced, read = int(headers.get("content-length", 0)), 0
        is_coming = "expect" not in headers and announced <= _DISCARDED_LIMITS * self._limit

        async def next_part() -> Message:
            nonlocal read, is_coming
            message = await receive()
            read, is_coming = read + len(message.get("body", b"")), message.get("more_body", False)
            return message

        async def within_limit() -> Message:
            if announced <= self._limit:
                message = await next_part()
                if read <= self._limit:
                    return message
            raise HTTPException(413, self._refusal)

        async def after_the_body(message: Message) -> None:
            if is_coming and message["type"] == "http.response.start":
                with suppress(TimeoutError):
                    async with asyncio.timeout(_DISCARD_SECONDS):
                        while is_coming and read <= _DISCARDED_LIMITS * self._limit:
                            await next_part()
            await send(message)

        await self._app(scope, within_limit, after_the_body)
