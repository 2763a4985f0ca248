"""The text of an `.avsc` file: JSON, with the comments that Java's parser allows."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from gateway.errors import Place, SchemaError

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


def blank_comments(text: str) -> str:
    """Spaces in place of comments, so that lines and columns stay where they are."""
    return _STRING_OR_COMMENT.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\n]", " ", m[0]), text)


def parse_avro_json(text: str, path: Path) -> Any:
    try:
        return json.loads(blank_comments(text))
    except json.JSONDecodeError as error:
        raise SchemaError(f"not valid JSON: {error.msg}", Place(path, error.lineno, error.colno)) from None
    except RecursionError:
        raise SchemaError("the schema is nested too deeply", Place(path)) from None
