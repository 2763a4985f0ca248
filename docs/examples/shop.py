"""Stands in for the producer and the consumer of the tutorial. Neither knows of the gateway.

python shop.py send FIRST LAST [CURRENCY]    sends numbered orders; every hundredth has a negative amount
python shop.py bill TOPIC                    reads to the topic's end as the group `billing`, and commits
"""

import json
import os
import sys

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

BROKERS = {"bootstrap.servers": os.environ["GATEWAY_BOOTSTRAP_SERVERS"]}
PARTITIONS = 2


def send(first: str, last: str, currency: str = "EUR") -> None:
    admin = AdminClient(BROKERS)
    if "orders" not in admin.list_topics(timeout=30).topics:
        admin.create_topics([NewTopic("orders", PARTITIONS)])["orders"].result()
    producer = Producer(BROKERS | {"enable.idempotence": True})
    for number in range(int(first), int(last) + 1):
        order = {"id": number, "amount": number % 100 or -5, "currency": currency}
        producer.produce("orders", json.dumps(order), str(number), partition=number % PARTITIONS)
    if producer.flush(30):
        sys.exit("Kafka did not take every order")


def bill(topic: str) -> None:
    settings = {"group.id": "billing", "auto.offset.reset": "earliest", "isolation.level": "read_committed"}
    consumer = Consumer(BROKERS | settings | {"enable.partition.eof": True})
    consumer.subscribe([topic])
    amounts, finished = [], set()
    while len(finished) < PARTITIONS:
        if (message := consumer.poll(1)) is None:
            continue
        if (error := message.error()) is None:
            amounts.append(json.loads(message.value())["amount"])
        elif error.code() == KafkaError._PARTITION_EOF:
            finished.add(message.partition())
        else:
            raise KafkaException(error)
    consumer.close()
    print(f"{len(amounts)} invoices, {sum(amount < 0 for amount in amounts)} of them negative")


if __name__ == "__main__":
    {"send": send, "bill": bill}[sys.argv[1]](*sys.argv[2:])
