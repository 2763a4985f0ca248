"""AWS Glue's own serializer, and its API as moto serves it."""

import json
import sys
import tracemalloc
import zlib
from contextlib import closing
from uuid import uuid4

import pytest

from gateway.errors import OutageError, UsageError
from gateway.limits import Limits
from gateway.registry.catalog import Catalog, SchemaPendingError
from gateway.registry.factory import connect
from gateway.registry.settings import RegistrySettings
from gateway.violations import Code
from tests.registry import samples
from tests.registry.test_catalog import Clock
from tests.support.aws import REGION
from tests.support.serdes import protobuf_job, serialize
from tests.support.topics import unique

SERIALIZER = "com.amazonaws.services.schemaregistry.serializers.GlueSchemaRegistryKafkaSerializer"
CASES = [(format, packing) for format in ("avro", "protobuf", "json") for packing in ("NONE", "ZLIB")]
RUN = unique("run")


@pytest.fixture(scope="module")
def written(moto, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serdes")
    (folder / "order.proto").write_text(samples.PROTO % samples.PROTO_ITEM)
    data = {
        "avro": samples.avro_job(),
        "protobuf": protobuf_job(folder, "order.proto", "Order", samples.PROTO_VALUES),
        "json": {
            "datum": "glue-json",
            "schema": json.dumps(samples.JSON_SCHEMA),
            "values": samples.JSON_VALUES,
        },
    }

    def job(format, packing):
        config = {"region": REGION, "endpoint": moto, "schemaAutoRegistrationEnabled": True}
        config |= {"dataFormat": format.upper(), "compression": packing}
        return {"class": SERIALIZER, "topic": f"{RUN}-{format}-{packing}", "config": config, **data[format]}

    jobs = {case: job(*case) for case in CASES}
    jobs["nested"] = job("protobuf", "NONE") | protobuf_job(
        folder, "order.proto", "Basket.Line", [{"qty": 4}]
    )
    return serialize("glue", jobs, folder)


@pytest.fixture
def client(glue):
    with closing(connect(glue.settings)) as connected:
        yield connected


def decoder(client, format, packing, folder, **more):
    return samples.decoder_for(
        client, format, folder, framing="glue", rawTopic=f"{RUN}-{format}-{packing}", **more
    )


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_records_of_the_serializer_are_judged(written, client, tmp_path, case):
    assert written[case][0].value[1] == (5 if case[1] == "ZLIB" else 0)
    samples.assert_judged(decoder(client, *case, tmp_path), written[case])


def test_the_index_counts_nested_messages_and_map_entries_by_name(written, client, tmp_path):
    [record] = written["nested"]
    reading = decoder(client, "protobuf", "NONE", tmp_path)
    plain, located = reading.value(record)
    schema = located.payload.writer.schema
    assert (plain, schema.message.full_name) == ({"qty": 4}, "shop.Basket.Line")
    assert reading.resolver.framing.prefix(reading.schema_id(record), schema) == record.value[:19]


@pytest.mark.parametrize("rights", ["moto", "ids"])
def test_run_needs_no_listing(written, glue, pipeline, rights):
    glue.rights, (good, bad) = rights, written["protobuf", "ZLIB"]
    fields = [{"name": "qty", "logicalType": "integer", "logicalTypeOptions": {"minimum": 0}}]
    pipeline.write(fields, format="protobuf", framing="glue", subjects=[f"{RUN}-protobuf-ZLIB"])
    pipeline.create()
    # Another subject's record comes first: only a batch's first unknown id is sure to be asked about.
    pipeline.send([written["protobuf", "NONE"][0], *(glue.prefix(uuid4()) for _ in range(25)), good, bad])
    pipeline.drain("--registry", glue.url, "--registry-grace", "1s")
    assert (pipeline.forwarded(), pipeline.codes()) == (
        [good.value],
        ["wrong_subject", *["unknown_schema"] * 25, "range"],
    )


def test_damaged_or_huge_compressed_content_is_refused(written, client, tmp_path):
    whole = written["json", "ZLIB"][0].value
    judge = decoder(client, "json", "ZLIB", tmp_path, limits=Limits(record_bytes=10_000)).validator()
    bomb = whole[:18] + zlib.compress(b" " * 50_000_000)
    tracemalloc.start()
    [violation] = judge.check(bomb, None, None, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (violation.code, "record_bytes" in violation.message, peak < 1_000_000) == (Code.LIMIT, True, True)
    for value, reason in (
        (whole[:-3], "cut short"),
        (whole + b"x", "follow"),
        (whole[:18] + b"{}{}", "zlib"),
    ):
        [violation] = judge.check(value, None, None, None)
        assert (violation.code, reason in violation.message) == (Code.FRAMING, True)


@pytest.mark.parametrize("rights", ["list", "numbers", "moto"])
def test_all_versions_are_read_whatever_the_role_may_list(glue, client, subject, record, rights):
    glue.rights = rights
    ids = [glue.register(subject, record("int")) for _ in range(6)]
    glue.failed = {ids[1], ids[5]}
    assert [each.id for each in client.versions(subject)] == [ids[0], *ids[2:5]]
    assert sum("ListSchemaVersions" in each for each in glue.requests) == (3 if rights == "list" else 1)
    assert client.latest(subject).id == ids[4]
    assert Catalog(client, [subject]).resolve(ids[5]).code is Code.UNKNOWN_SCHEMA


def test_a_schema_that_was_made_again_is_read_again(glue, client, subject, record):
    glue.register(subject, record("int"))
    catalog = Catalog(client, [subject], bucket=Clock().bucket(1))
    assert catalog.probe() == []
    glue.sdk.delete_schema(SchemaId={"RegistryName": "default-registry", "SchemaName": subject})
    first, _ = (glue.register(subject, record("long")) for _ in range(2))
    catalog.resolve(uuid4())  # Takes the batch's one question about an id.
    assert catalog.resolve(first).label == f"{subject} version 1"


def test_the_same_name_in_another_registry_is_another_subject(glue, client, subject, record):
    glue.register(subject, record("int"))
    glue.sdk.create_registry(RegistryName=(other := unique("other")))
    foreign = glue.register(subject, record("int"), registry=other)
    assert f'under "{other}/{subject}"' in Catalog(client, [subject]).resolve(foreign).message
    assert Catalog(client, [f"{other}/{subject}"]).resolve(foreign).label == f"{other}/{subject} version 1"


@pytest.mark.parametrize("rights", ["list", "numbers", "ids"])
@pytest.mark.parametrize("code", ["ThrottlingException", "AccessDeniedException", "ExpiredTokenException"])
def test_throttling_and_denied_access_give_no_verdict(glue, client, subject, record, rights, code):
    good, catalog = (
        glue.register(subject, record("int")),
        Catalog(client, [subject], Limits(registry_lookups_per_second=100)),
    )
    glue.rights, glue.refused = rights, code
    for schema_id in (good, uuid4()):
        catalog.begin_batch()
        with pytest.raises(OutageError, match=code):
            catalog.resolve(schema_id)
    glue.refused = None
    catalog.begin_batch()
    assert catalog.resolve(good).label == f"{subject} version 1"


def test_by_id_alone_a_flood_pauses_the_batch_until_each_id_was_asked_about(glue, client, subject, record):
    glue.rights, clock = "ids", Clock()
    good, invented = glue.register(subject, record("int")), [uuid4() for _ in range(50)]
    catalog, pauses = Catalog(client, [subject], bucket=clock.bucket(10), bounded_wait=True), 0
    while True:
        catalog.begin_batch()
        try:
            *verdicts, source = map(catalog.resolve, [*invented, good])
            break
        except OutageError:
            pauses += 1
    assert ({each.code for each in verdicts}, source.label, pauses) == (
        {Code.UNKNOWN_SCHEMA},
        f"{subject} version 1",
        2,
    )
    assert len(glue.requests) <= 10 + 10 * clock.now + 1e-6


def test_by_id_alone_a_young_record_waits_for_its_schema(glue, client, subject, record):
    glue.rights = "ids"
    good, catalog = glue.register(subject, record("int")), Catalog(client, [subject])
    catalog.patient, glue.failed = True, {good}
    with pytest.raises(SchemaPendingError):
        catalog.resolve(good)
    glue.failed = set()
    catalog.begin_batch()
    assert catalog.resolve(good).label == f"{subject} version 1"


def test_credentials_that_come_late_are_found(glue, subject, record, monkeypatch):
    glue.register(subject, record("int"))
    with closing(connect(glue.settings)) as client:
        with monkeypatch.context() as patch:
            patch.delenv("AWS_ACCESS_KEY_ID")
            patch.delenv("AWS_SECRET_ACCESS_KEY")
            with pytest.raises(OutageError, match="Unable to locate credentials"):
                client.latest(subject)
        assert client.latest(subject).version == 1


def test_a_bad_url_or_a_missing_extra_is_named(monkeypatch):
    with pytest.raises(UsageError, match="must look like glue://eu-west-1/"):
        connect(RegistrySettings("glue://orders"))
    for module in ("gateway.registry.glue", "gateway.registry.glue_calls"):
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(UsageError, match="needs the extra `aws`"):
        connect(RegistrySettings("glue://eu-west-1/orders"))
