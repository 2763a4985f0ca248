import pytest

from tests.support.streams import contract_text, field

OMISSIONS = ("MISSING_OWNER", "MISSING_GRAIN", "MISSING_KEY")
GOOD = 'syntax = "proto3"; message Other {} message Sale { string id = 1; }'


@pytest.fixture
def lint(cli, registry, tmp_path):
    def findings(*flags, **settings):
        settings = {"format": "protobuf", "messageType": "Sale", **settings}
        (tmp_path / "c.yaml").write_text(contract_text(field("id"), topic="sales", settings=settings))
        done = cli("lint", tmp_path / "c.yaml", "--format", "json", *flags)
        lines = [each for each in done.json_lines if each["type"] not in OMISSIONS]
        return done.status, [(each["type"], each["message"]) for each in lines]

    return findings


def test_each_version_that_no_record_could_pass_is_an_error(lint, registry):
    for text in (GOOD, "message Sale {\n  string id = \n}", "message Refund {}"):
        registry.register("sales.raw-value", text, "protobuf")
    registry.register("sales.raw-value", '"string"')
    registry.register("sales.raw-key", {"type": "fixed", "name": "K", "size": -1})
    status, findings = lint("--registry", registry.url, keySubjects=["sales.raw-key"])
    assert status == 100
    assert {rule for rule, _ in findings} == {"REGISTERED_SCHEMA"}
    assert sorted(message for _, message in findings) == [
        'cannot read the schema sales.raw-key version 1: line 1: the "size" of "K" must be a whole number, '
        "and not negative",
        'cannot read the schema sales.raw-value version 2: line 3: expected a number, and found "}"',
        "sales.raw-value version 3 has no message Sale",
        "sales.raw-value version 4 is avro, and the contract says protobuf",
    ]


def test_a_missing_subject_and_a_dropped_rule_are_warnings(lint, registry):
    assert lint("--registry", registry.url) == (
        0,
        [("MISSING_SUBJECT", 'the registry has no subject "sales.raw-value" yet')],
    )
    registry.register("sales.raw-value", GOOD.replace("= 1", "= 1 [(buf.validate.field).no = 1]"), "protobuf")
    status, [(rule, message)] = lint("--registry", registry.url)
    assert (status, rule) == (0, "UNENFORCED")
    assert message.startswith("in sales.raw-value version 1: the option (buf.validate.field).no of Sale.id")


def test_a_rule_that_is_dropped_from_the_schema_file_is_named(cli, tmp_path):
    (tmp_path / "s.proto").write_text(GOOD.replace("= 1", "= 1 [(buf.validate.field).no = 1]"))
    (tmp_path / "c.yaml").write_text(contract_text(settings={"schemaFile": "s.proto", "messageType": "Sale"}))
    assert "(buf.validate.field).no of Sale.id is not enforced" in cli("lint", tmp_path / "c.yaml").out


def test_the_registry_is_asked_only_under_the_flag_and_an_outage_is_no_pass(lint, registry, monkeypatch):
    monkeypatch.setenv("GATEWAY_REGISTRY", registry.url)
    with registry.failing("503"):
        assert (lint(), registry.requests) == ((0, []), [])
        assert lint("--registry", registry.url) == (1, [])
