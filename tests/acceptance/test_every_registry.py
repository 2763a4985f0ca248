"""Each command that takes `--registry`, with each kind of registry."""

import json
import time
from contextlib import closing

import pytest

from gateway.console.server import serving
from gateway.console.site import Site
from gateway.contract.loading import load_contracts
from gateway.kafka.settings import KafkaSettings
from gateway.registry.factory import connect
from gateway.triage.scan import Cluster
from tests.console.test_console import get
from tests.support.pipeline import FIELDS
from tests.support.topics import Record
from tests.validation.harness import avro_bytes, record


@pytest.fixture
def shop(every_registry, pipeline):
    class Shop:
        schema = record(id="long", amount="long", note="string") | {"doc": pipeline.clean}
        subject = every_registry.subject_of(pipeline.raw)
        prefix = every_registry.prefix(every_registry.register(subject, schema))
        servers = ("-b", pipeline.kafka.address, "--registry", every_registry.url)

        def order(self, number, amount=1, prefix=None):
            return (prefix or self.prefix) + avro_bytes(
                self.schema, {"id": number, "amount": amount, "note": "ok"}
            )

    pipeline.write(FIELDS, format="avro", framing=every_registry.framing)
    pipeline.create()
    return Shop()


def test_every_command_works(cli, every_registry, pipeline, shop, tmp_path):
    contract, servers = pipeline.contract, shop.servers
    garbage = shop.order(4, prefix=every_registry.prefix(every_registry.invented(0)))
    pipeline.send([shop.order(1), shop.order(2, -5), shop.order(3), garbage, b'{"id": 5}'])
    linted = cli("lint", contract, *servers[2:])
    assert (linted.status, "no subject" in linted.out) == (0, False)

    pipeline.drain(*servers[2:], "--registry-grace", "0s")
    assert pipeline.forwarded() == [shop.order(1), shop.order(3)]
    assert pipeline.codes() == ["range", "unknown_schema", "framing"]

    audited = cli("audit", contract, *servers, "--format", "json")
    assert (audited.status, audited.json_lines[-1]["summary"]["records"]) == (0, 2), audited

    letters = cli("dlq", "export", contract, *servers).json_lines
    assert letters[0]["value"] == {"id": 2, "amount": -5, "note": "ok"}
    for number, letter in zip((2, 4, 5), letters, strict=True):
        letter["value"] = {"id": number, "amount": 7, "note": "ok"}
    (fixed := tmp_path / "fixed.jsonl").write_text("\n".join(map(json.dumps, letters)))
    assert cli("validate", contract, fixed).status == 0
    replayed = cli("dlq", "replay", contract, *servers, "--from", fixed, "--execute")
    assert replayed.status == 0, replayed
    pipeline.drain(*servers[2:])
    assert pipeline.forwarded()[2:] == [shop.order(number, 7) for number in (2, 4, 5)]

    validated = cli("validate", contract, "--topic", pipeline.raw, *servers, "--format", "json")
    summary = validated.json_lines[-1]["summary"]
    assert (summary["records"], summary["rejected"]) == (8, 3)

    for source in ([f"topic:{pipeline.raw}", *servers], [f"subject:{shop.subject}", *servers[2:]]):
        made = cli("init", "--from", *source)
        assert made.status == 0, made
        (path := tmp_path / "first.yaml").write_text(made.out)
        [stream] = load_contracts([path])[0].streams
        assert (stream.framing, stream.subjects) == (every_registry.framing, (shop.subject,))
        assert (stream.raw_topic, [each.name for each in stream.fields]) == (
            pipeline.raw,
            ["id", "amount", "note"],
        )

    against = ["--against", f"registry:{every_registry.url}", "--subject", shop.subject]
    (schema := tmp_path / "order.avsc").write_text(json.dumps(shop.schema))
    assert cli("breaking", schema, *against).status == 0
    schema.write_text(json.dumps(record(id="string", amount="long", note="string")))
    assert cli("breaking", schema, *against).status == 100


def test_the_console_shows_a_dead_letters_fields(every_registry, pipeline, shop):
    pipeline.send([shop.order(77001, -5)])
    pipeline.drain(*shop.servers[2:])
    cluster = Cluster(KafkaSettings({"bootstrap.servers": pipeline.kafka.address}))
    with (
        closing(connect(every_registry.settings)) as client,
        serving(Site(load_contracts([pipeline.contract]), cluster, client), "127.0.0.1", 0) as url,
    ):
        assert "77001" in get(f"{url}/streams/{pipeline.clean}/letters/0/0")[1]


def test_an_outage_pauses_the_stream_and_loses_nothing(every_registry, pipeline, shop):
    gateway = pipeline.start(*shop.servers[2:], "--registry-grace", "0s").ready()
    newer = every_registry.prefix(every_registry.register(shop.subject, shop.schema | {"doc": pipeline.raw}))
    with every_registry.failing("429"):
        pipeline.send([shop.order(1, prefix=newer)])
        gateway.await_metric("paused", 1)
    assert (pipeline.forwarded(1), pipeline.dead_letters()) == ([shop.order(1, prefix=newer)], [])


def test_a_lagging_replica_gets_its_grace_amid_a_flood_of_invented_ids(every_registry, pipeline, shop):
    gateway = pipeline.start(*shop.servers[2:], "--registry-grace", "15s").ready()
    every_registry.lagging, began, asked = True, time.monotonic(), len(every_registry.requests)
    newer = every_registry.prefix(every_registry.register(shop.subject, shop.schema | {"doc": pipeline.raw}))
    flood = [every_registry.prefix(every_registry.invented(number)) for number in range(3000)]
    pipeline.send([shop.order(1, prefix=newer), *flood, shop.order(2)])
    gateway.until(lambda: len(every_registry.requests) >= asked + 3, "readings that lack the new schema")
    assert pipeline.forwarded() == []
    every_registry.lagging = False

    assert pipeline.forwarded(2) == [shop.order(1, prefix=newer), shop.order(2)]
    assert pipeline.codes(len(flood)) == ["unknown_schema"] * len(flood)
    assert len(every_registry.requests) - asked <= 15 + 10 * (time.monotonic() - began)


def test_a_contract_for_another_kind_of_registry_does_not_start(cli, every_registry, pipeline, shop):
    pipeline.write(FIELDS, format="avro", framing="glue" if every_registry.framing != "glue" else "registry")
    for refused in (
        cli("run", pipeline.contract, *shop.servers),
        cli("lint", pipeline.contract, *shop.servers[2:]),
    ):
        assert refused.status != 0
        assert f"serves `framing: {every_registry.framing}`" in " ".join((refused.out + refused.err).split())


def test_init_names_the_framing_of_a_topic_that_the_registry_does_not_serve(cli, registry, pipeline):
    pipeline.create()
    pipeline.send([Record(b"\x02", headers=[("apicurio.value.globalId", bytes(8))])])
    for flags in ([], ["--registry", registry.url]):
        refused = cli("init", "--from", f"topic:{pipeline.raw}", "-b", pipeline.kafka.address, *flags)
        assert (refused.status, "`framing: apicurio`" in refused.err) == (2, True), refused.err
