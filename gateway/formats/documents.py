"""Reads JSON and YAML files as plain data, with positions that are worked out only when a
finding needs one.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from gateway.errors import Place, SchemaError, Span
from gateway.wording import quoted

Pointer = tuple[str | int, ...]

YAML_SUFFIXES = (".yaml", ".yml")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\],:]|[^\s{}\[\],:"]+')


@dataclass(frozen=True, eq=False)
class Document:
    path: Path
    text: str
    data: Any
    is_yaml: bool = False

    @classmethod
    def avro(cls, text: str, path: Path) -> Document:
        """Reads JSON with the comments that Java's Avro parser allows."""
        return cls(path, text, _loads(_blank_comments(text), path, float))

    @classmethod
    def parse(cls, text: str, path: Path) -> Document:
        """Parses YAML or JSON, by the file's name or else its start. Fractions are exact."""
        suffix = path.suffix.lower()
        may_be_yaml = suffix in YAML_SUFFIXES or (suffix != ".json" and not text.lstrip().startswith("{"))
        is_yaml = may_be_yaml and not _is_json(text)
        return cls(path, text, _loads(_yaml_as_json(text, path) if is_yaml else text, path, Decimal), is_yaml)

    def span(self, pointer: Pointer) -> Span:
        """Returns where the value, or the key that holds it, starts; else the nearest that encloses it."""
        while (offset := self.offset(pointer)) is None and pointer:
            pointer = pointer[:-1]
        return Span(place_at(self.path, self.text, offset or 0))

    def offset(self, pointer: Pointer) -> int | None:
        return self._offsets.get(pointer)

    def error(self, message: str, pointer: Pointer) -> SchemaError:
        return SchemaError(message, self.span(pointer).start)

    @cached_property
    def _offsets(self) -> dict[Pointer, int]:
        return _yaml_offsets(self.text) if self.is_yaml else _json_offsets(_blank_comments(self.text))


def place_at(path: Path, text: str, offset: int) -> Place:
    return Place(path, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def shown(value: Any) -> str:
    """Returns a JSON value, short enough for a message."""
    if isinstance(value, str):
        return quoted(value, 100)
    text = str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False, default=float)
    return text if len(text) <= 100 else text[:100] + "…"


def _loads(text: str, path: Path, fraction: type) -> Any:
    try:
        return json.loads(text, parse_float=fraction)
    except json.JSONDecodeError as error:
        raise SchemaError(f"not valid JSON: {error.msg}", Place(path, error.lineno, error.colno)) from None
    except RecursionError:
        raise SchemaError("the schema is nested too deeply", Place(path)) from None
    except (ValueError, ArithmeticError) as error:
        raise SchemaError(f"cannot be read as JSON data: {error}", Place(path)) from None


def _blank_comments(text: str) -> str:
    """Puts spaces in place of comments, so that lines and columns stay where they are."""
    return _STRING_OR_COMMENT.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\n]", " ", m[0]), text)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


@lru_cache(maxsize=4096)
def _converted(text: str) -> str:
    """Converts YAML to JSON.

    It is cached, since YAML is slow to parse, and a file is the same in most commits.
    """
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe", pure=True)

    class DatesStayText(yaml.Constructor):  # type: ignore[name-defined,misc]
        pass

    DatesStayText.add_constructor("tag:yaml.org,2002:timestamp", DatesStayText.construct_yaml_str)
    yaml.Constructor = DatesStayText
    return json.dumps(yaml.load(text), default=str)


def _yaml_as_json(text: str, path: Path) -> str:
    from ruamel.yaml.error import YAMLError

    try:
        return _converted(text)
    except YAMLError as error:
        at = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise SchemaError(f"not valid YAML: {problem}", Place(path, at.line + 1 if at else 1)) from None
    except (RecursionError, ValueError, TypeError) as error:
        raise SchemaError(f"cannot be read as JSON data: {error}", Place(path)) from None


def _json_offsets(text: str) -> dict[Pointer, int]:
    offsets: dict[Pointer, int] = {}
    steps: list[str | int] = []
    previous = ""
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word in ("}", "]"):
            steps.pop()
        elif word == "," and isinstance(steps[-1], int):
            steps[-1] += 1
        elif word not in (",", ":"):
            if previous in ("{", ",") and isinstance(steps[-1], str):
                steps[-1] = json.loads(word)
            offsets.setdefault(tuple(steps), token.start())
            if word in ("{", "["):
                steps.append("" if word == "{" else 0)
        previous = word
    return offsets


def _yaml_offsets(text: str) -> dict[Pointer, int]:
    from ruamel.yaml import YAML, MappingNode, SequenceNode

    offsets: dict[Pointer, int] = {}
    pending: list[tuple[Pointer, Any]] = [((), YAML(typ="safe", pure=True).compose(text))]
    while pending:
        pointer, node = pending.pop()
        if isinstance(node, MappingNode):
            children = [(str(key.value), key, value) for key, value in node.value]
        else:
            children = [(i, v, v) for i, v in enumerate(node.value)] if isinstance(node, SequenceNode) else []  # type: ignore[misc]
        for step, start, child in children:
            offsets[*pointer, step] = start.start_mark.index
            pending.append(((*pointer, step), child))
    return offsets
