"""The two Faust agents that a worker is measured against, on Faust as it comes.

python -m benchmarks.agents {nothing,forward} SERVERS NAMESPACE
"""

import asyncio
import sys
import time

import faust

from streams.kafka.app import raw_topic
from streams.kafka.cluster import Cluster

MARK_EVERY = 1000


async def main(job: str, servers: str, namespace: str) -> None:
    cluster = Cluster(servers, namespace)
    app = faust.App(
        namespace,
        broker=f"kafka://{servers}",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_recovery_delay=0,
    )
    alerts = raw_topic(app, cluster.alerts)

    async def nothing(stream) -> None:
        count = 0
        async for _ in stream:
            count += 1
            if count % MARK_EVERY == 0:
                print(count, time.time(), flush=True)

    async def forward(stream) -> None:
        async for key, value in stream.items():
            await alerts.send(key=key, value=value)

    app.agent(raw_topic(app, cluster.events))({"nothing": nothing, "forward": forward}[job])
    await app.start()
    print("Consuming", file=sys.stderr, flush=True)
    await app.wait_until_stopped()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
