"""Apicurio's own serializers and converter, against the real registry."""

from contextlib import closing

import pytest

from gateway.contract.loading import load_contracts
from gateway.formats.source import ApicurioId, Coordinates
from gateway.registry import apicurio as client_module
from gateway.registry.catalog import Catalog
from gateway.registry.factory import connect
from tests.registry import samples
from tests.support.native import Apicurio
from tests.support.serdes import protobuf_job, serialize
from tests.support.topics import Record, unique
from tests.validation.harness import summary

SERDE = "io.apicurio.registry.serde."
CLASSES = {
    "avro": f"{SERDE}avro.AvroKafkaSerializer",
    "protobuf": f"{SERDE}protobuf.ProtobufKafkaSerializer",
    "json": f"{SERDE}jsonschema.JsonSchemaKafkaSerializer",
}
PREFIX, CONTENT = {"headers.enabled": "false"}, {"use-id": "contentId"}
NARROW = {"id-handler": f"{SERDE}Legacy4ByteIdHandler"}
JSON_ENCODED = {"avro.encoding": "JSON"}
# The serializer's settings, and what a contract has to say of them under version 2 of the API.
WAYS = {
    "default": ({}, {}),
    "content-header": (CONTENT, {}),
    "prefix": (PREFIX, {}),
    "content-prefix": (PREFIX | CONTENT, {"apicurioId": "content"}),
    "narrow-prefix": (PREFIX | NARROW, {"apicurioIdBytes": 4}),
    "as-version-3": (PREFIX | NARROW | CONTENT, {"apicurioId": "content", "apicurioIdBytes": 4}),
}
CASES = {f"{format}-{way}": (format, *each) for format in CLASSES for way, each in WAYS.items()} | {
    "avro-json-header": ("avro", JSON_ENCODED, {}),
    "avro-json-prefix": ("avro", JSON_ENCODED | PREFIX, {"avroEncoding": "json"}),
    "avro-references": ("avro", {"dereference-schema": "false"}, {}),
    "avro-in-a-group": ("avro", {"artifact.group-id": "shop"}, {}),
}
ITEM = {"field": "item", "type": "struct", "name": "Item", "fields": [{"field": "sku", "type": "string"}]}
ROW = {"type": "struct", "name": "shop.Order", "fields": [{"field": "qty", "type": "int32"}, ITEM]}
RUN = unique("run")


