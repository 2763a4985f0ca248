import json
from dataclasses import replace
from uuid import uuid4

import pytest

from gateway.errors import OutageError, SchemaError
from gateway.limits import Limits
from gateway.registry.catalog import Catalog, SchemaPendingError
from gateway.registry.confluent import ConfluentRegistry
from gateway.registry.token_bucket import TokenBucket
from gateway.violations import Code
from gateway.wire.unreadable import read_registered
from tests.support.registries import FAULTS

GENEROUS = Limits(registry_lookups_per_second=1000)
INVENTED = 1_900_000_000


class Clock:
    """Time that passes only by waiting."""

    now = 0.0

    def sleep(self, seconds):
        self.now += seconds

    def bucket(self, per_second):
        return TokenBucket(per_second, lambda: self.now, self.sleep)


def test_ids_are_ours_foreign_or_unknown(any_registry, any_client, subject, record):
    schema = record("int")
    ours = any_registry.register(subject, schema)
    foreign = any_registry.register(f"other-{subject}", record("int"))
    catalog = Catalog(any_client, [subject], GENEROUS)

    assert json.loads(catalog.resolve(ours).text) == schema
    assert catalog.resolve(foreign).code is Code.WRONG_SUBJECT
    assert f'under "other-{subject}", not "{subject}"' in catalog.resolve(foreign).message
    for garbage in (0, INVENTED, 2**32 - 1, uuid4()):
        assert catalog.resolve(garbage).code is Code.UNKNOWN_SCHEMA


def test_id_that_joins_the_subject_later_is_accepted_then(any_registry, any_client, subject, record):
    schema = record("int")
    any_registry.register(subject, record("long"))
    schema_id = any_registry.register(f"other-{subject}", schema)
    catalog = Catalog(any_client, [subject], GENEROUS)
    assert catalog.resolve(schema_id).code is Code.WRONG_SUBJECT

    assert any_registry.register(subject, schema) == schema_id
    catalog.begin_batch()

    assert catalog.resolve(schema_id).label == f"{subject} version 2"


def test_subject_made_again_after_a_hard_delete_is_read_again(any_registry, any_client, subject, record):
    any_registry.register(subject, record("int"))
    catalog = Catalog(any_client, [subject], bucket=Clock().bucket(1))
    assert catalog.probe() == []

    any_registry.confluent_client().delete_subject(subject, permanent=True)
    new = any_registry.register(subject, record("long"))
    catalog.begin_batch()
    catalog.resolve(INVENTED)  # Takes the batch's one question about an id.

    assert catalog.resolve(new).label == f"{subject} version 1"


def test_one_unused_subject_of_several_stops_nothing(any_registry, any_client, subject, record):
    schema_id = any_registry.register(subject, record("int"))
    catalog = Catalog(any_client, [f"unused-{subject}", subject], GENEROUS)

    [problem] = catalog.probe()

    assert f'shows no subject "unused-{subject}"' in problem
    assert catalog.resolve(schema_id).label == f"{subject} version 1"
    assert catalog.resolve(INVENTED).code is Code.UNKNOWN_SCHEMA


def test_registry_without_our_subject_is_not_believed(any_client, subject):
    with pytest.raises(OutageError, match=f'shows no subject "{subject}"'):
        Catalog(any_client, [subject], GENEROUS).resolve(INVENTED)


def test_mirror_copies_each_version_once_under_the_same_id(any_registry, any_client, subject, record):
    ids = [any_registry.register(subject, record(kind)) for kind in ("int", "long")]
    catalog = Catalog(any_client, [subject], GENEROUS)
    assert [version.id for version in catalog.unmirrored(f"clean-{subject}")] == ids

    assert catalog.mirror(f"clean-{subject}") == [f"{subject} version 1", f"{subject} version 2"]

    assert [version.id for version in any_client.versions(f"clean-{subject}")] == ids
    assert catalog.mirror(f"clean-{subject}") == []


def test_mirror_keeps_rules_and_metadata_and_leaves_deleted_versions(registry, client):
    registry.register("s", '"int"')
    rule_set = {"domainRules": [{"name": "hide", "type": "ENCRYPT", "params": {"encrypt.kek.name": "k"}}]}
    request = {"schema": '"long"', "ruleSet": rule_set, "metadata": {"properties": {"owner": "checkout"}}}
    schema_id = registry.store.register("s", request)["id"]
    registry.store.delete("s", "1")

    Catalog(client, ["s"]).mirror("clean")

    assert [version.id for version in client.versions("clean")] == [schema_id]


def test_guids_are_judged_like_ids(registry, client):
    ours, foreign = registry.register("s", '"int"'), registry.register("other", '"long"')
    catalog = Catalog(client, ["s"])
    assert catalog.resolve(registry.guid(ours)).text == '"int"'
    assert catalog.resolve(registry.guid(foreign)).code is Code.WRONG_SUBJECT


def test_soft_deleted_version_is_still_ours(registry, client):
    schema_id = registry.register("s", '"int"')
    registry.store.delete("s")
    assert Catalog(client, ["s"]).resolve(schema_id).text == '"int"'


def test_id_that_was_unknown_is_accepted_once_registered(registry, client):
    upcoming = registry.register("s", '"int"') + 1
    catalog = Catalog(client, ["s"])
    assert catalog.resolve(upcoming).code is Code.UNKNOWN_SCHEMA

    assert registry.register("s", '"long"') == upcoming
    catalog.begin_batch()

    assert catalog.resolve(upcoming).text == '"long"'


