import asyncio
from types import SimpleNamespace

from streams.kafka.inbox import Inbox
from streams.kafka.reader import Fetch


def fetched(acked, partition, *offsets, size=1):
    fetch = Fetch(partition, list(offsets), [bytes(size)] * len(offsets), [], [])
    return SimpleNamespace(value=fetch, ack=lambda: acked.append((partition, offsets[-1])))


def in_a_loop(test):
    async def run():
        await test(Inbox(asyncio.get_running_loop()), [])

    return lambda: asyncio.run(run())


async def settle():
    for _ in range(3):
        await asyncio.sleep(0)


@in_a_loop
async def test_a_fetch_is_acknowledged_in_order_and_only_once_all_of_it_is_stored(inbox, acked):
    for each in (fetched(acked, 0, 0, 1), fetched(acked, 1, 0), fetched(acked, 0, 2)):
        await inbox.put(each)
    inbox.acknowledge({0: 3, 1: 1})  # by another worker; this one has not looked at them
    assert len(inbox.take()) == 3
    inbox.acknowledge({0: 1, 1: 1})
    await settle()
    assert acked == []
    inbox.acknowledge({0: 2, 1: 1})
    await settle()
    assert acked == [(0, 1), (1, 0)]
    assert [fetch.offsets for fetch in inbox.take()] == [[2]]  # as after a fault


@in_a_loop
async def test_a_fetch_after_a_gap_waits_for_the_next_turn(inbox, acked):
    for each in (fetched(acked, 0, 5), fetched(acked, 0, 7)):
        await inbox.put(each)
    assert inbox.take_next({0: 5}).offsets == [5]
    assert inbox.take_next({0: 6}) is None
    assert [fetch.offsets for fetch in inbox.take()] == [[5], [7]]


@in_a_loop
async def test_faust_waits_while_the_inbox_is_full(inbox, acked):
    putting = asyncio.create_task(inbox.put(fetched(acked, 0, 0, size=5_000_000)))
    await settle()
    assert inbox.take()
    assert not putting.done()
    inbox.acknowledge({0: 1})
    await settle()
    assert putting.done()
    assert not inbox
