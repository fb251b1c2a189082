"""A worker: Faust's agent feeds the engine, and loops move the watermark, deadlines and outbox."""

import asyncio
import logging
import signal
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import faust
from aiokafka.errors import KafkaError
from faust.exceptions import ConsumerNotStarted
from mode import CrashingSupervisor

from streams.archive import Archive
from streams.engine import BATCH, Engine
from streams.errors import Unavailable
from streams.health import Health, Patience
from streams.kafka.app import create_app, raw_topic
from streams.kafka.batches import batches
from streams.kafka.cluster import Cluster
from streams.kafka.ingest import Ingest
from streams.kafka.ledger import Ledger, StartOver, StoreLost
from streams.kafka.publisher import Publisher
from streams.kafka.reader import Raw, Reader
from streams.kafka.recovery import Recovery
from streams.kafka.watermark import Watermark
from streams.store import progress

log = logging.getLogger(__name__)
T = TypeVar("T")

_TICK_SECONDS = 0.5
_DRAIN_SECONDS = 10


@dataclass(frozen=True)
class Timing:
    settle: float  # see Engine.apply
    session: float  # how long a dead worker keeps its partitions


class Worker:
    def __init__(
        self, engine: Engine, cluster: Cluster, archive: Archive, health: Health, timing: Timing
    ) -> None:
        """Raises Unavailable while a server is down."""
        self._engine, self._cluster, self._health, self._timing = engine, cluster, health, timing
        self._stopping, self._written = asyncio.Event(), asyncio.Event()
        self._joined = asyncio.Event()
        self._failure: Exception | None = None
        # Blocking work leaves the event loop free to heartbeat. Each kind has one thread, so
        # batches and deadlines take turns.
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
            self._ledger = Ledger(engine.store, topic.id, committed)
            self._recovery = Recovery(engine, cluster, archive, self._pulse)
            self._ingest = Ingest(engine, first, cluster.events, timing.settle, self._pulse)
            self._watermark = Watermark(
                engine.store, self._ledger, cluster, admin, second, engine.clock
            )
            self._publisher = Publisher(engine.store, cluster, engine.clock)
            clients.callback(self._publisher.close)
            self._clients = clients.pop_all()

    def run(self) -> None:
        """Until SIGINT or SIGTERM. Raises what failed, or StartOver. The process must end next."""
        with tempfile.TemporaryDirectory(prefix="weighpoint-") as datadir:
            # Not asyncio.run, which would wait for any of Faust's tasks that ignore cancelling.
            loop = asyncio.new_event_loop()
            asyncio.set_event_loop(loop)
            loop.run_until_complete(self._serve(Path(datadir)))

    async def _serve(self, datadir: Path) -> None:
        app = create_app(self._cluster, datadir, self._timing.session)
        topic = raw_topic(app, self._cluster.events)
        # Under any other supervisor, an agent that raises is restarted and its batch is lost.
        app.agent(topic, name="monitor", supervisor_strategy=CrashingSupervisor)(self._monitor)
        for signum in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signum, self._stopping.set)

        jobs = (self._consume(app), self._keep_time(app), self._sweep(), self._publish())
        tasks = [asyncio.create_task(job) for job in (*jobs, self._stopping.wait())]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        self._stopping.set()
        for task in tasks[1:]:
            task.cancel()
        if self._failure:
            raise self._failure
        with suppress(TimeoutError, Unavailable):
            await asyncio.wait_for(asyncio.shield(self._drain(app)), _DRAIN_SECONDS)
        for task in done:
            task.result()

    async def _drain(self, app: faust.App) -> None:
        """Finishes the batch in hand, commits, leaves the group, and sends what is waiting."""
        await self._on("engine", lambda: None)
        if app.started:
            await app.stop()
        while await self._on("outbox", self._publisher.publish):
            pass
        await self._on("watermark", self._clients.close)

    async def _consume(self, app: faust.App) -> None:
        await self._patiently("engine", partial(self._following, lambda *_: None))
        self._joined.set()
        try:
            await app.start()
            log.info("Consuming %s", self._cluster.events)
            await app.wait_until_stopped()
        except (KafkaError, OSError) as error:
            raise StartOver(f"Faust could not start: {error!r}.") from None
        if not self._stopping.is_set():
            raise StartOver("Faust stopped.")

    async def _monitor(self, stream: Any) -> None:
        async for batch in batches(stream):
            taken = (event.message for event in batch)
            messages = [Raw(m.partition, m.offset, m.value, m.timestamp) for m in taken]
            try:
                consume = partial(self._ingest.consume, messages)
                if await self._patiently("engine", partial(self._following, consume)):
                    self._written.set()
            except Exception as error:
                if not self._stopping.is_set():
                    self._failure = error
                    self._stopping.set()
                await stream.wait_until_stopped()  # and acknowledge nothing
                return
            for event in batch:
                event.ack()

    def _following(self, step: Callable[[progress.Log, dict[int, int]], T]) -> T:
        """Runs a step of the engine on a store that follows the topic, rebuilding it if need be."""
        try:
            on, stored, _ = self._ledger.read()
        except StoreLost:
            self._recovery.join(self._ledger.topic_id)
            on, stored, _ = self._ledger.read()
        return step(on, stored)

    async def _keep_time(self, app: faust.App) -> None:
        before: dict[int, range] = {}
        catching_up: asyncio.Task[None] | None = None
        await self._joined.wait()
        while True:
            unread = await self._patiently("watermark", self._watermark.advance)
            own = await _positions(app)
            waiting = [p for p in unread if p in own or not own]
            stuck = [p for p in waiting if p in before and before[p].start == unread[p].start]
            before = unread
            if len(stuck) < len(waiting) or not waiting:
                self._health.beat("the consumer")
            if catching_up and catching_up.done():
                catching_up = catching_up.result()
            # Faust is past what the store lacks, and no further message comes to show the gap.
            idle = set(stuck) - cast(Any, app.consumer).busy() if own and stuck else set()
            passed = {
                p: min(own[p], unread[p].stop) for p in idle if own.get(p, 0) > unread[p].start
            }
            if passed and not catching_up:
                step = partial(self._following, partial(self._ingest.catch_up, passed))
                catching_up = asyncio.create_task(self._patiently("engine", step))
            await asyncio.sleep(_TICK_SECONDS)

    async def _sweep(self) -> None:
        step = partial(self._following, lambda *_: self._engine.sweep())
        while True:
            swept, changes = await self._patiently("engine", step)
            if changes:
                self._written.set()
            if len(swept) < BATCH:
                await asyncio.sleep(_TICK_SECONDS)

    async def _publish(self) -> None:
        while True:
            self._written.clear()
            if not await self._patiently("outbox", self._publisher.publish):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._written.wait(), _TICK_SECONDS)

    async def _patiently(self, thread: str, work: Callable[[], T]) -> T:
        """Outlasts a passing fault. Every step is safe to repeat."""
        patience = Patience(self._health, f"the {thread}")
        while True:
            try:
                result = await self._on(thread, work)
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
