"""The commands that the demo prints, followed on Apache Kafka beside a running gateway."""

import re
import shlex
import shutil

from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from gateway.contract.loading import load_contract
from gateway.demo.incident import STEPS
from gateway.demo.producers import Phase, ShopProducer
from gateway.demo.shop import TEAMS
from gateway.limits import DEFAULT_LIMITS
from gateway.triage.decoding import Decoder
from gateway.triage.fixes.files import parse_fixes
from tests.support.environment import ROOT
from tests.support.gateway import Gateway
from tests.support.manual import blocks, lacking, steps
from tests.support.topics import Record, eventually, unique

RECORDS = 900
MANUAL = (ROOT / "docs/dead-letters.md").read_text()


def walk_through():
    """Gives each command of the manual's opening, with the lines that it shows. Numbers stand for any."""
    found = [step for _, block in blocks(MANUAL.partition("\n## ")[0]) for step in steps(block)]
    return {
        command: [re.sub(r" *\d[\d.]*", "...", line) for line in lines if line] for command, lines in found
    }


def test_the_printed_commands_lead_to_no_open_letters(cli, kafka, registry, tmp_path, monkeypatch):
    for folder in ("contracts", "avro"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    topic, path = unique("orders"), tmp_path / "contracts/orders.odcs.yaml"
    path.write_text(path.read_text().replace("physicalType: topic", f"physicalName: {topic}"))
    [stream] = load_contract(path).streams
    producer = ShopProducer(TEAMS[0], stream, registry.url)
    kafka.create(stream.raw_topic)
    written = (producer.next_record(Phase.at(number / RECORDS, 1)) for number in range(RECORDS))
    kafka.produce(stream.raw_topic, (Record(value, key, headers) for key, value, headers in written))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GATEWAY_BOOTSTRAP_SERVERS", kafka.address)
    monkeypatch.setenv("GATEWAY_REGISTRY", registry.url)

    with Gateway(tmp_path, path, "-b", kafka.address, "--registry", registry.url, "--create-topics"):
        eventually(lambda: kafka.committed(f"gateway.{topic}") == {(stream.raw_topic, 0): RECORDS})
        reasons = [
            each.header("__contract.reason")
            for each in kafka.read(stream.dead_letter_topic, producer.spoiled)
        ]
        misspelt = sum("payed" in reason for reason in reasons)
        done = [cli(*shlex.split(step.line("gateway", path))[1:]) for step in STEPS]
        clean = kafka.read(topic, RECORDS - producer.spoiled + misspelt)

    assert [each.status for each in done] == [0] * len(STEPS), [each.err for each in done]
    stats, why, suggest, preview, _, dismiss, last = (each.out for each in done)
    assert misspelt > 50
    shown = walk_through()
    assert list(shown) == [step.line("gateway", "contracts/orders.odcs.yaml") for step in STEPS]
    for finished, lines in zip(done, shown.values(), strict=True):
        assert not lacking(finished.out.replace(topic, "orders"), lines), finished.out
    assert f"{misspelt} open" in stats
    assert '100% of these have the header build = "7.1", against 0% of passing records' in why
    assert f"status-paid repairs {misspelt} letters" in suggest
    assert 'status: "payed" -> "paid"' in preview
    assert f"Dismissed {producer.spoiled - misspelt} open letters" in dismiss
    assert " 0 open" in last
    read, context = (
        AvroDeserializer(registry.confluent_client()),
        SerializationContext(topic, MessageField.VALUE),
    )
    repaired = [read(each.value, context)["status"] for each in clean if each.header("__contract.fixed")]
    assert repaired == ["paid"] * misspelt


def test_the_manuals_fixes_file_is_valid():
    [text] = (block for kind, block in blocks(MANUAL) if kind == "yaml")
    decoder = Decoder(load_contract(ROOT / "contracts/orders.odcs.yaml").streams[0], None, DEFAULT_LIMITS)
    assert [fix.id for fix in parse_fixes(text, ROOT, decoder)] == ["status-paid", "renamed-coupon"]
