"""Requests that come at the same time share one commit, which costs the same for one or many."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


class Pool(Generic[Asked, Answer]):
    """One caller at a time does the work of all who are waiting. Nobody waits for company."""

    def __init__(self, work: Callable[[list[Asked]], Sequence[Answer]]) -> None:
        self._work, self._turn = work, threading.Condition()
        self._waiting: list[tuple[Asked, Future[Answer]]] = []
        self._busy = False

    def __call__(self, asked: Asked) -> Answer:
        answer = Future[Answer]()
        with self._turn:
            self._waiting.append((asked, answer))
            self._turn.wait_for(lambda: answer.done() or not self._busy)
            if answer.done():
                return answer.result()
            taken, self._waiting, self._busy = self._waiting, [], True
        try:
            results = self._work([each for each, _ in taken])
            for (_, theirs), result in zip(taken, results, strict=True):
                theirs.set_result(result)
        except BaseException as error:
            for _, theirs in taken:
                theirs.set_exception(error)
        finally:
            with self._turn:
                self._busy = False
                self._turn.notify_all()
        return answer.result()
