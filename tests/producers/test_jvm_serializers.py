"""Spring Kafka's, the CloudEvents SDK's and Avro's own serializers in front of the gateway."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from tests.producers.recipes import broken_rules, recipe, relay
from tests.producers.servers import JAVA
from tests.support.broker import class_path
from tests.support.environment import tool
from tests.support.gateway import Gateway
from tests.support.topics import unique

pytestmark = pytest.mark.kafka

HERE = Path(__file__).parent
STATE = {"type": "enum", "name": "State", "namespace": "other", "symbols": ["NEW"], "doc": "Größe"}
OLD = [{"name": "qty", "type": "int"}]
NEW = [
    *OLD,
    {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}], "default": None},
    {"name": "states", "type": {"type": "map", "values": {"type": "array", "items": STATE}}, "default": {}},
    {"name": "state", "type": "other.State", "default": "NEW"},
    {"name": "tag", "type": {"type": "fixed", "name": "Tag", "size": 1}, "default": "a"},
]
UNKNOWN = [*OLD, {"name": "note", "type": "string", "default": ""}]


@pytest.fixture(scope="module")
def sent(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    files = {"order.avsc": NEW, "order.v1.avsc": OLD, "other.avsc": UNKNOWN}
    for name, fields in files.items():
        (folder / name).write_text(json.dumps({"type": "record", "name": "shop.Order", "fields": fields}))
    topics = {name: unique(name) for name in ("spring", "events", "avro")}
    raw = [f"{topic}.raw" for topic in topics.values()]
    kafka.create(*raw)
    command = [tool("java"), *JAVA, "-cp", class_path(HERE / "serializers-pom.xml"), HERE / "Shop.java"]
    done = subprocess.run([*command, kafka.address, *raw, *files], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(folder=folder, **topics)


def test_springs_events_are_judged_by_their_types(cli, kafka, sent, tmp_path):
    (path := tmp_path / "c.yaml").write_text(recipe("spring").replace("topic: shop", f"topic: {sent.spring}"))
    with Gateway(tmp_path, path, "-b", kafka.address, "--create-topics") as gateway:
        gateway.await_metric("records_total", 6)
        assert gateway.metric("event_records_total", event_type="Shop$Placed") == 3
        assert gateway.metric("event_failing_records_total", event_type="Shop$Refunded") == 1
        assert gateway.metric("violations_total", rule="Shop$Placed/qty.range") == 1
        assert gateway.metric("violations_total", rule="Shop$Placed/due.range") == 0
    expected = [
        "Shop$Placed/qty.range",
        "Shop$Placed/at.range",
        "Shop$Refunded/amount.range",
        "wrong_subject",
    ]
    assert broken_rules(kafka, sent.spring) == [[rule] for rule in expected]
    assert [each.header("__TypeId__") for each in kafka.read(sent.spring)] == ["Shop$Placed", "Shop$Refunded"]
    *groups, _ = cli("dlq", "stats", path, "-b", kafka.address, "--format", "json").json_lines
    assert {each["rule"] for each in groups} == set(expected)

    path.write_text(path.read_text().replace("times: jackson", "times: jackson, otherEvents: forward"))
    replay = cli("dlq", "replay", path, "-b", kafka.address, "--format", "json").json_lines[-1]["summary"]
    assert (replay["passing"], replay["failing"]) == (1, 3)


def test_without_the_key_for_its_times_the_reason_names_it(cli, kafka, sent, tmp_path):
    text = recipe("spring").replace("topic: shop", f"topic: {sent.spring}").replace(", times: jackson", "")
    (path := tmp_path / "c.yaml").write_text(text)
    assert (
        "set `times: jackson`"
        in cli("validate", path, "--topic", f"{sent.spring}.raw", "-b", kafka.address).out
    )


def test_cloudevents_are_judged_alike_in_both_modes(kafka, sent, tmp_path):
    (path := tmp_path / "c.yaml").write_text(
        recipe("cloudevents").replace("name: events", f"name: {sent.events}")
    )
    relay(kafka, tmp_path, path)
    assert broken_rules(kafka, sent.events) == [
        ["qty.range"],
        ["qty.range"],
        ["once"],
        ["envelope.time.late"],
    ]
    assert [each.header("content-type") for each in kafka.read(sent.events)] == [
        "application/json",
        "application/cloudevents+json",
    ]


def test_single_objects_are_read_with_the_file_that_they_name(kafka, sent):
    (path := sent.folder / "c.yaml").write_text(
        recipe("single-object").replace("name: orders", f"name: {sent.avro}")
    )
    relay(kafka, sent.folder, path)
    assert broken_rules(kafka, sent.avro) == [["qty.range"]] * 2 + [["unknown_schema"]] * 2
    assert len(kafka.read(sent.avro)) == 2


@pytest.mark.parametrize(
    ("producer", "settings", "types"),
    [
        (
            "spring",
            {"eventTypeFrom": "header:__TypeId__", "times": "jackson"},
            ["Placed", "Refunded", "Shipped"],
        ),
        ("events", {"envelope": "cloudevents"}, None),
    ],
)
def test_init_writes_a_contract_that_accepts_those_very_records(
    cli, kafka, sent, tmp_path, producer, settings, types
):
    topic, path = ["--topic", f"{getattr(sent, producer)}.raw", "-b", kafka.address], tmp_path / "c.yaml"
    assert cli("init", *topic, "-o", path).status == 0
    objects = YAML(typ="safe").load(path)["schema"]
    assert settings.items() <= objects[0]["customProperties"][0]["value"].items()
    if types:
        assert [each["name"] for each in objects] == types
        kinds = [each["logicalType"] for each in objects[0]["properties"]]
        assert kinds == [
            "integer",
            "number",
            "timestamp",
            "date",
            "timestamp",
            "time",
            "timestamp",
            "integer",
        ]
    assert cli("lint", path).status == 0
    summary = cli("validate", path, *topic, "--format", "json").json_lines[-1]["summary"]
    assert (summary["records"], summary["rejected"], summary["warned"]) == (6, 0, 0)
