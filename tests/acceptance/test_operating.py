"""Run-time promises that only a whole gateway can show."""

import ssl

from tests.support.pipeline import FIELDS, order, orders
from tests.support.registries import FaultyRegistry, prefix
from tests.support.secured import make_certificates


def test_a_halted_stream_stops_no_other_and_goes_on_after_a_restart(pipeline, new_pipeline):
    other = new_pipeline()
    pipeline.write(haltAbove="1%")
    pipeline.create()
    pipeline.send(orders(range(20), amount=-1))
    gateway = pipeline.start(other.contract)
    gateway.await_metric("paused", 1, cause="halted", topic=pipeline.clean)
    assert "haltAbove" in gateway.await_event("paused")["message"]
    pipeline.send([order(20)])
    other.send([order(1)])
    assert (other.forwarded(1), pipeline.forwarded()) == ([order(1)], [])
    assert gateway.stop() == 0

    pipeline.drain()
    assert (pipeline.forwarded(1), pipeline.codes()) == ([order(20)], ["range"] * 20)


def test_records_past_a_limit_are_dead_lettered_and_block_none_behind_them(pipeline):
    pipeline.create()
    deep = b'{"id": 2, "more": ' + b"[" * 2000 + b"]" * 2000 + b"}"
    pipeline.send([order(1, pad="x" * 6000), deep, order(3, more=[0] * 200), order(4)])
    pipeline.drain("--max", "record_bytes=5000", "--max", "items=100")
    assert (pipeline.forwarded(1), pipeline.codes()) == ([order(4)], ["limit"] * 3)


def test_a_registry_with_a_private_authority_takes_a_token_from_a_file(pipeline, tmp_path):
    make_certificates(certificates := tmp_path / "certificates")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
    (token := tmp_path / "token").write_text("hunter2\n")
    pipeline.write(FIELDS, format="json", framing="registry")
    pipeline.create()
    with FaultyRegistry(tls=context) as registry:
        registry.authorization = "Bearer hunter2"
        schema = {"schemaType": "JSON", "schema": "{}"}
        schema_id = registry.store.register(f"{pipeline.raw}-value", schema)["id"]
        pipeline.send([prefix(schema_id) + order(1)])
        access = "-X", f"registry.ca={certificates / 'ca.pem'}", "-X", f"registry.token.file={token}"
        gateway = pipeline.drain("--registry", registry.url, *access, "--log-level", "debug")
    assert pipeline.forwarded(1) == [prefix(schema_id) + order(1)]
    assert "hunter2" not in gateway.log
