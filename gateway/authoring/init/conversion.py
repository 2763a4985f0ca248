"""A one-page or Data Contract Specification file, written out as the ODCS that it is read as."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from gateway.authoring.init.document import relative_to, topic_name
from gateway.contract.loading import as_odcs, parse_contract
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import Place, UsageError
from gateway.limits import Limits


def convert(text: str, path: Path, folder: Path, limits: Limits) -> dict[str, Any]:
    """Converts a contract of another dialect to ODCS.

    `folder` is where the result will be, which the files that it names are relative to.
    """
    contract = parse_contract(text, path, limits)
    if contract.dialect == "odcs":
        raise UsageError("this is ODCS already, which every command reads as it is", Place(path))
    odcs: dict[str, Any] = as_odcs(parse_yaml(text, path, limits), limits)[1].plain()
    odcs.setdefault("version", f"{contract.major}.0.0")
    for stream, written in zip(contract.streams, odcs.get("schema", ()), strict=True):
        if topic_name(stream.topic) != stream.topic:
            written["physicalName"] = topic_name(stream.topic)
        blocks = [entry["value"] for entry in written.get("customProperties", ())]
        blocks += [rule.get("implementation") for rule in written.get("quality", ())]
        for block in blocks:
            for key in {"schemaFile", "file"} & block.keys() if isinstance(block, dict) else ():
                block[key] = relative_to(folder, path.parent / str(block[key]))
    return odcs
