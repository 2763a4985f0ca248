"""Compiles a repository's `.proto` files as strictly as its build does, with the protoc in grpcio-tools.

protoc prints to the process's own standard error and can abort, so it runs in a child process, on copies in
a temporary folder. That also makes every function here safe to call from several threads.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from gateway.errors import GatewayError, Place, SchemaError
from gateway.formats.protobuf.bundled import bundled_file, google_include
from gateway.formats.protobuf.edition_support import with_upgrade_advice
from gateway.textfiles import read_text
from gateway.wording import quoted

# Comments and strings come first, so that nothing inside them is taken for a statement.
_STATEMENT = re.compile(
    r"""//[^\n]*|/\*(?:.*?\*/|.*)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?"""
    r"""|\bimport\s*(?:(?:public|weak|option)\s*)?["'](?P<import>[^"'\n]*)["']"""
    r"""|\bpackage\s+(?P<package>[\w.]+)\s*;""",
    re.DOTALL,
)
_COMPLAINT = re.compile(r"(?P<name>.+?):(?P<line>\d+):(?P<column>\d+): (?P<message>.*)")
_CHILD = """
import json, os, sys
from grpc_tools._protoc_compiler import run_main
for folder, arguments in json.load(sys.stdin):
    os.chdir(folder)
    with open("errors", "wb") as errors:
        os.dup2(errors.fileno(), 2)
        run_main([argument.encode() for argument in arguments])
"""


@dataclass(frozen=True, slots=True)
class Compilation:
    """A set of files that are compiled together."""

    sources: Mapping[str, str]
    """Import path to text, for the roots and all that they import."""
    roots: Sequence[str]
    paths: Mapping[str, Path] = field(default_factory=dict)
    """Where each source came from, for errors."""
    source_info: bool = False

    @classmethod
    def gather(
        cls,
        roots: Sequence[str],
        find: Callable[[str], tuple[Path, str] | None],
        *,
        source_info: bool = False,
    ) -> Compilation:
        """Follows imports from `roots`. `find` gives an import path's file and text, or None."""
        sources: dict[str, str] = {}
        paths: dict[str, Path] = {}
        pending = list(roots)
        for name in roots:
            if not is_import_path(name):
                raise SchemaError(_not_plain(name))
        while pending:
            name = pending.pop()
            if name in sources or (found := find(name)) is None:
                continue
            paths[name], sources[name] = found
            for imported, line in imports_of(sources[name]):
                if not is_import_path(imported):
                    raise SchemaError(_not_plain(imported), Place(paths[name], line))
                pending.append(imported)
        return cls(sources, roots, paths, source_info)


def compile_sources(
    sources: Mapping[str, str],
    roots: Sequence[str] | None = None,
    *,
    include: Sequence[Path] = (),
    source_info: bool = False,
) -> FileDescriptorSet:
    """Compiles `roots` (by default all `sources`). The result has their imports too, dependencies first."""

    def find(name: str) -> tuple[Path, str] | None:
        return (Path(name), sources[name]) if name in sources else find_in(include, name)

    names = list(sources if roots is None else roots)
    return compile_one(Compilation.gather(names, find, source_info=source_info))


def compile_file(path: Path, *, source_info: bool = False) -> FileDescriptorSet:
    """Compiles one file, which comes last in the result. Imports are sought in its folder, then above it."""
    text = read_text(path)
    location = path.resolve()
    root = import_path_of(location, package_of(text))

    def find(name: str) -> tuple[Path, str] | None:
        return (path, text) if name == root else find_in(location.parents, name)

    return compile_one(Compilation.gather([root], find, source_info=source_info))


def compile_one(compilation: Compilation) -> FileDescriptorSet:
    [result] = compile_all([compilation])
    if isinstance(result, SchemaError):
        raise result
    return result


