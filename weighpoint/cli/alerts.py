from typing import Annotated

from typer import Option

from weighpoint.cli.terminal import say, warn


def alerts(
    follow: Annotated[bool, Option("--follow", "-f", help="Keep waiting for more.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the CloudEvents themselves.")] = False,
) -> None:
    """Print the alerts in Kafka."""
    from contextlib import closing

    import msgspec

    from streams.delivery.messages import AlertEvent
    from streams.kafka.reader import Reader
    from weighpoint.settings import load_settings
    from weighpoint.wiring import cluster_for

    cluster = cluster_for(load_settings())
    cluster.create_topics()
    with closing(Reader(cluster, cluster.alerts)) as reader:
        ends = reader.end_offsets()
        for fetch in reader.read(dict.fromkeys(ends, 0), None if follow else ends):
            for offset, value in zip(fetch.offsets, fetch.values, strict=True):
                try:
                    event = msgspec.json.decode(value, type=AlertEvent)
                except msgspec.DecodeError:
                    warn(f"Partition {fetch.partition}, offset {offset} is not an alert.")
                    continue
                alert = event.data
                if as_json:
                    say(msgspec.json.encode(event).decode())
                elif alert.resolved_on:
                    say(
                        f"{alert.resolved_on}  {alert.participant_id}  {alert.kind} resolved", "dim"
                    )
                else:
                    say(f"{alert.opened_on}  {alert.participant_id}  {alert.kind}: {alert.reason}")
