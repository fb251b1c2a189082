"""A worker: Faust's agent feeds the engine, and loops move the watermark, midnight and outbox."""

import asyncio
import logging
import signal
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import faust
from aiokafka.errors import KafkaError
from faust.exceptions import ConsumerNotStarted
from mode import CrashingSupervisor

from streams.database.outbox import ALERTS_QUEUE
from streams.engine.engine import Engine
from streams.engine.sweep import sweep
from streams.errors import Unavailable
from streams.kafka.app import create_app, folded_topic
from streams.kafka.cluster import Cluster
from streams.kafka.inbox import Inbox
from streams.kafka.ingest import Ingest
from streams.kafka.publisher import QUEUES, Publisher
from streams.kafka.reader import Fetch, Reader
from streams.kafka.topic import Progress, StartOver
from streams.kafka.watermark import Watermark
from streams.runtime.health import Health, Patience

log = logging.getLogger(__name__)
T = TypeVar("T")
_Task = asyncio.Task[Any]

_TICK_SECONDS, _GATHER_SECONDS = 0.5, 0.2
_DRAIN_SECONDS = 10
_TURN_SECONDS = 5  # after which a backlog lets midnight and the waiting alerts have theirs


class Worker:
    def __init__(
        self, engine: Engine, cluster: Cluster, health: Health, session_seconds: float
    ) -> None:
        """Raises Unavailable while a server is down."""
        self._engine, self._cluster, self._health = engine, cluster, health
        self._session_seconds = session_seconds
        self._stopping, self._alerted = asyncio.Event(), asyncio.Event()
        self._is_drained = False
        # Blocking work leaves the event loop free to heartbeat. Each kind has one thread, so
        # events and midnight are never worked on at once.
        self._threads: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))

        cluster.create_topics()
        with ExitStack() as clients:
            admin = clients.enter_context(closing(cluster.admin()))
            first, second = (
                clients.enter_context(closing(Reader(cluster, cluster.events))) for _ in range(2)
            )
            if not (topic := cluster.describe(admin).get(cluster.events)):
                raise Unavailable(f"The topic {cluster.events} is not there yet.")
            with cluster.reachable():
                (group,) = admin.list_group_offsets(cluster.namespace).values()
            committed = {p.partition: o.offset for p, o in group.items() if p[0] == cluster.events}
            progress = Progress(engine.db, topic.id, committed)
            self._ingest = Ingest(engine, progress, first, cluster.events, self._pulse)
            self._watermark = Watermark(engine, progress, cluster, admin, second)
            self._clients = clients.pop_all()
        self._loop = asyncio.new_event_loop()
        self._inbox = Inbox(self._loop)

    def run(self) -> None:
        """Until SIGINT or SIGTERM. Raises what failed, or StartOver. The process must end next."""
        with tempfile.TemporaryDirectory(prefix="weighpoint-") as datadir:
            # Not asyncio.run, which would wait for any of Faust's tasks that ignore cancelling.
            asyncio.set_event_loop(self._loop)
            self._loop.run_until_complete(self._serve(Path(datadir)))

    async def _serve(self, datadir: Path) -> None:
        app = create_app(self._cluster, datadir, self._session_seconds)
        topic = folded_topic(app, self._cluster.events)
        # Under any other supervisor, an agent that raises is restarted and its batch is lost.
        app.agent(topic, name="monitor", supervisor_strategy=CrashingSupervisor)(self._monitor)
        for signum in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signum, self._stopping.set)

        start = asyncio.create_task
        consuming, working = start(self._consume(app)), start(self._work())
        publishing = [start(self._publish(queue)) for queue in QUEUES]
        others: list[_Task] = [
            start(self._keep_time(app)),
            start(self._sweep()),
            start(self._stopping.wait()),
        ]
        tasks = [consuming, working, *publishing, *others]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        self._stopping.set()
        for task in others:
            task.cancel()
        if working in done:
            working.result()  # the engine failed, so nothing more is acknowledged
        with suppress(TimeoutError, Unavailable):
            draining = asyncio.shield(self._drain(app, working, publishing))
            await asyncio.wait_for(draining, _DRAIN_SECONDS)
        for task in done:
            task.result()

    async def _drain(self, app: faust.App, working: _Task, publishing: list[_Task]) -> None:
        """Finishes the batches in hand, commits, leaves the group, and sends what is waiting."""
        self._inbox.arrived.set()
        await working
        if app.started:
            await app.stop()
        self._is_drained = True
        await asyncio.wait(publishing)
        await self._on("watermark", self._clients.close)

    async def _consume(self, app: faust.App) -> None:
        try:
            await app.start()
            log.info("Consuming %s", self._cluster.events)
            await app.wait_until_stopped()
        except (KafkaError, OSError) as error:
            raise StartOver(f"Faust could not start: {error!r}.") from None
        if not self._stopping.is_set():
            raise StartOver("Faust stopped.")

    async def _monitor(self, stream: Any) -> None:
        """The Faust agent. Each of its events is one partition's fetch."""
        async for event in stream.noack().events():
            await self._inbox.put(event)

    async def _work(self) -> None:
        while await self._inbox.arrived.wait() and not self._stopping.is_set():
            self._inbox.arrived.clear()
            await self._patiently_on("engine", self._take_turn)

    def _take_turn(self) -> None:
        """On the engine's thread: all that has arrived goes into the log, and is acknowledged."""
        more = partial(self._more_until, time.monotonic() + _TURN_SECONDS)
        if fetches := self._inbox.take():
            for stored in self._ingest.consume(fetches, more):
                if stored.alerted and not self._inbox.is_full:
                    self._loop.call_soon_threadsafe(self._alerted.set)  # wakes `_publish`
                self._inbox.acknowledge(stored.offsets)

    def _more_until(self, ends: float, expected: Mapping[int, int]) -> Fetch | None:
        is_over = self._stopping.is_set() or time.monotonic() > ends
        return None if is_over else self._inbox.take_next(expected)

    async def _keep_time(self, app: faust.App) -> None:
        before: dict[int, range] = {}
        catching_up: _Task | None = None
        while True:
            unread = await self._patiently_on("watermark", self._watermark.advance)
            own = await _positions(app)
            waiting = [p for p in unread if p in own or not own]
            stuck = [p for p in waiting if p in before and before[p].start == unread[p].start]
            before = unread
            if len(stuck) < len(waiting) or not waiting:
                self._health.beat("the consumer")
            if catching_up and catching_up.done():
                catching_up.result()
                catching_up = None
            # Faust is past what the log lacks, and no further message comes to show the gap.
            idle = [] if self._inbox else stuck
            passed = {
                p: min(own[p], unread[p].stop) for p in idle if own.get(p, 0) > unread[p].start
            }
            if passed and not catching_up:
                step = partial(self._ingest.catch_up, passed)
                catching_up = asyncio.create_task(self._patiently_on("engine", step))
            await asyncio.sleep(_TICK_SECONDS)

    async def _sweep(self) -> None:
        while True:
            swept = await self._patiently_on("engine", partial(sweep, self._engine))
            if any(applied.transitions for applied in swept):
                self._alerted.set()
            if not swept:
                await asyncio.sleep(_TICK_SECONDS)

    async def _publish(self, queue: str) -> None:
        """Messages gather for a moment, since a round costs the same. Alerts go at once, unless
        there is a backlog."""
        wanted = self._alerted if queue == ALERTS_QUEUE else asyncio.Event()
        publisher = Publisher(queue, self._engine, self._cluster, partial(self._on, queue))
        while True:
            wanted.clear()
            is_last = self._is_drained
            if await self._patiently(f"outbox {queue}", publisher.publish):
                continue
            if is_last:
                return await publisher.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(wanted.wait(), _GATHER_SECONDS)

    async def _patiently_on(self, thread: str, work: Callable[[], T]) -> T:
        return await self._patiently(thread, partial(self._on, thread, work))

    async def _patiently(self, name: str, step: Callable[[], Awaitable[T]]) -> T:
        """Outlasts a passing fault. Every step is safe to repeat."""
        patience = Patience(self._health, f"the {name}")
        while True:
            try:
                result = await step()
            except Unavailable as fault:
                if self._stopping.is_set():
                    raise
                self._health.beat("the consumer")
                await asyncio.sleep(patience.after(fault))
            else:
                patience.rewarded()
                return result

    def _on(self, thread: str, work: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads[thread], work)

    def _pulse(self) -> None:
        """A long catch-up is progress, and must not hold up a shutdown."""
        self._health.beat("the engine")
        self._health.beat("the consumer")
        if self._stopping.is_set():
            raise Unavailable("The worker is stopping.")


async def _positions(app: faust.App) -> dict[int, int]:
    """Where Faust will read next in each partition that is this worker's."""
    positions = {}
    if app.started and not app.rebalancing:
        # A rebalance may take the partition away meanwhile, and without a broker none answers.
        with suppress(KafkaError, ConsumerNotStarted, TimeoutError):
            for place in app.consumer.assignment():
                position = await asyncio.wait_for(app.consumer.position(place), 5)
                positions[place.partition] = position or 0
    return positions
