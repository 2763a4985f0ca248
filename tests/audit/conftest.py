import json
from decimal import Decimal

import pytest

from gateway.formats.json.writing import to_json
from tests.support.streams import contract_text


class Audited:
    def __init__(self, finished):
        self.status, self.out, self.err = finished.status, finished.out, finished.err
        lines = [json.loads(line, parse_float=Decimal) for line in self.out.splitlines()]
        self.summary = lines.pop()["summary"] if lines else None
        self.rules = {line["rule"]: line for line in lines}


@pytest.fixture
def audit(cli, tmp_path, monkeypatch):
    """`audit(*flags)` runs on the contract that `write` made, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    return lambda *flags: Audited(cli("audit", "contract.yaml", "--format", "json", *flags))


@pytest.fixture
def write(tmp_path):
    """A contract whose `queries` must return no rows, and its records as records.jsonl."""

    def write(*fields, records=(), queries=None, quality=(), **more):
        rules = [
            {
                "name": name,
                "type": "custom",
                "engine": "gateway",
                "implementation": {"check": "noRows", "query": sql},
            }
            for name, sql in (queries or {}).items()
        ]
        (tmp_path / "contract.yaml").write_text(contract_text(*fields, quality=[*rules, *quality], **more))
        lines = (record if isinstance(record, str) else to_json(record) for record in records)
        (tmp_path / "records.jsonl").write_text("\n".join(lines))

    return write
