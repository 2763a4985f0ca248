"""What the gateway promises about outages, grace and invented ids, whichever registry it has."""

from contextlib import closing
from dataclasses import replace

import pytest

from gateway.errors import OutageError
from gateway.limits import Limits
from gateway.registry.catalog import Catalog, SchemaPendingError
from gateway.registry.factory import connect
from gateway.violations import Code
from tests.registry.test_catalog import Clock
from tests.support.registries import FAULTS

GENEROUS = Limits(registry_lookups_per_second=1000)


@pytest.fixture
def client(every_registry):
    with closing(connect(every_registry.settings)) as connected:
        yield connected


def test_ids_are_ours_foreign_or_unknown(every_registry, client, subject, record):
    ours = every_registry.register(subject, record("int"))
    foreign = every_registry.register(f"other-{subject}", record("long"))
    catalog = Catalog(client, [subject], GENEROUS)

    assert catalog.resolve(ours).label == f"{subject} version 1"
    assert f'under "other-{subject}", not "{subject}"' in catalog.resolve(foreign).message
    assert catalog.resolve(every_registry.invented(0)).code is Code.UNKNOWN_SCHEMA
    assert '"long"' in client.schema(foreign).text
    assert client.schema(every_registry.invented(0)) is None


def test_registry_without_our_subject_is_not_believed(every_registry, client, subject):
    with pytest.raises(OutageError, match=f'shows no subject "{subject}"'):
        Catalog(client, [subject], GENEROUS).resolve(every_registry.invented(0))


def test_no_fault_gives_a_verdict_or_stops_a_known_id(every_registry, client, subject, record):
    known = every_registry.register(subject, record("int"))
    catalog = Catalog(client, [subject], GENEROUS)
    catalog.resolve(known)
    new = every_registry.register(subject, record("long"))
    with closing(connect(replace(every_registry.settings, timeout=1))) as impatient:
        for fault in FAULTS:
            with every_registry.failing(fault):
                catalog.begin_batch()
                assert catalog.resolve(known).label == f"{subject} version 1"
                for schema_id in (new, every_registry.invented(0))[
                    : 1 if fault in ("slow", "trickle") else 2
                ]:
                    with pytest.raises(OutageError):
                        Catalog(impatient, [subject], GENEROUS).resolve(schema_id)

    assert catalog.resolve(new).label == f"{subject} version 2"


def test_a_young_record_waits_for_its_schema(every_registry, client, subject, record):
    every_registry.register(subject, record("int"))
    catalog = Catalog(client, [subject], GENEROUS)
    catalog.patient = True
    with pytest.raises(SchemaPendingError):
        catalog.resolve(every_registry.invented(0))

    late = every_registry.register(subject, record("long"))
    catalog.begin_batch()
    assert catalog.resolve(late).label == f"{subject} version 2"
    catalog.patient = False
    assert catalog.resolve(every_registry.invented(0)).code is Code.UNKNOWN_SCHEMA


def test_flood_of_invented_ids_is_rationed_and_rejects_no_good_record(
    every_registry, client, subject, record
):
    clock, batches = Clock(), 6
    catalog = Catalog(client, [subject], bucket=clock.bucket(10))
    for batch in range(batches):
        good = every_registry.register(subject, record("int"))
        began = clock.now
        catalog.begin_batch()

        codes = {catalog.resolve(every_registry.invented(batch * 2000 + n)).code for n in range(2000)}

        assert codes == {Code.UNKNOWN_SCHEMA}
        assert catalog.resolve(good).label == f"{subject} version {batch + 1}"
        assert clock.now - began < 0.5

    first_reads = 2 * batches
    assert len(every_registry.requests) - first_reads <= 10 + 10 * clock.now
