"""Loads contracts from files and folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from json import detect_encoding
from pathlib import Path

from gateway.contract.dcs import translate_dcs
from gateway.contract.model import Contract, Mode, Stream
from gateway.contract.nodes import Node
from gateway.contract.odcs.reader import read_odcs
from gateway.contract.odcs.standard import check_against_standard
from gateway.contract.one_page import translate_one_page
from gateway.contract.yaml_tree import parse_yaml
from gateway.errors import ContractError, Place, UsageError
from gateway.findings import Finding
from gateway.limits import DEFAULT_LIMITS, Limits
from gateway.textfiles import read_text
from gateway.wording import counted, quoted

_MARK = (
    r"""["']?(?:kind["']? *:[^\S\n]*["']?(?i:DataContract)\b|(?:dataset|dataContractSpecification)["']? *:)"""
)
_MARK_ANYWHERE, _MARK_AT_TOP = re.compile(_MARK), re.compile(f"^{_MARK}", re.MULTILINE)


def load_contracts(
    paths: Sequence[Path], limits: Limits = DEFAULT_LIMITS, mode: Mode | None = None
) -> list[Contract]:
    """Loads the contracts of these files and folders, which must share no topic.

    `mode` overrides their own.
    """
    contracts = [load_contract(file, limits) for file in contract_files(paths)]
    if mode:
        contracts = [_in_mode(contract, mode) for contract in contracts]
    refuse(list(shared_topics(contracts)))
    return contracts


def load_contract(path: Path, limits: Limits = DEFAULT_LIMITS) -> Contract:
    return parse_contract(read_contract_text(path, limits), path, limits)


def parse_contract(text: str, path: Path, limits: Limits = DEFAULT_LIMITS) -> Contract:
    """Parses a contract's text.

    `path` names the text in messages, and is what the contract's own paths are relative to.
    """
    root = parse_yaml(text, path, limits)
    contract = read_tree(root, limits)
    refuse(root.problems.refusals)
    return contract


def read_contract_text(path: Path, limits: Limits = DEFAULT_LIMITS) -> str:
    try:
        return read_text(path, limits.contract_bytes)
    except UsageError as error:
        raise ContractError(error.message, error.place) from None


def read_tree(root: Node, limits: Limits) -> Contract:
    """Returns the contract as far as it can be read. What could not be is in `root.problems`."""
    dialect, odcs = as_odcs(root, limits)
    contract = read_odcs(odcs)
    if dialect == "odcs":
        check_against_standard(root)
    remarks = tuple(dict.fromkeys(root.problems.remarks))
    return contract.model_copy(update={"dialect": dialect, "remarks": remarks, "document": root.plain()})


def as_odcs(root: Node, limits: Limits) -> tuple[str, Node]:
    """Returns the file's dialect, and what it says in the terms of ODCS."""
    if "dataContractSpecification" in root:
        return "dcs", translate_dcs(root, limits)
    if "dataset" in root and "kind" not in root:
        return "one-page", translate_one_page(root)
    if "kind" not in root and "apiVersion" not in root:
        marks = "`kind: DataContract`, `dataset` or `dataContractSpecification`"
        raise ContractError(f"this is not a contract: it has no {marks}", root.place)
    if root["kind"].value not in ("DataContract", None):
        message = f"this is not a contract: its kind is {quoted(root['kind'].written)}, not DataContract"
        raise ContractError(message, root["kind"].place)
    version = root["apiVersion"]
    if version and not re.match(r"v?3\.[0-2]\b", version.written):
        message = f"apiVersion is {quoted(version.written)}, and the gateway reads ODCS v3.0.0 to v3.2.0"
        raise ContractError(message, version.place)
    return "odcs", root


def refuse(errors: Sequence[Finding]) -> None:
    """Raises the first of these in its file, if there are any."""
    if errors:
        first = min(errors, key=lambda error: error.place.line if error.place else 0)
        others = len(set(errors)) - 1
        more = f" (`gateway lint` lists {counted(others, 'more problem')})" if others else ""
        raise ContractError(first.message + more, first.place)


def is_contract(text: str) -> bool:
    """Tells whether a text is a contract.

    One with a syntax error is, and must be reported rather than skipped.
    """
    if not _MARK_ANYWHERE.search(text):
        return False
    if _MARK_AT_TOP.search(text):
        return True
    try:
        root = parse_yaml(text, Path(), DEFAULT_LIMITS)
    except ContractError:
        return False
    return "dataset" in root or "dataContractSpecification" in root or root["kind"].value == "DataContract"


def contract_files(paths: Sequence[Path]) -> list[Path]:
    """Returns the contract files at these paths, each once.

    A path that gives none is an error, since checking nothing would pass.
    """
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise ContractError(f"cannot read {path}: there is no such file or folder")
        found = find_contract_files(path)
        if not found:
            raise ContractError(f"{path} holds no contract; `gateway init` writes a first one")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def find_contract_files(path: Path) -> list[Path]:
    """Returns the file itself, or a folder's contracts.

    Not those in dot-folders: a ConfigMap has each twice.
    """
    if not path.is_dir():
        return [path]
    return [file for file in yaml_files(path) if holds_contract(file)]


def holds_contract(file: Path) -> bool:
    return file.is_file() and is_contract(_start_of(file))


def yaml_files(path: Path) -> list[Path]:
    """Lists the files of a folder that may be contracts, without opening any."""
    found, seen = [], set()
    # Links are followed, since a ConfigMap's subfolders are links. One may lead back, or to a neighbour.
    for folder, subfolders, names in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        found += [Path(folder, name) for name in names if name.lower().endswith((".yaml", ".yml"))]
    return sorted(found)


def shared_topics(contracts: Sequence[Contract]) -> Iterator[Finding]:
    """Finds topics that two streams share.

    Observers write nothing, so they may share with others, though not a group with each other.
    """
    users: dict[tuple[str, bool], tuple[str, Stream]] = {}
    for stream in (stream for contract in contracts for stream in contract.streams):
        observer = stream.mode is Mode.OBSERVE
        roles = [("topic", "clean", stream.topic)]
        if not observer:
            roles += [("rawTopic", "raw", stream.raw_topic)]
            roles += [("deadLetterTopic", "dead-letter", stream.dead_letter_topic)]
        for setting, role, topic in roles:
            first_role, first = users.setdefault((topic, observer), (role, stream))
            if first is not stream or first_role != role:
                taken = f"{quoted(topic)} is already the {first_role} topic of {quoted(first.name)}"
                message = f"{taken} ({first.place}); give this stream its own {setting}"
                message += ", or each of them an eventType" if role == first_role == "clean" else ""
                yield Finding("SHARED_TOPIC", message, stream.place_of(setting))
                break


def _start_of(file: Path) -> str:
    """Reads a file's start leniently, so that a contract with one bad byte is still found, and
    then reported.
    """
    try:
        with file.open("rb") as opened:
            data = opened.read(DEFAULT_LIMITS.contract_bytes)
    except OSError as error:
        raise ContractError(f"cannot read the file: {error.strerror}", Place(file)) from None
    return data.decode(detect_encoding(data), "replace").replace("\r", "\n")


def _in_mode(contract: Contract, mode: Mode) -> Contract:
    def changed(stream: Stream) -> Stream:
        return stream.model_copy(
            update={"mode": mode, "event_types": tuple(map(changed, stream.event_types))}
        )

    return contract.model_copy(update={"streams": tuple(map(changed, contract.streams))})
