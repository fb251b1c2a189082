"""Every private name of Faust and its client that Weighpoint uses. A test pins each."""

import logging
from collections.abc import Mapping
from typing import Any

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

log = logging.getLogger(__name__)

# The bytes that a fetch waits for, and for how many milliseconds. It is never long: while a fetch
# waits for the partitions that have nothing, the others are not asked.
_GATHERING, _WAITING = (16_384, 5), (1, 50)
_LULL_SECONDS = 0.02


class _Thread(driver.AIOKafkaConsumerThread):
    logger, _flowing = driver.logger, False

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        # Faust has no setting for it, and would apply the events of aborted transactions.
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        # Copying each record into another object costs more than reading it.
        PartitionRecords._consumer_record = lambda _, tp, record: record
        return consumer

    async def getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        # A fetch costs a millisecond however small, so while messages flow the broker gathers them
        # for a moment. Otherwise it answers with the first that comes.
        fetcher = self._ensure_consumer()._fetcher
        least_bytes, wait_ms = _GATHERING if self._flowing else _WAITING
        fetcher._fetch_min_bytes, fetcher._fetch_max_wait_ms = least_bytes, wait_ms
        seconds = _LULL_SECONDS if self._flowing else timeout
        records = await super().getmany(active_partitions, seconds)
        self._flowing = bool(records)
        return records

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        # Faust crashes when a commit fails. Here it is harmless: the database has the offsets.
        own = {
            TopicPartition(*place): offsets[place] for place in offsets.keys() & self.assignment()
        }
        try:
            await self._ensure_consumer().commit(own)
        except KafkaError as error:
            log.warning("Kafka took no commit (%s). Nothing is lost.", type(error).__name__)
            return False
        return True


class _Consumer(driver.Consumer):
    """Faust would take the offsets inside a folded fetch for gaps, and stop committing. Its one
    agent acknowledges in order, so all before the highest acknowledged offset is done."""

    logger = driver.logger

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def _new_offset(self, tp: TP) -> int | None:
        highest = max(self._acked[tp], default=None)
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        return None if highest is None else highest + 1

    def on_buffer_full(self, tp: TP) -> None:
        """Faust would pause the partition, and sleep for a second once all are paused. Waiting for
        room in its queue holds it back well enough."""

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        pass


class Transport(driver.Transport):
    Consumer = _Consumer
