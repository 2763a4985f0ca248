import pytest

from tests.support.pipeline import FIELDS, KEYED_FIELDS, order, orders

LENIENT = (FIELDS[0], {"name": "amount", "logicalType": "integer"})


class ConfigMap:
    """A folder as the kubelet keeps it: links through `..data`, which is swapped in one step."""

    def __init__(self, folder, files):
        self.folder = folder
        self.swaps = 0
        self.swap(files)
        for name in files:
            (folder / name).symlink_to(f"..data/{name}")

    def swap(self, files):
        self.swaps += 1
        version = self.folder / f"..{self.swaps}"
        version.mkdir(parents=True)
        for name, text in files.items():
            (version / name).write_text(text)
        (self.folder / "..data_tmp").symlink_to(version.name)
        (self.folder / "..data_tmp").rename(self.folder / "..data")


def test_a_config_map_swap_changes_the_contract_and_its_schema_file(pipeline, tmp_path):
    def files(version, schema):
        contract = pipeline.text(LENIENT, {"version": version}, schemaFile="order.json")
        fields = '"id": {"type": "integer"}, "amount": {"type": "integer"}'
        return {
            "orders.yaml": contract,
            "order.json": f'{{"type": "object", "properties": {{{fields}}}{schema}}}',
        }

    mounted = ConfigMap(tmp_path / "mount", files("1.0.0", ""))
    pipeline.contract = mounted.folder
    gateway = pipeline.start().ready()
    pipeline.send([order(1, extra=1)])
    gateway.await_metric("records_total", 1)

    mounted.swap(files("1.0.0", ', "additionalProperties": false'))
    gateway.await_metric("reloads_total", 1)
    pipeline.send([order(2, extra=1)])
    assert pipeline.codes(1) == ["schema"]

    mounted.swap(files("1.1.0", ""))
    gateway.await_metric("contract_info", 1, version="1.1.0")
    assert gateway.metric("contract_info") == 1
    assert gateway.metric("records_total") == 2


IMPORTING = {
    "json": (
        (
            "order.json",
            '{"type": "object", "properties": {"id": {"type": "integer"}, "part": {"$ref": "part.json"}}}',
        ),
        ("part.json", '{"type": "object"}', '{"type": "object", "required": ["name"]}'),
        b'{"id": 1, "part": {}}',
    ),
    "protobuf": (
        (
            "order.proto",
            'syntax = "proto3"; import "part.proto"; message Order { optional int64 id = 1; Part part = 2; }',
        ),
        (
            "part.proto",
            'syntax = "proto3"; message Part { int64 n = 1; }',
            'syntax = "proto3"; message Part { string n = 1; }',
        ),
        b"\x08\x01\x12\x02\x08\x01",
    ),
    "avro": (
        (
            "order.avsc",
            '{"type": "record", "name": "O", "fields": [{"name": "id", "type": "long"}, '
            '{"name": "part", "type": "Part"}]}',
        ),
        (
            "Part.avsc",
            '{"type": "fixed", "name": "Part", "size": 1}',
            '{"type": "fixed", "name": "Part", "size": 2}',
        ),
        b"\x02x",
    ),
}


@pytest.mark.parametrize("format", IMPORTING)
def test_a_change_to_a_file_that_the_schema_imports_is_put_into_force(pipeline, tmp_path, format):
    (name, text), (imported, before, after), value = IMPORTING[format]
    (tmp_path / name).write_text(text)
    (tmp_path / imported).write_text(before)
    pipeline.write(FIELDS[:1], format=format, framing="none", schemaFile=name)
    gateway = pipeline.start().ready()
    pipeline.send([value])
    assert pipeline.forwarded(1) == [value]
    (tmp_path / imported).write_text(after)
    gateway.await_event("reloaded")
    pipeline.send([value])
    assert len(pipeline.dead_letters(1)) == 1


def test_a_bad_change_leaves_the_old_contract_in_force(pipeline):
    gateway = pipeline.start().ready()
    changes = [
        ("kind: DataContract\nschema: [", "yaml:"),
        (pipeline.text(LENIENT, {"id": "other"}), "change of id needs a restart"),
        (pipeline.text(LENIENT, rawTopic="elsewhere"), "change of topics needs a restart"),
        (pipeline.text(LENIENT, mode="observe"), "observe mode needs a restart"),
    ]
    for count, (text, words) in enumerate(changes, 1):
        pipeline.contract.write_text(text)
        assert words in gateway.await_event("reload_failed", count)["message"]
    assert gateway.metric("reload_failed") == 1
    pipeline.send([order(1, -1)])
    assert pipeline.codes(1) == ["range"]
    pipeline.write()
    gateway.await_metric("reload_failed", 0)
    assert gateway.metric("reloads_total") == 0


def test_a_reload_can_add_a_key_and_change_the_mode(pipeline):
    gateway = pipeline.start().ready()
    pipeline.write(KEYED_FIELDS, mode="warn")
    gateway.await_event("reloaded")
    pipeline.send(orders([1, 1]))
    gateway.await_metric("violations_total", 1, code="duplicate", mode="warn")
    assert pipeline.forwarded(2) == orders([1, 1])
    assert gateway.metric("records_total", mode="enforce") is None


def test_halt_above_commits_its_batch_then_waits_for_a_new_contract(pipeline):
    pipeline.write(haltAbove="50%")
    pipeline.create()
    pipeline.send(orders(range(5000), amount=-1))
    gateway = pipeline.start()
    gateway.await_metric("paused", 1, cause="halted")
    diverted = int(gateway.metric("records_total", outcome="dead_lettered"))
    assert 500 < diverted <= 1500
    pipeline.send(orders(range(5000, 5010)))
    gateway.await_metric("consumer_lag_records", 5010 - diverted)
    assert gateway.get("/healthz")[0] == 200

    pipeline.write(LENIENT, haltAbove="50%")
    assert len(pipeline.forwarded(5010 - diverted)) == 5010 - diverted
    assert len(pipeline.dead_letters()) == diverted
    gateway.await_metric("paused", 0)