def test_wholly_encrypted_payloads_get_no_verdict(registry, client):
    rule_set = {"encodingRules": [{"name": "seal", "type": "ENCRYPT_PAYLOAD"}]}
    schema_id = registry.store.register("s", {"schema": '"int"', "ruleSet": rule_set})["id"]
    with pytest.raises(SchemaError, match="s version 1 has an ENCRYPT_PAYLOAD rule"):
        read_registered(Catalog(client, ["s"]).resolve(schema_id))


def test_known_ids_need_no_registry(registry, client):
    schema_id = registry.register("s", '"int"')
    catalog = Catalog(client, ["s"])
    catalog.probe()
    with registry.failing("down"):
        catalog.begin_batch()
        assert catalog.resolve(schema_id).text == '"int"'


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_registry_gives_no_verdict_until_it_is_back(registry, fault):
    registry.register("s", '"int"')
    with ConfluentRegistry(replace(registry.settings, timeout=1)) as client:
        catalog = Catalog(client, ["s"], GENEROUS)
        new = registry.register("s", '"long"')
        with registry.failing(fault), pytest.raises(OutageError):
            catalog.resolve(new)

        assert catalog.resolve(new).text == '"long"'


@pytest.mark.parametrize("fault", ["503", "not-found"])
def test_version_that_is_listed_and_not_served_gives_no_verdict(registry, client, fault):
    registry.register("s", '"int"')
    new = registry.register("s", '"long"')
    catalog = Catalog(client, ["s"], GENEROUS)
    with registry.failing(fault, "/versions/2"), pytest.raises(OutageError):
        catalog.resolve(new)

    assert catalog.resolve(new).text == '"long"'


def test_subject_that_vanishes_gives_no_verdict(registry, client):
    registry.register("open", '"int"')
    registry.register("locked", '"long"')
    catalog = Catalog(client, ["open", "locked"], GENEROUS)
    catalog.probe()
    new_open, new_locked = registry.register("open", '"float"'), registry.register("locked", '"double"')

    with registry.failing("not-found", "/locked/"):
        assert catalog.resolve(new_open).text == '"float"'
        with pytest.raises(OutageError, match='shows no subject "locked"'):
            catalog.resolve(new_locked)


def test_foreign_id_that_we_may_not_read_does_not_block(registry, client):
    registry.register("s", '"int"')
    foreign = registry.register("other", '"long"')
    with registry.failing("403", "/schemas/"):
        assert Catalog(client, ["s"]).resolve(foreign).code is Code.UNKNOWN_SCHEMA


@pytest.mark.parametrize(("batches", "size"), [(5, 2000), (40, 1)])
def test_flood_of_invented_ids_is_rationed_and_rejects_no_good_record(registry, client, batches, size):
    clock = Clock()
    catalog = Catalog(client, ["s"], bucket=clock.bucket(10))
    for batch in range(batches):
        good = registry.register("s", {"type": "fixed", "name": "F", "size": batch + 1})
        began = clock.now
        catalog.begin_batch()

        codes = {catalog.resolve(INVENTED + batch * size + n).code for n in range(size)}

        assert codes == {Code.UNKNOWN_SCHEMA}
        assert catalog.resolve(good).label == f"s version {batch + 1}"
        assert clock.now - began < 0.5

    first_reads = batches
    assert len(registry.requests) - first_reads <= 10 + 10 * clock.now + 1e-6


def test_foreign_id_is_told_apart_when_refreshes_have_used_the_ration(registry, client):
    registry.register("s", '"int"')
    foreign = registry.register("other", '"long"')
    catalog = Catalog(client, ["s"], bucket=Clock().bucket(1))
    assert catalog.resolve(foreign).code is Code.WRONG_SUBJECT


def test_flood_does_not_wait_for_a_slow_registry_to_answer_about_every_id(registry, client, monkeypatch):
    registry.register("s", '"int"')
    clock, locate = Clock(), client.locate
    monkeypatch.setattr(client, "locate", lambda *asked: clock.sleep(0.2) or locate(*asked))
    catalog = Catalog(client, ["s"], bucket=clock.bucket(10))
    assert {catalog.resolve(INVENTED + n).code for n in range(500)} == {Code.UNKNOWN_SCHEMA}
    assert clock.now == pytest.approx(10 * 0.2)


def test_a_patient_catalog_rejects_nothing_and_reuses_a_recent_reading(registry, client):
    first, clock = registry.register("s", '"int"'), Clock()
    foreign = registry.register("other", '"long"')
    catalog = Catalog(client, ["s"], bucket=clock.bucket(100))
    catalog.patient = True
    for schema_id in (foreign, INVENTED):
        with pytest.raises(SchemaPendingError):
            catalog.resolve(schema_id)
    asked = len(registry.requests)
    assert registry.register("s", '"long"') == foreign

    catalog.begin_batch(reuse_seconds=1)
    with pytest.raises(SchemaPendingError):
        catalog.resolve(foreign)
    assert (catalog.resolve(first).label, len(registry.requests)) == ("s version 1", asked)
    clock.sleep(1)
    catalog.begin_batch(reuse_seconds=1)
    assert catalog.resolve(foreign).label == "s version 2"
