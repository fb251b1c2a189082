"""The Faust app: an agent that feeds the engine, and tasks for deadlines and the outbox."""

import asyncio
import contextlib
import logging
import signal
import tempfile
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import faust
from faust.types import TP
from mode import CrashingSupervisor

from streams import metrics
from streams.engine import BATCH, Engine
from streams.errors import Unavailable, WeighpointError
from streams.kafka.cluster import Cluster
from streams.kafka.ingest import Ingest
from streams.kafka.publisher import Publisher
from streams.kafka.reader import Raw
from streams.kafka.watermark import Watermark

log = logging.getLogger(__name__)
T = TypeVar("T")

_TICK_SECONDS = 0.5
_LINGER_SECONDS = 0.02


class Worker:
    def __init__(self, engine: Engine, cluster: Cluster, settle: float) -> None:
        self._engine, self._cluster = engine, cluster
        cluster.create_topics()
        self._ingest = Ingest(engine, cluster, settle)
        self._watermark = Watermark(engine.store, cluster, engine.clock)
        self._publisher = Publisher(engine.store, cluster, engine.clock)
        # Blocking work leaves the event loop free to heartbeat. Batches and deadlines share one
        # thread, and so take turns.
        self._engine_thread = ThreadPoolExecutor(1, "engine")
        self._outbox_thread = ThreadPoolExecutor(1, "outbox")
        self._written = asyncio.Event()

    def run(self) -> None:
        """Until SIGINT or SIGTERM. Raises if the agent or a task fails."""
        # Registers the partitions, so that no batch is judged as if nothing were left to read.
        self._watermark.advance()
        with tempfile.TemporaryDirectory(prefix="weighpoint-") as datadir:
            try:
                asyncio.run(self._serve(datadir))
            finally:
                self._engine_thread.shutdown()
                self._outbox_thread.shutdown()
                for part in (self._ingest, self._watermark, self._publisher):
                    part.close()

    async def _serve(self, datadir: str) -> None:
        app = self._app(datadir)
        stopping = asyncio.Event()
        for signum in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signum, stopping.set)

        async def consume() -> None:
            await app.start()
            log.info("Consuming %s", self._cluster.events)
            await app.wait_until_stopped()

        jobs = (consume(), self._keep_time(app), self._publish(), stopping.wait())
        tasks = [asyncio.create_task(job) for job in jobs]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await app.stop()
        for task in tasks:
            task.cancel()
        for task in done:
            task.result()
        if not stopping.is_set():
            raise WeighpointError("The worker failed. Nothing unwritten was acknowledged.")

    def _app(self, datadir: str) -> faust.App:
        app = faust.App(
            self._cluster.namespace,
            broker=[f"kafka://{server}" for server in self._cluster.servers.split(",")],
            datadir=datadir,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            stream_recovery_delay=0,
            broker_session_timeout=15,
            broker_commit_interval=1,
            consumer_auto_offset_reset="earliest",
        )
        # Raw bytes, because Faust skips a message that its own decoder cannot read.
        topic = app.topic(
            self._cluster.events,
            key_type=bytes,
            value_type=bytes,
            key_serializer="raw",
            value_serializer="raw",
            allow_empty=True,
        )

        # Any other way of taking a batch, or of supervising, loses events when the agent raises.
        @app.agent(topic, name="monitor", concurrency=1, supervisor_strategy=CrashingSupervisor)
        async def monitor(stream: Any) -> None:
            async for batch in stream.noack_take(BATCH, within=_LINGER_SECONDS):
                messages = [
                    Raw(e.message.partition, e.message.offset, e.message.value) for e in batch
                ]
                await _patiently(self._engine_thread, partial(self._ingest.consume, messages))
                self._written.set()
                for event in batch:
                    await stream.ack(event)

        return app

    async def _keep_time(self, app: faust.App) -> None:
        unread_before: dict[int, int] = {}
        while True:
            unread, busy = await _patiently(self._engine_thread, self._tick)
            self._written.set()
            if busy:
                continue
            stuck = [p for p, offset in unread.items() if unread_before.get(p) == offset]
            unread_before = unread
            if stuck and (passed := await self._positions(app, stuck)):
                await _patiently(self._engine_thread, partial(self._ingest.catch_up, passed))
            await asyncio.sleep(_TICK_SECONDS)

    def _tick(self) -> tuple[dict[int, int], bool]:
        backfilling = self._engine.clock() < self._ingest.backfilling_until
        unread = self._watermark.advance(hold=backfilling)
        swept, changes = self._engine.sweep()
        metrics.count_alerts(changes)
        return unread, len(swept) == BATCH

    async def _positions(self, app: faust.App, partitions: list[int]) -> dict[int, int]:
        """Where Faust will read next in those of these partitions that are this worker's."""
        positions = {}
        if app.started and not app.rebalancing:
            for partition in partitions:
                place = TP(self._cluster.events, partition)
                if place in app.consumer.assignment():
                    positions[partition] = await app.consumer.position(place) or 0
        return positions

    async def _publish(self) -> None:
        while True:
            self._written.clear()
            if not await _patiently(self._outbox_thread, self._publisher.publish):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._written.wait(), _TICK_SECONDS)


async def _patiently(thread: Executor, work: Callable[[], T]) -> T:
    """Outlasts a passing fault. Every step is safe to repeat."""
    pause = 0.1
    while True:
        try:
            return await asyncio.get_running_loop().run_in_executor(thread, work)
        except Unavailable as fault:
            log.warning("%s Trying again in %.1f s.", fault, pause)
            await asyncio.sleep(pause)
            pause = min(2 * pause, 5)
