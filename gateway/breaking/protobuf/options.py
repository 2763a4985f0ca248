"""Rewrites the custom options of a `.proto` text so that it compiles without their definitions.

Lines stay where they are, so that findings point at the right place.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

_TOKEN = re.compile(
    r"""//[^\n]*|/\*(?:.*?\*/|.*)|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S)""", re.DOTALL
)
_STRING = r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_VALIDATE = re.compile(r"\(\s*\.?buf\.validate\.(?:field|message|oneof)\s*\)")
_DISABLED = re.compile(
    r"\(\s*\.?buf\.validate\.message\s*\)\s*(?:\.disabled\b|=\s*\{\s*disabled\s*:\s*\w+\s*\})"
)
# What protovalidate called these before its 1.0.
_RENAMED = {
    r"\bIGNORE_(?:IF_UNPOPULATED|IF_DEFAULT_VALUE|EMPTY|DEFAULT)\b": "IGNORE_IF_ZERO_VALUE",
    r"\bignore_empty(\s*[=:]\s*)true\b": r"ignore\2IGNORE_IF_ZERO_VALUE",
    r"\bskipped(\s*[=:]\s*)true\b": r"ignore\2IGNORE_ALWAYS",
    r"\b(?:ignore_empty|skipped)(\s*[=:]\s*)false\b": r"ignore\2IGNORE_UNSPECIFIED",
}


def without_foreign_options(text: str) -> str:
    """Returns `text` with no custom option but protovalidate's, the only ones that a rule reads."""
    return _rewritten(
        text, lambda option: None if option[0] == "(" and not _VALIDATE.match(option) else option
    )


def with_current_validate_names(text: str) -> str:
    """Returns `text` with protovalidate's options spelled as the bundled `validate.proto` has them."""

    def renamed(option: str) -> str | None:
        if _DISABLED.match(option):
            return None
        for old, new in _RENAMED.items() if _VALIDATE.match(option) else ():
            option = re.sub(f"{_STRING}|{old}", lambda found: found[1] or found.expand(new), option)  # noqa: B023
        return option

    return _rewritten(text, renamed) if re.search("IGNORE_|ignore_empty|skipped|disabled", text) else text


def _rewritten(text: str, rewrite: Callable[[str], str | None]) -> str:
    """Rewrites each option of a text. `rewrite` takes `name = value`, and gives None to have it removed."""
    pieces, done = [], 0
    for start, options, end in _option_lists(text):
        results = [rewrite(text[first:last]) for first, last in options]
        if all(each is None for each in results):
            pieces += [text[done:start], _blank(text[start:end])]
            done = end
            continue
        has_kept = False
        for index, ((first, last), result) in enumerate(zip(options, results, strict=True)):
            # What stands between two options holds their comma.
            between = text[done:first]
            pieces.append(between if not index or (has_kept and result is not None) else _blank(between))
            pieces.append(_blank(text[first:last]) if result is None else result)
            done, has_kept = last, has_kept or result is not None
    return "".join(pieces) + text[done:]


def _blank(text: str) -> str:
    return re.sub(r"[^\n\t]", " ", text)


def _option_lists(text: str) -> Iterator[tuple[int, list[tuple[int, int]], int]]:
    """Yields each `option ...;` and `[...]`: its start, where each of its options starts and ends, and its
    end.
    """
    tokens = (each for each in _TOKEN.finditer(text) if each[1])
    previous = ";"
    for opening in tokens:
        closing = "]" if opening[1] == "[" else ";" if opening[1] == "option" and previous in ";{}" else None
        previous = closing or opening[1]
        options: list[tuple[int, int]] = []
        depth, first, last = 0, None, 0
        for token in tokens if closing else ():
            if not depth and token[1] in (",", closing):
                options += [] if first is None else [(first, last)]
                first = None
                if token[1] == closing:
                    yield from [(opening.start(), options, token.end())] if options else []
                    break
            else:
                depth += (token[1] in ("[", "{")) - (token[1] in ("]", "}"))
                first, last = token.start() if first is None else first, token.end()
