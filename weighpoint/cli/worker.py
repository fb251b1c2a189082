import logging
from typing import Annotated

from typer import Option

from streams.errors import WeighpointError

_METRICS_PORT = 9464
log = logging.getLogger(__name__)


def worker(
    metrics_port: Annotated[
        int | None, Option(help=f"Default: {_METRICS_PORT}, or any free port if that is taken.")
    ] = None,
) -> None:
    """Run the Faust worker: events in from Kafka, alerts out."""
    from contextlib import closing

    from streams.kafka.worker import Worker
    from streams.models.scorer import Models
    from weighpoint.settings import load_settings
    from weighpoint.wiring import cluster_for, engine_for

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for ours in ("streams", "weighpoint"):
        logging.getLogger(ours).setLevel(logging.INFO)
    settings = load_settings(metrics_port=metrics_port)
    cluster, engine = cluster_for(settings), engine_for(settings, Models(settings.models))
    with closing(engine.store):
        _serve_metrics(settings.metrics_host, settings.metrics_port)
        Worker(engine, cluster, settings.settle_seconds).run()


def _serve_metrics(host: str, port: int | None) -> None:
    from prometheus_client import start_http_server

    try:
        server, _ = start_http_server(_METRICS_PORT if port is None else port, host)
    except OSError as error:
        if port is not None:
            raise WeighpointError(f"Metrics cannot use {host}:{port}: {error.strerror}.") from None
        server, _ = start_http_server(0, host)  # a second worker on this machine
    log.info("Metrics at http://%s:%d/metrics", host, server.server_port)
