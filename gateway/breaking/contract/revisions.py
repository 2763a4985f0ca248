"""A contract as one tree holds it, with the files that it names."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gateway.breaking.avro.loading import Loader
from gateway.breaking.json_schema.model import load
from gateway.breaking.recognition import contract_text, text_or_none
from gateway.breaking.trees import FolderTree, Tree, search_top
from gateway.contract.loading import parse_contract
from gateway.contract.model import Contract, Mode, Stream
from gateway.errors import ContractError, Place, UsageError
from gateway.formats.json.local_files import Locator
from gateway.formats.source import AVRO_SUFFIXES
from gateway.limits import DEFAULT_LIMITS

if TYPE_CHECKING:
    from gateway.binding.record import RecordBinding


@dataclass(frozen=True, eq=False)
class ContractRevision:
    tree: Tree
    name: str
    text: str
    contract: Contract
    """Its paths are on disk. For a commit they lie under `scratch`."""
    scratch: Path | None
    _bindings: dict[str, RecordBinding | UsageError] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, tree: Tree, name: str, scratch: Path) -> ContractRevision | None:
        """Reads a contract from a tree, or returns None where the file is missing or is no contract."""
        if (text := contract_text(tree, name)) is None:
            return None
        if isinstance(tree, FolderTree):
            return cls(tree, name, text, parse_contract(text, tree.path(name)), None)
        copy = tree.materialise([name], scratch)[name]
        try:
            contract = parse_contract(text, copy)
        except ContractError as error:
            raise ContractError(
                error.message, Place(tree.path(name), error.place.line if error.place else 1)
            ) from None
        copied = tree.materialise(_files_named(tree, name, contract), scratch)
        # A query in a file of its own is read while the contract is.
        if copied.keys() - {_name_of(tree, name, copy, g.file) for s in contract.objects for g in s.goldens}:
            contract = parse_contract(text, copy)
        return cls(tree, name, text, contract, scratch)

    @property
    def label(self) -> str:
        return f"{self.contract.id} {self.contract.version}".rstrip()

    @property
    def topics(self) -> set[str]:
        return {stream.topic for stream in self.contract.streams}

    def is_enforced(self, stream: Stream | None = None) -> bool:
        """Tells whether the stream, or else any stream, is in enforce mode."""
        streams = (stream,) if stream else self.contract.streams
        return not streams or any(each.mode is Mode.ENFORCE for each in streams)

    def schema_name(self, stream: Stream) -> str | None:
        file = stream.schema_file
        return _name_of(self.tree, self.name, self.contract.path, file) if file else None

    def schema_files(self, stream: Stream) -> list[str]:
        """Returns the schema file and what it may import."""
        schema = self.schema_name(stream)
        return _with_imports(self.tree, schema) if schema else []

    def schema_texts(self, stream: Stream) -> set[str]:
        return {text for name in self.schema_files(stream) if (text := text_or_none(self.tree, name))}

    def files(self) -> list[str]:
        """Returns the contract and all that it needs."""
        schemas = filter(None, map(self.schema_name, self.contract.objects))
        needed = [name for schema in schemas for name in _with_imports(self.tree, schema)]
        return list(dict.fromkeys([self.name, *_files_named(self.tree, self.name, self.contract), *needed]))

    def binding(self, stream: Stream) -> RecordBinding | UsageError:
        """Returns the stream bound to its schema file, or why that cannot be read."""
        from gateway.binding.record import bind_contract

        if stream.title not in self._bindings:
            try:
                if self.scratch and (name := self.schema_name(stream)):
                    copy_as_repository(self.tree, _with_imports(self.tree, name), self.scratch)
                self._bindings[stream.title] = bind_contract(stream, DEFAULT_LIMITS)
            except UsageError as error:
                self._bindings[stream.title] = error
        return self._bindings[stream.title]


def copy_as_repository(tree: Tree, names: list[str], folder: Path) -> dict[str, Path]:
    """Copies files, and marks the copy's top, so that a schema finds its references as it did before."""
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    return tree.materialise(names, folder)


def _name_of(tree: Tree, contract_name: str, contract_path: Path, file: Path) -> str:
    relative = Path(os.path.relpath(file, contract_path.parent)).as_posix()
    return tree.join(tree.folder_of(contract_name), relative)


def _files_named(tree: Tree, name: str, contract: Contract) -> list[str]:
    """Returns the contract's golden files and queries."""
    return [tree.join(tree.folder_of(name), path) for path in _paths_in(contract.document)]


def _paths_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and "check" in value:  # A rule's settings can be one block of text.
        yield from re.findall(r"""\bfile["']?\s*:\s*["']?([^"'\n,}]+)""", value)
    for key, item in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        if key in ("file", "sql", "golden"):
            texts = (each for each in (item if isinstance(item, list) else [item]) if isinstance(each, str))
            yield from (each for each in texts if re.fullmatch(r"[^\n\0]{1,200}\.\w+", each))
        yield from _paths_in(item)


def _with_imports(tree: Tree, schema: str) -> list[str]:
    names = [schema]
    for name in names:
        names += [each for each in dict.fromkeys(_imports(tree, name, schema)) if each not in names]
    return names


def _imports(tree: Tree, name: str, root: str) -> list[str]:
    """Returns a schema's imports, from where the readers of each format look."""
    suffix = posixpath.splitext(root)[1].lower()
    if suffix != ".proto":
        with suppress(UsageError):  # It is reported when the schema is read.
            if name == root and suffix in AVRO_SUFFIXES:
                return [each.name for each in Loader({}).finder.parse(tree, name).sources]
            if name == root:
                return list(load(tree, name, Locator(search_top)).file.loaded)
        return []
    text = text_or_none(tree, name) or ""
    from gateway.formats.protobuf.compiler import imports_of

    return [tree.join(above, path) for path, _ in imports_of(text) for above in tree.folders_above(root)]
