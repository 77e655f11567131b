"""Tell Freshet that a user clicked an item.

pip install confluent-kafka; python produce.py ada dune
"""

import json
import os
import sys

from confluent_kafka import KafkaError, Message, Producer

producer = Producer(
    {
        "bootstrap.servers": os.environ.get("FRESHET_BROKERS", "127.0.0.1:9092"),
        "enable.idempotence": True,  # a retry makes no second click
        "partitioner": "murmur2_random",  # as Java producers and `freshet send` do
        "message.timeout.ms": 30_000,
    }
)


def check(error: KafkaError | None, _: Message) -> None:
    if error:
        raise RuntimeError(f"Kafka did not take the event: {error}")


def click(user: str, item: str) -> None:
    event = {"user": user, "item": item, "type": "click"}
    producer.produce("events", key=user, value=json.dumps(event), on_delivery=check)
    producer.poll(0)


if __name__ == "__main__":
    click(sys.argv[1], sys.argv[2])
    producer.flush()  # once, before the program ends
