import json
from dataclasses import replace
from uuid import uuid4

import pytest
from confluent_kafka.schema_registry import Schema

from gateway.errors import OutageError, SchemaError
from gateway.formats.source import Format, SchemaSource
from gateway.registry.confluent import ConfluentRegistry
from gateway.registry.settings import RegistrySettings
from tests.support.broker import free_port
from tests.support.registries import FAULTS


def avro(schema, **references):
    return SchemaSource(Format.AVRO, json.dumps(schema), "test", references)


def test_versions_come_oldest_first_with_ids_and_labels(any_client, subject, record):
    schemas = [record("int"), record("long")]
    ids = [any_client.register(subject, avro(schema)) for schema in schemas]

    versions = list(any_client.versions(subject))

    assert [(v.id, v.subject, v.version) for v in versions] == [(ids[0], subject, 1), (ids[1], subject, 2)]
    assert [json.loads(v.source.text) for v in versions] == schemas
    assert versions[1].source.label == f"{subject} version 2"
    assert any_client.latest(subject).id == ids[1]
    assert json.loads(any_client.schema(ids[0]).text) == schemas[0]


def test_what_the_registry_lacks_is_none(any_client, subject):
    assert list(any_client.versions(subject)) == []
    assert any_client.latest(subject) is None
    for schema_id in (0, 2_000_000_000, 2**32 - 1):
        assert any_client.schema(schema_id) is None
        assert any_client.locate(schema_id, {}) is None


@pytest.mark.parametrize(
    ("format", "text"),
    [
        (Format.PROTOBUF, 'syntax = "proto3"; message Scan { string code = 1; }'),
        (Format.JSON, '{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}'),
    ],
)
def test_format_and_text_are_passed_on(any_client, subject, format, text):
    any_client.register(subject, SchemaSource(format, text, "test"))
    source = any_client.latest(subject).source
    assert (source.format, source.text) == (format, text)


@pytest.mark.parametrize("name", ["shop/v1/a b.proto", "a?b#c%20d", "größe"])
def test_subject_with_url_syntax_stays_one_name(any_client, subject, record, name):
    schema_id = any_client.register(subject + name, avro(record("int")))
    assert [(v.id, v.subject) for v in any_client.versions(subject + name)] == [(schema_id, subject + name)]


def test_references_in_a_diamond_are_read_once(any_client, subject, record):
    money = avro(record("long", name="Money"))
    price = avro(record("Money", name="Price"), Money=money)
    tax = avro(record("Money", name="Tax"), Money=money)
    any_client.register(subject, avro(record("Price", "Tax"), Price=price, Tax=tax))

    source = any_client.latest(subject).source

    assert list(source.all_references()) == ["Money", "Price", "Tax"]
    assert source.references["Price"].references["Money"] is source.references["Tax"].references["Money"]
    assert json.loads(source.all_references()["Money"].text) == json.loads(money.text)


def test_schema_that_the_registry_refuses_is_a_schema_error(any_client, subject):
    with pytest.raises(SchemaError, match=f'refuses the schema for "{subject}": .+'):
        any_client.register(subject, SchemaSource(Format.AVRO, "{nope", "test"))


def test_guid_finds_its_schema(registry, client):
    schema_id = registry.register("s", '"int"')
    assert client.latest("s").ids == (schema_id, registry.guid(schema_id))
    assert client.schema(registry.guid(schema_id)).text == '"int"'
    assert client.schema(uuid4()) is None


def test_soft_deleted_versions_and_references_are_still_read(registry, client, record):
    schema_id = client.register("s", avro(record("Money"), Money=avro(record("long", name="Money"))))
    registry.confluent_client().delete_subject("s")
    registry.confluent_client().delete_subject("Money")

    assert client.latest("s") is None
    assert [(v.id, list(v.source.references)) for v in client.versions("s")] == [(schema_id, ["Money"])]
    assert client.locate(schema_id, {}).subjects == ("s",)


def test_references_stay_in_the_context_of_their_schema(registry, client):
    registry.register("Money", '"int"')
    registry.register(":.eu:Money", '"long"')
    reference = {"name": "Money", "subject": "Money", "version": 1}
    registry.store.register(":.eu:s", {"schema": '"Money"', "references": [reference]})

    assert client.latest(":.eu:s").source.references["Money"].text == '"long"'


def test_reference_cycle_is_a_schema_error(registry, client):
    registry.register("s", '"int"')
    reference = {"name": "Self", "subject": "s", "version": -1}
    registry.store.register("s", {"schema": '"Self"', "references": [reference]})

    with pytest.raises(SchemaError, match='refers to itself through "Self"'):
        _ = client.latest("s").source


def test_rule_set_gives_rule_names_and_encrypted_tags(registry, client):
    def rule(name, type, **more):
        return {"name": name, "type": type, "kind": "TRANSFORM", "mode": "WRITEREAD", **more}

    rules = [
        rule("hide", "ENCRYPT", tags=["PII", "CARD"]),
        rule("retired", "ENCRYPT", tags=["OLD"], disabled=True),
        rule("lower", "CEL_FIELD", tags=["EMAIL"]),
    ]
    schema = Schema.from_dict({"schema": '"string"', "ruleSet": {"domainRules": rules}})
    source = client.schema(registry.confluent_client().register_schema("s", schema))

    assert source.rule_names == ("hide", "lower")
    assert source.encrypted_tags == {"PII", "CARD"}


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != "not-found"])
def test_anything_but_a_clear_answer_is_an_outage_after_one_request(registry, fault):
    schema_id = registry.register("s", '"int"')
    timeout = 0.2 if fault in ("slow", "trickle") else 30
    with ConfluentRegistry(replace(registry.settings, timeout=timeout)) as client, registry.failing(fault):
        calls = [
            lambda: client.schema(schema_id),
            lambda: list(client.versions("s")),
            lambda: client.register("s", avro("long")),
        ]
        for call in calls:
            with pytest.raises(OutageError, match=registry.url):
                call()
        assert len(registry.requests) <= len(calls)


def test_404_without_the_code_for_no_schema_is_an_outage(registry):
    with (
        ConfluentRegistry(RegistrySettings(registry.url + "/wrong/root")) as client,
        pytest.raises(OutageError, match="check that the URL is the root of Confluent's API"),
    ):
        client.schema(1)


def test_second_url_serves_while_the_first_is_down(registry):
    schema_id = registry.register("s", '"int"')
    with ConfluentRegistry(RegistrySettings(f"http://127.0.0.1:{free_port()}, {registry.url}/")) as client:
        assert client.latest("s").id == schema_id
        assert client.url == registry.url
