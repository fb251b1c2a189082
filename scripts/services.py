"""`make services` and `make services-stop`: one Kafka and one Redis to develop against."""

import sys
from pathlib import Path

from scripts.servers import Kafka, Redis

HOME = Path(__file__).parent.parent / ".services"


def start() -> None:
    kafka, redis, env = Kafka(HOME / "kafka"), Redis(HOME / "redis"), HOME / "env"
    if not (kafka.pid() and redis.pid() and env.exists()):
        kafka.stop()
        redis.stop()
        redis.start()
        kafka.start()
        env.write_text(f"WEIGHPOINT_KAFKA={kafka.address}\nWEIGHPOINT_STORE={redis.url}\n")
    print(env.read_text(), end="")


def stop() -> None:
    Kafka(HOME / "kafka").stop()
    Redis(HOME / "redis").stop()
    (HOME / "env").unlink(missing_ok=True)


if __name__ == "__main__":
    {"start": start, "stop": stop}[sys.argv[1]]()
