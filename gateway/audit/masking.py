"""Decides which columns of a query's result could hold a classified value. In doubt, a column is masked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from gateway.audit.syntax import Node, walk

# They give a column another name by its position, so that names no longer tell where it came from.
_RENAMING_TYPES = ("SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "PIVOT", "SHOW_REF")
_RENAMING_KEYS = ("column_name_alias", "aliases", "rename_list", "replace_list")
_READS_ANY_TABLE = ("query", "query_table")


class Masking:
    def __init__(self, tree: Node, columns: Iterable[str], secrets: Iterable[str]) -> None:
        """Prepares to mask a query's result.

        `columns` are those of all tables, and `secrets` those among them that hold classified values.
        """
        self._tree = tree
        self._secrets = {name.lower() for name in secrets}
        nodes = list(walk(tree))
        aliased = [node for node in nodes if node.get("alias") and "class" in node]
        # A table's name stands for its whole row.
        self._tables = {
            name.lower()
            for node in nodes
            if "class" not in node
            for name in (node.get("alias"), node.get("table_name"))
            if name
        }
        self.reads_secrets = bool(self._secrets) and any(map(self._may_read_secrets, nodes))
        known = {name.lower() for name in (*columns, *(node["alias"] for node in aliased))}
        self._clean = known - self._secrets - self._tables
        while tainted := {n["alias"].lower() for n in aliased if not self._is_clean(n)} & self._clean:
            self._clean -= tainted
        self._renames = any(map(_renames, nodes))

    def masked(self, names: Sequence[str]) -> list[bool]:
        """Tells, for each column of the result, whether it is masked."""
        if not self.reads_secrets:
            return [False] * len(names)
        selected = self._tree.get("select_list", ())
        if len(selected) == len(names) and not any(each["class"] == "STAR" for each in selected):
            return [not self._is_clean(each, self._renames) for each in selected]
        return [self._renames or name.lower() not in self._clean for name in names]

    def _may_read_secrets(self, node: Node) -> bool:
        if names := [name.lower() for name in node.get("column_names", ())]:
            return names[-1] in self._tables or not self._secrets.isdisjoint(names)
        return (
            node.get("class") in ("STAR", "POSITIONAL_REFERENCE")
            or node.get("type") in ("PIVOT", "SHOW_REF")
            or node.get("function_name") in _READS_ANY_TABLE
            or bool(node.get("table_name") and node.get("column_name_alias"))
        )

    def _is_clean(self, part: Any, renamed: bool = False) -> bool:
        if isinstance(part, list):
            return all(self._is_clean(each, renamed) for each in part)
        if not isinstance(part, dict) or part.get("function_name") in ("count", "count_star"):
            return True
        if part.get("class") == "COLUMN_REF":
            names = [name.lower() for name in part["column_names"]]
            column = next((name for name in names if name not in self._tables), None)
            return not renamed and column in self._clean and self._secrets.isdisjoint(names)
        return not self._may_read_secrets(part) and self._is_clean(list(part.values()), renamed)


def _renames(node: Node) -> bool:
    return (
        node.get("type") in _RENAMING_TYPES
        or any(node.get(key) for key in _RENAMING_KEYS)
        or (node.get("class") == "STAR" and bool(node.get("columns") or node.get("expr")))
        or node.get("function_name") in ("unnest", *_READS_ANY_TABLE)
    )
