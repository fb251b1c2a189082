"""An agent that only passes each message on, on Faust as it comes: the least that a wait can be.

python -m benchmarks.forwarder SERVERS NAMESPACE
"""

import asyncio
import sys

import faust

from streams.kafka.cluster import Cluster


async def main(servers: str, namespace: str) -> None:
    cluster = Cluster(servers, namespace)
    app = faust.App(
        namespace,
        broker=f"kafka://{servers}",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_recovery_delay=0,
        key_serializer="raw",
        value_serializer="raw",
    )
    alerts = app.topic(cluster.alerts)

    @app.agent(app.topic(cluster.events))
    async def forward(stream) -> None:
        async for key, value in stream.items():
            await alerts.send(key=key, value=value)

    await app.start()
    print("Consuming", file=sys.stderr, flush=True)
    await app.wait_until_stopped()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
