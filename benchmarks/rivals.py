"""What the gateway is compared with: `python -m benchmarks.rivals KIND BROKERS REGISTRY RAW CLEAN GROUP`.

Each is the loop that one would write by hand, on clients with the gateway's own settings, exactly-once.
"""

import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from confluent_kafka import TopicPartition

from benchmarks.orders import ID_PATTERN
from gateway.kafka.settings import KafkaSettings
from gateway.kafka.sinks import TransactionalSink
from gateway.kafka.source import Source
from gateway.relay.pacing import MOST_RECORDS

CEL_RULES = [
    "message.customer_id != null",
    "message.state in ['created', 'paid', 'shipped', 'refunded']",
    f"message.order_id.matches('{ID_PATTERN}')",
    "decimals.ge(message.gross, decimal(0)) && decimals.le(message.gross, decimal(100000000))",
    "decimals.ge(message.refunds, decimal(0))",
    "decimals.eq(message.amount, decimals.sub(message.gross, message.refunds))",
    "message.state != 'refunded' || decimals.gt(message.refunds, decimal(0))",
    "message.occurred_at > timestamp('2020-01-01T00:00:00Z')",
]


def _deserializer(registry: str, topic: str) -> Callable[[Any], Any]:
    from confluent_kafka.schema_registry import SchemaRegistryClient
    from confluent_kafka.schema_registry.avro import AvroDeserializer
    from confluent_kafka.serialization import MessageField, SerializationContext

    deserialize = AvroDeserializer(SchemaRegistryClient({"url": registry}))
    context = SerializationContext(topic, MessageField.VALUE)
    return lambda message: deserialize(message.value(), context)


def with_pydantic(registry: str, topic: str) -> Callable[[Any], Any]:
    from pydantic import BaseModel, Field, model_validator

    class Order(BaseModel):
        order_id: Annotated[str, Field(pattern=ID_PATTERN)]
        customer_id: str
        state: Literal["created", "paid", "shipped", "refunded"]
        occurred_at: datetime
        region: str
        currency: str
        gross: Annotated[Decimal, Field(ge=0, le=10**8)]
        refunds: Annotated[Decimal, Field(ge=0)]
        amount: Decimal
        email: str | None
        shipping: dict[str, Any]
        items: list[Any]

        @model_validator(mode="after")
        def holds(self) -> Self:
            if self.amount != self.gross - self.refunds:
                raise ValueError("amount is not gross - refunds")
            if self.state == "refunded" and not self.refunds > 0:
                raise ValueError("a refund has no value")
            if datetime.now(UTC) - self.occurred_at > day:
                raise ValueError("late")
            return self

    deserialize, day = _deserializer(registry, topic), timedelta(days=1)
    return lambda message: Order.model_validate(deserialize(message))


def with_cel(registry: str, topic: str) -> Callable[[Any], Any]:
    """The deserializer runs the rules that are registered with the schema, and raises if one fails."""
    from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor

    CelExecutor.register()
    return _deserializer(registry, topic)


def main(kind: str, brokers: str, registry: str, raw: str, clean: str, group: str) -> None:
    check = {"pydantic": with_pydantic, "cel": with_cel}[kind](registry, raw) if kind != "floor" else None
    settings = KafkaSettings({"bootstrap.servers": brokers})
    source = Source(settings, raw, group)
    consumer = source._consumer
    producer = TransactionalSink(settings, source, 10**6, group, lambda _: True).open()
    produce = producer.produce

    def from_the_start(_: Any, assigned: list[TopicPartition]) -> None:
        consumer.incremental_assign([TopicPartition(raw, each.partition, 0) for each in assigned])

    consumer.subscribe([raw], from_the_start)
    count = 200 if kind == "cel" else MOST_RECORDS
    while True:
        messages: Any = [message for message in consumer.consume(count, 0.05) if message.error() is None]
        if not messages:
            continue
        producer.begin_transaction()
        for m in messages:
            if check:
                check(m)
            produce(clean, m.value(), m.key(), m.partition(), None, None, m.timestamp()[1], m.headers())
        positions = consumer.position(consumer.assignment())
        producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
        producer.commit_transaction()


if __name__ == "__main__":
    main(*sys.argv[1:])
