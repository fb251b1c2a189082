"""Settings of the workers and the servers that they use."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, SecretStr


class Operation(BaseModel):
    partitions: int = Field(6, ge=1)
    retention_days: int = Field(30, ge=1)
    settle_seconds: float = Field(5.0, gt=0)
    backfill_minutes: float = Field(15.0, ge=0)
    session_seconds: float = Field(15.0, ge=1, le=60)
    failure_limit: int = Field(20, ge=0)
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=0, le=65_535)

    snapshots: Path | None = None
    snapshot_minutes: float = Field(60.0, ge=0)
    snapshots_kept: int = Field(3, ge=1)

    kafka_tls: bool | None = None  # on, if there is a certificate or a login to protect
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
