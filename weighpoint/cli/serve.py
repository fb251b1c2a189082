import logging
from typing import Annotated

from typer import Option

from weighpoint.cli.terminal import say, warn

Port = Annotated[
    int | None, Option(min=0, max=65_535, help="Default: 8350, or any free port if that is taken.")
]


def serve(
    port: Port = None,
    host: Annotated[str | None, Option(help="Default: 127.0.0.1, this machine alone.")] = None,
) -> None:
    """Serve the coach's page and the HTTP API. Without Kafka, this is all that has to run."""
    from contextlib import ExitStack, closing
    from ipaddress import ip_address

    from streams.models.scorer import Models
    from streams.process import tune_for_batches
    from streams.warm_up import warm_up
    from weighpoint.settings import load_settings
    from weighpoint.web.intake import Intake
    from weighpoint.web.jobs import jobs_for
    from weighpoint.web.server import Job, Server, address, listen
    from weighpoint.web.site import Site
    from weighpoint.wiring import cluster_for, engine_for, upkeep_for

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    settings = load_settings(port=port, host=host)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings.host, settings.port))
        tune_for_batches()
        warm_up()
        models = Models(settings.models)
        intake = Intake(engine := engine_for(settings, models))
        stack.enter_context(closing(engine.store))
        jobs: dict[str, Job] = {}
        if settings.kafka:
            from weighpoint.web.topic import EventsTopic

            topic = stack.enter_context(closing(EventsTopic(cluster_for(settings))))
            intake.produce, jobs["connecting"] = topic.send, topic.connect
        url = (settings.public_url or address(listener)).rstrip("/")
        upkeep = stack.enter_context(upkeep_for(settings, engine, models))
        site = Site(settings, engine, models, intake, url, upkeep.health)
        server = Server(site, listener, jobs | jobs_for(site))
        server.stop_on_signals()

        invitation = site.accounts.first_invitation()
        say(f"Weighpoint is at {address(listener)}", "bold")
        if invitation:
            say(f"Set up the manager with this one-time link:\n  {url}/join/{invitation}")
        if not ip_address(listener.getsockname()[0]).is_loopback and url.startswith("http://"):
            warn("Other machines can connect. Put HTTPS in front, and set public_url to it.")
        server.run()
