import json
import time

from tests.support.gateway import Gateway
from tests.support.registries import prefix
from tests.support.topics import unique

CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: flooded
version: 1.0.0
status: active
servers: [{{server: test, type: kafka, host: "127.0.0.1:19092", format: avro}}]
schema: [{{name: {topic}}}]
"""
ROUNDS, INVENTED_A_ROUND = 4, 2500


def test_flood_of_invented_ids_loses_no_good_record_and_spares_the_registry(kafka, registry, tmp_path):
    topic, good = unique("flooded"), []
    (tmp_path / "contract.yaml").write_text(CONTRACT.format(topic=topic))
    kafka.create(f"{topic}.raw")
    newest = registry.register(f"{topic}.raw-value", {"type": "record", "name": "V0", "fields": []})
    options = ["-b", kafka.address, "--registry", registry.url, "--create-topics"]

    with Gateway(tmp_path, tmp_path / "contract.yaml", *options) as gateway:
        gateway.ready()
        registry.requests.clear()
        began = time.monotonic()
        for done in range(1, ROUNDS + 1):
            # Each round's good record has a brand-new id, which the round before was rejected for.
            newest = registry.register(
                f"{topic}.raw-value", {"type": "record", "name": f"V{done}", "fields": []}
            )
            good.append(prefix(newest))
            flood = [prefix(newest + 1 + n * done) for n in range(INVENTED_A_ROUND)]
            kafka.produce(f"{topic}.raw", [*flood, good[-1]])
            gateway.await_metric("records_total", done * (INVENTED_A_ROUND + 1))
        seconds = time.monotonic() - began

    assert kafka.values(topic, ROUNDS) == good
    letters = kafka.read(f"{topic}.dlq", ROUNDS * INVENTED_A_ROUND)
    assert {json.loads(each.header("__contract.violations"))[0]["code"] for each in letters} == {
        "unknown_schema"
    }
    first_reads = ROUNDS
    assert len(registry.requests) - first_reads <= 10 + 10 * seconds
