"""Small contracts for tests, from only the part that matters."""

from pathlib import Path

from gateway.contract.loading import parse_contract

STORED = Path(__file__).parents[1] / "stored/contracts"
FIRST_FIELD_LINE = 11


def odcs(*fields, stream="{}", quality=(), rest="", version="v3.1.0", name="things"):
    """Each field and rule is one line of flow YAML. The `stream` block is on line 9."""
    lines = [
        f"apiVersion: {version}",
        "kind: DataContract",
        f"id: {name}",
        "version: 1.0.0",
        "team: {name: makers}",
        "schema:",
        f"  - name: {name}",
        "    dataGranularityDescription: One record for each thing.",
        f"    customProperties: [{{property: stream, value: {stream}}}]",
        "    properties:" + ("" if fields else " []"),
        *(f"      - {field}" for field in fields),
        "    quality:" + ("" if quality else " []"),
        *(f"      - {rule}" for rule in quality),
        rest,
    ]
    return "\n".join(lines)


def parse(text):
    return parse_contract(text, Path("c.yaml"))


def stream_of(*fields, **parts):
    return parse(odcs(*fields, **parts)).streams[0]


def checks_of(field):
    return {check.kind.value: check.value for check in field.checks}
