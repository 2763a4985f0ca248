"""Writes plain data as YAML with comments, quoted so that YAML 1.1 and 1.2 readers agree on every value."""

from __future__ import annotations

import io
import re
import textwrap
from decimal import Decimal
from typing import Any

from ruamel.yaml import YAML, ScalarNode
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.resolver import VersionedResolver

from gateway.wording import printable

_TAG = "tag:yaml.org,2002:"
_WIDTH = 110
_YAML_1_1 = VersionedResolver(version=(1, 1))

_Line = tuple[int, str]
"""A line of a comment, with its indent."""


class Comment(str):
    """A comment that stands where this string is a list's item or a mapping's key."""


class OneLine(dict[str, Any]):
    """A short mapping that is written in braces."""


def to_yaml(document: dict[str, Any]) -> str:
    """Returns the document's text. Entries that are None or empty are left out."""
    writer, text = YAML(), io.StringIO()
    writer.Representer = _Representer
    writer.width = 1_000_000
    writer.indent(mapping=2, sequence=4, offset=2)
    comments: list[_Line] = []
    writer.dump(_commented(document, 0, comments), text)
    text.writelines(f"{' ' * indent}# {line}\n" for indent, line in comments)
    # Invisible characters occur only between double quotes, where ruamel.yaml leaves some unescaped.
    return "".join(c if c.isprintable() or c == "\n" else f"\\U{ord(c):08x}" for c in text.getvalue())


def _commented(value: Any, indent: int, comments: list[_Line]) -> Any:
    """Converts `value` to ruamel.yaml's types. Each comment waits in `comments` for the next entry."""
    if isinstance(value, OneLine) or _is_short_list(value, indent):
        flow = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
        flow.fa.set_flow_style()
        return flow
    if isinstance(value, dict):
        entries = [(k, v) for k, v in value.items() if isinstance(k, Comment) or v not in (None, [], {})]
        mapping = CommentedMap()
        for key, item in entries:
            if isinstance(key, Comment):
                comments += _wrapped(key, indent)
                continue
            if not indent and mapping and (comments or _is_block(item) or _is_block([*mapping.values()][-1])):
                comments.insert(0, (0, "\n"))
            _attach(comments, mapping, key)
            mapping[key] = _commented(item, indent + 2, comments)
        return mapping
    if isinstance(value, list):
        sequence = CommentedSeq()
        for item in value:
            if isinstance(item, Comment):
                comments += _wrapped(item, indent)
                continue
            if isinstance(item, dict) and not isinstance(item, OneLine):
                # Comments above an item's first key go above its dash.
                item = dict(item)
                for key, entry in list(item.items()):
                    if isinstance(key, Comment):
                        comments += _wrapped(key, indent)
                    elif entry not in (None, [], {}):
                        break
                    del item[key]
            _attach(comments, sequence, len(sequence))
            sequence.append(_commented(item, indent + 2, comments))
        return sequence
    return value


def _attach(comments: list[_Line], container: CommentedMap | CommentedSeq, key: Any) -> None:
    for indent, line in comments:
        container.yaml_set_comment_before_after_key(key, line, indent)
    comments.clear()


def _wrapped(comment: str, indent: int) -> list[_Line]:
    width = max(_WIDTH - indent - 2, 40)
    lines = map(printable, comment.split("\n"))
    return [(indent, part) for line in lines for part in textwrap.wrap(line, width, break_long_words=False)]


def _is_short_list(value: Any, indent: int) -> bool:
    if not isinstance(value, list) or any(isinstance(item, dict | list | Comment) for item in value):
        return False
    return indent + sum(len(str(item)) + 2 for item in value) < _WIDTH - 20  # The key needs room too.


def _is_block(value: Any) -> bool:
    return isinstance(value, dict | list)


class _Representer(RoundTripRepresenter):
    """Writes numbers without exponents, and text in a style that every reader takes for text."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> Any:
        if data is None:
            return self.represent_scalar(f"{_TAG}null", "null")
        if isinstance(data, bool | dict | list):
            return super().represent_data(data)
        if isinstance(data, int | float | Decimal):
            digits = f"{Decimal(str(data)):f}"
            return self.represent_scalar(_TAG + ("float" if "." in digits else "int"), digits)
        text = re.sub("[\ud800-\udfff]", "\ufffd", str(data))
        return self.represent_scalar(f"{_TAG}str", text, _style(text))


def _style(text: str) -> str | None:
    lines = text.removesuffix("\n").split("\n")
    if len(lines) > 1 and lines[0][:1].strip() and lines[-1].strip() and "".join(lines).isprintable():
        return "|"
    is_text = _YAML_1_1.resolve(ScalarNode, text, (True, False)) == f"{_TAG}str"
    return None if is_text and re.fullmatch(r"[A-Za-z_][\w./ ()-]*(?<! )", text) else '"'