@pytest.fixture(scope="module")
def written(apicurio_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serdes")
    (folder / "item.proto").write_text(f'syntax = "proto3"; package shop; {samples.PROTO_ITEM}')
    (folder / "order.proto").write_text(samples.PROTO % 'import "item.proto";')
    data = {
        "avro": samples.avro_job(),
        "protobuf": protobuf_job(folder, "order.proto", "Order", samples.PROTO_VALUES),
        "json": {"datum": "json", "values": samples.JSON_VALUES},
    }
    with Apicurio(apicurio_url) as registry:

        def job(name, tool, settings):
            config = {f"apicurio.registry.{key}": value for key, value in settings.items()}
            return {
                "class": tool,
                "topic": f"{RUN}-{name}",
                "config": {"apicurio.registry.url": registry.direct, **config},
            }

        jobs = {}
        for name, (format, settings, _) in CASES.items():
            # The serializer cannot make a JSON Schema from a value.
            finding = {"find-latest": "true"} if format == "json" else {"auto-register": "true"}
            if format == "json":
                registry.register(f"{RUN}-{name}-value", samples.JSON_SCHEMA, "json")
            jobs[name] = job(name, CLASSES[format], finding | settings) | data[format]
        jobs["connect"] = job(
            "connect", "io.apicurio.registry.utils.converter.AvroConverter", {"auto-register": "true"}
        )
        jobs["connect"]["values"] = [{"schema": ROW, "payload": each} for each in samples.JSON_VALUES]
        jobs["key"] = jobs["avro-default"] | {"key": True}
        return serialize("apicurio", jobs, folder)


@pytest.fixture
def client(apicurio_v2):
    with closing(connect(apicurio_v2.settings)) as connected:
        yield connected


def decoder(client, name, folder, format=None, **settings):
    subject = "shop:" * ("group" in name) + f"{RUN}-{name}-value"
    format = format or CASES[name][0]
    return samples.decoder_for(client, format, folder, framing="apicurio", subjects=[subject], **settings)


@pytest.mark.parametrize("name", CASES)
def test_records_of_the_serializers_are_judged(written, client, tmp_path, name):
    samples.assert_judged(decoder(client, name, tmp_path, **CASES[name][2]), written[name])


def test_records_of_the_connect_converter_are_judged(written, client, tmp_path):
    samples.assert_judged(decoder(client, "connect", tmp_path, "avro"), written["connect"])


@pytest.mark.parametrize("format", CLASSES)
def test_version_3_of_the_api_means_a_content_id_of_4_bytes(written, apicurio_v3, tmp_path, format):
    with closing(connect(apicurio_v3.settings)) as client:
        for name in (f"{format}-as-version-3", f"{format}-default"):
            samples.assert_judged(decoder(client, name, tmp_path), written[name])


def test_references_come_with_a_schema(written, client):
    def references(name):
        return set(client.latest(f"{RUN}-{name}-value").source.references)

    assert "shop.Item" in references("avro-references")
    assert "item.proto" in references("protobuf-default")


def test_a_json_schemas_reference_is_followed(apicurio_v2, client, tmp_path):
    subject, item = unique("orders"), unique("item")
    apicurio_v2.register(item, {"required": ["sku"]}, "json")
    reference = {"name": "item.json", "artifactId": item, "groupId": None, "version": "1"}
    version = apicurio_v2.version(
        subject, {"properties": {"item": {"$ref": "item.json"}}}, "json", [reference]
    )
    judge = samples.decoder_for(client, "json", tmp_path, framing="apicurio", subjects=[subject]).validator()
    values = [apicurio_v2.prefix(version.id) + each for each in (b'{"item": {"sku": "a"}}', b'{"item": {}}')]
    assert [len(judge.check(value, None, None, None)) for value in values] == [0, 1]


def test_json_encoded_avro_is_written_again_as_java_wrote_it(written, client, tmp_path):
    for each in written["avro-json-header"]:
        plain, located = decoder(client, "avro-json-header", tmp_path).value(each)
        assert located.payload.writer.codec.encode(plain) == each.value


def test_a_ref_may_come_or_not_beside_the_same_headers(written, client, tmp_path):
    """Version 3 of the serializer writes one, by its source, and can add message indexes."""
    judge = decoder(client, "protobuf-default", tmp_path).validator()
    good, bad = written["protobuf-default"]
    ref = written["protobuf-prefix"][0].value[9:17]
    assert ref == b"\x07\x0a\x05Order"
    for before in (b"", ref, ref + b"\x02\x02", b""):
        verdicts = [
            summary(judge.check(before + each.value, None, each.headers, None)) for each in (good, bad)
        ]
        assert verdicts == [[], ["range qty"]]


def test_a_key_is_read_by_its_own_headers(written, client, tmp_path):
    judge = decoder(client, "avro-default", tmp_path, keySubjects=[f"{RUN}-avro-default-key"]).validator()
    value, key = written["avro-default"][0], written["key"][0]
    headers = value.headers + key.headers
    assert summary(judge.check(value.value, key.value, headers, None)) == []
    assert summary(judge.check(value.value, key.value[:3], headers, None)) == ["malformed kafka.key"]


@pytest.mark.parametrize(
    ("name", "settings", "advice"),
    [
        ("avro-narrow-prefix", {}, "set `apicurioIdBytes: 4`"),
        ("avro-prefix", {"apicurioIdBytes": 4}, "set `apicurioIdBytes: 8`"),
        ("avro-content-prefix", {}, "set `apicurioId: content`"),
        ("avro-json-prefix", {}, "set `avroEncoding: json`"),
    ],
)
def test_a_wrong_setting_is_named(written, client, tmp_path, name, settings, advice):
    [violation] = (
        decoder(client, name, tmp_path, **settings)
        .validator()
        .check(written[name][0].value, None, None, None)
    )
    assert advice in violation.message


@pytest.mark.parametrize(
    "name",
    ["avro-default", "protobuf-as-version-3", "avro-json-prefix", "json-content-prefix", "avro-in-a-group"],
)
def test_init_finds_the_settings_with_which_a_topic_runs(cli, written, apicurio_v2, pipeline, name):
    topic, servers = f"{RUN}-{name}", ["-b", pipeline.kafka.address, "--registry", apicurio_v2.url]
    pipeline.kafka.create(topic)
    pipeline.kafka.produce(topic, written[name])
    made = cli("init", "--from", f"topic:{topic}", *servers)
    assert made.status == 0, made.err
    pipeline.contract.write_text(made.out)
    [stream] = load_contracts([pipeline.contract])[0].streams
    assert stream.subjects == ("shop:" * ("group" in name) + f"{topic}-value",)

    pipeline.drain(*servers[2:], "--mirror-subjects")
    forwarded = [Record(each.value, headers=each.headers) for each in pipeline.kafka.read(stream.topic)]
    assert forwarded == written[name]


def test_one_number_names_two_schemas(apicurio_v2, client, subject, record):
    by_global_id, by_content_id, _ = apicurio_v2.version(subject, record("int")).ids
    assert by_content_id.number < by_global_id.number
    namesake = ApicurioId("content", by_global_id.number)
    while apicurio_v2.version(subject, record("long")).ids[1] != namesake:
        pass
    catalog = Catalog(client, [subject])
    assert '"int"' in catalog.resolve(by_global_id).text
    assert '"long"' in catalog.resolve(namesake).text
    assert '"int"' in catalog.resolve(Coordinates("default", subject, "1")).text


@pytest.mark.parametrize("api", ["apicurio_v2", "apicurio_v3"])
def test_versions_come_in_pages_and_are_mirrored_once(request, monkeypatch, api, subject, record):
    registry = request.getfixturevalue(api)
    monkeypatch.setattr(client_module, "_PAGE", 2)
    contents = [registry.version(subject, record("int")).ids[1] for _ in range(5)]
    with closing(connect(registry.settings)) as client:
        catalog = Catalog(client, [subject])
        assert len(catalog.mirror(f"clean-{subject}")) == 5
        assert [each.ids[1] for each in client.versions(f"clean-{subject}")] == contents
        assert catalog.mirror(f"clean-{subject}") == []


def test_a_disabled_version_still_reads_its_records(apicurio_v2, client, subject, record):
    _, second = (apicurio_v2.register(subject, record(kind)) for kind in ("int", "long"))
    path = f"/apis/registry/v2/groups/default/artifacts/{subject}/versions/2/state"
    assert (
        apicurio_v2.relay("PUT", path, {"Content-Type": "application/json"}, b'{"state": "DISABLED"}')[0]
        == 204
    )
    assert '"long"' in Catalog(client, [subject]).resolve(second).text
    assert client.latest(subject).version == 1
