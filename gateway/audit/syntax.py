"""A query as DuckDB's own parser sees it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from gateway.audit.database import Database

Node = dict[str, Any]


def parse(database: Database, query: str) -> Node | None:
    """Returns a query's tree, or None for anything but a single SELECT."""
    [(text,)] = database.sql.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    statements = json.loads(text).get("statements", ())
    return dict(statements[0]["node"]) if len(statements) == 1 else None


def walk(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from walk(child)


def counted_rows(database: Database, tree: Node) -> str | None:
    """Returns, for `SELECT count(*) FROM ...`, the query for the rows that it counts."""
    selected = [each.get("function_name") for each in tree.get("select_list", ())]
    if selected != ["count_star"] or tree["select_list"][0].get("filter"):
        return None
    if any(tree.get(clause) for clause in ("group_expressions", "having", "qualify", "modifiers")):
        return None
    star = parse(database, "SELECT *")
    assert star
    document = {"error": False, "statements": [{"node": tree | {"select_list": star["select_list"]}}]}
    [(query,)] = database.sql.execute("SELECT json_deserialize_sql(?)", [json.dumps(document)]).fetchall()
    return str(query)
