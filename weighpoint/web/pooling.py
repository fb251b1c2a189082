"""Requests that come at the same time share one piece of work, such as a commit."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Pool(Generic[Asked, Answer]):
    """One thread does the work of all who are waiting. Nobody waits for company."""

    def __init__(self, work: Callable[[list[Asked]], Sequence[Answer]]) -> None:
        self._work, self._thread = work, ThreadPoolExecutor(1)
        self._waiting = deque[tuple[Asked, Future[Answer]]]()

    async def __call__(self, asked: Asked) -> Answer:
        answer = Future[Answer]()
        answer.set_running_or_notify_cancel()  # so that one who gives up cancels nothing
        self._waiting.append((asked, answer))
        self._thread.submit(self._serve)
        return await asyncio.wrap_future(answer)

    def _serve(self) -> None:
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        try:
            results = self._work([asked for asked, _ in taken]) if taken else []
        except Exception as error:
            for _, answer in taken:
                answer.set_exception(error)
        else:
            for (_, answer), result in zip(taken, results, strict=True):
                answer.set_result(result)
