"""Settings of the workers and the servers that they use."""

from pydantic import BaseModel, Field


class Operation(BaseModel):
    partitions: int = Field(6, ge=1)
    settle_seconds: float = Field(5.0, gt=0)
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=0, le=65_535)
