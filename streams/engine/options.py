"""What a process tells its engine. Everything else comes from the database."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    namespace: str = "weighpoint"
    settle_seconds: float = 5
    backfill_seconds: float = 900
    failure_limit: int = 20
    has_kafka: bool = False  # this process knows of a broker
