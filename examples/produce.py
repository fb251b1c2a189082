"""Sends one weigh-in to Weighpoint through Kafka.

python examples/produce.py p1 2026-01-06 201.4 lb
"""

import json
import os
import sys

from kafka import KafkaProducer

participant, time, weight, unit = sys.argv[1:]
event = {
    "type": "weigh_in",
    "participant_id": participant,
    "time": time,
    "weight": float(weight),
    "unit": unit,
}
topic = os.environ.get("WEIGHPOINT_NAMESPACE", "weighpoint") + ".events"

producer = KafkaProducer(bootstrap_servers=os.environ["WEIGHPOINT_KAFKA"].split(","), acks="all")
# Sending twice is harmless, so after any doubt, send again.
producer.send(topic, key=participant.encode(), value=json.dumps(event).encode()).get(timeout=30)
producer.close()
