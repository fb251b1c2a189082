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

    from streams.runtime.upkeep import Upkeep
    from streams.warm_up import warm_up
    from weighpoint import wiring
    from weighpoint.settings import load_settings
    from weighpoint.web.intake import Intake
    from weighpoint.web.jobs import jobs_for
    from weighpoint.web.server import Job, Server, address, listen
    from weighpoint.web.site import Site

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    settings = load_settings(port=port, host=host)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings.host, settings.port))
        folder = wiring.folder_for(settings)
        warm_up()
        engine = stack.enter_context(
            wiring.opened(settings, wiring.stated_by(settings, folder, serving=True))
        )
        for change in wiring.store_settings(engine):
            say(change)
        intake, jobs, ping = Intake(engine), dict[str, Job](), None
        if settings.kafka:
            from weighpoint.web.topic import EventsTopic

            cluster = wiring.cluster_for(settings)
            topic = stack.enter_context(closing(EventsTopic(cluster)))
            intake.produce, jobs["connecting"], ping = topic.send, topic.connect, cluster.pinger()

        url = (settings.public_url or address(listener)).rstrip("/")
        upkeep = stack.enter_context(
            Upkeep(engine, wiring.backups_for(settings), folder, kafka=ping)
        )
        site = Site(settings, engine, intake, url, upkeep.health)
        server = Server(site, listener, jobs | jobs_for(site))
        server.stop_on_signals()

        invitation = site.accounts.first_invitation()
        say(f"Weighpoint is at {address(listener)}", "bold")
        if invitation:
            say(f"Set up the manager with this one-time link:\n  {url}/join/{invitation}")
        if not ip_address(listener.getsockname()[0]).is_loopback and url.startswith("http://"):
            warn("Other machines can connect. Put HTTPS in front, and set public_url to it.")
        server.run()
