"""`make services` and `make services-stop`: Kafka, Redis and PostgreSQL to develop against."""

import sys
from pathlib import Path

from scripts.servers import Kafka, Postgres, Redis

HOME = Path(__file__).parent.parent / ".services"


def servers() -> tuple[Kafka, Redis, Postgres]:
    return Kafka(HOME / "kafka"), Redis(HOME / "redis"), Postgres(HOME / "postgres")


def start() -> None:
    kafka, redis, postgres = every = servers()
    if not ((env := HOME / "env").exists() and all(server.pid() for server in every)):
        for server in every:
            server.stop()
            server.start()
        lines = {"KAFKA": kafka.address, "STORE": redis.url, "DATABASE": postgres.url}
        env.write_text("".join(f"WEIGHPOINT_{name}={value}\n" for name, value in lines.items()))
    print(env.read_text(), end="")


def stop() -> None:
    for server in servers():
        server.stop()
    (HOME / "env").unlink(missing_ok=True)


if __name__ == "__main__":
    {"start": start, "stop": stop}[sys.argv[1]]()