def compile_all(compilations: Sequence[Compilation]) -> list[FileDescriptorSet | SchemaError]:
    """Runs independent compilations in one child process, since starting it is most of the cost."""
    if not any(compilation.roots for compilation in compilations):
        return [FileDescriptorSet() for _ in compilations]
    with tempfile.TemporaryDirectory(prefix="gateway-proto-") as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(compilations))]
        jobs = [
            (str(folder), _lay_out(each, folder)) for each, folder in zip(compilations, folders, strict=True)
        ]
        child = subprocess.run(
            [sys.executable, "-P", "-c", _CHILD], input=json.dumps(jobs).encode(), capture_output=True
        )
        if child.returncode:
            cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise GatewayError(
                f"the Protobuf compiler stopped with status {child.returncode} {cause}".strip()
            )
        return [_collect(each, folder) for each, folder in zip(compilations, folders, strict=True)]


def find_in(folders: Iterable[Path], name: str) -> tuple[Path, str] | None:
    """Returns the path and text of the first file called `name` under one of `folders`."""
    for folder in folders:
        if (folder / name).is_file():
            return folder / name, read_text(folder / name)
    return None


@lru_cache(maxsize=1024)
def imports_of(text: str) -> tuple[tuple[str, int], ...]:
    """Returns each import's path and line."""
    statements = (match for match in _STATEMENT.finditer(text) if match["import"] is not None)
    return tuple((match["import"], text.count("\n", 0, match.start()) + 1) for match in statements)


def package_of(text: str) -> str:
    return next((match["package"] for match in _STATEMENT.finditer(text) if match["package"]), "")


def import_path_of(location: Path, package: str) -> str:
    """Returns the name by which other files import this one, if its folders follow its package."""
    parts = package.split(".")
    in_package_layout = list(location.parent.parts[-len(parts) :]) == parts
    return "/".join([*parts, location.name]) if in_package_layout else location.name


def is_import_path(name: str) -> bool:
    """Tells whether `name` stays inside whichever folder it is joined to, on any system."""
    parts = name.split("/")
    return (
        name.isprintable()
        and not re.search(r"\\|^[A-Za-z]:", name)
        and all(part not in ("", ".", "..") and len(part.encode()) <= 255 for part in parts)
    )


def _not_plain(name: str) -> str:
    return f'{quoted(name)} is not an import path; write it from the import root, with no ".." or leading "/"'


def _lay_out(compilation: Compilation, folder: Path) -> list[str]:
    """Writes the compilation's files under `folder`, and returns protoc's arguments."""
    (folder / "src").mkdir(parents=True)
    for name, text in compilation.sources.items():
        copy = folder / "src" / name
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text.encode(errors="replace"))
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            raise SchemaError(f"{quoted(name)} uses one name for a file and a folder; rename one") from None
    imported = {name for text in compilation.sources.values() for name, _ in imports_of(text)}
    bundled = filter(None, map(bundled_file, imported - compilation.sources.keys()))
    (folder / "bundled").write_bytes(FileDescriptorSet(file=bundled).SerializeToString())
    return [
        "protoc",
        "--proto_path=src",
        f"--proto_path={google_include()}",
        "--descriptor_set_in=bundled",
        "--descriptor_set_out=result",
        "--include_imports",
        "--retain_options",
        *(["--include_source_info"] if compilation.source_info else []),
        *(f"src/{root}" for root in compilation.roots),
    ]


def _collect(compilation: Compilation, folder: Path) -> FileDescriptorSet | SchemaError:
    if not compilation.roots:
        return FileDescriptorSet()
    if (folder / "result").exists():
        return FileDescriptorSet.FromString((folder / "result").read_bytes())
    output = (folder / "errors").read_text(encoding="utf-8", errors="replace")
    lines = [line.removeprefix("src/") for line in output.splitlines() if ": warning: " not in line]
    for line in lines:
        if complaint := _COMPLAINT.fullmatch(line):
            path = compilation.paths.get(complaint["name"], Path(complaint["name"]))
            message = with_upgrade_advice(complaint["message"].removesuffix("."))
            if message.endswith("was not found or had errors"):
                message = message.removesuffix(" or had errors") + "; supply that file, or correct the path"
            return SchemaError(message, Place(path, int(complaint["line"]), int(complaint["column"])))
    name, _, message = (lines[-1] if lines else "").partition(": ")
    if name in compilation.paths:
        return SchemaError(message, Place(compilation.paths[name]))
    return SchemaError(f"cannot compile {quoted(compilation.roots[0])}: {message or name}")
