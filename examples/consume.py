"""Prints Weighpoint's alerts as they open and resolve, until it is interrupted."""

import json
import os

from kafka import KafkaConsumer

topic = os.environ.get("WEIGHPOINT_NAMESPACE", "weighpoint") + ".alerts"
consumer = KafkaConsumer(
    topic,
    bootstrap_servers=os.environ["WEIGHPOINT_KAFKA"].split(","),
    group_id=f"{topic}.example",
    auto_offset_reset="earliest",
    enable_auto_commit=False,
)
handled = set()  # delivery is at least once; a real consumer keeps these ids in its database

for message in consumer:
    event = json.loads(message.value)
    if event["id"] not in handled:
        alert = event["data"]
        print(event["type"], alert["participant_id"], alert["kind"], alert["reason"], flush=True)
        handled.add(event["id"])
    consumer.commit()  # only after the work, so that a crash loses nothing
