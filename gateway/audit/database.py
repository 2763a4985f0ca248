"""A scratch DuckDB database: filled by us, then sealed before any of a contract's SQL is read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from gateway.audit.sql_text import identifier, literal
from gateway.errors import UsageError
from gateway.wording import quoted

_STORE = "gateway_store"
_MOST_THREADS = 4


def reason(error: duckdb.Error) -> str:
    """Returns DuckDB's message on one line, without its picture of the query."""
    return " ".join(str(error).partition("\n\nLINE ")[0].partition("\nPossible fixes")[0].split())


class Database:
    def __init__(self, folder: Path, memory_limit: str) -> None:
        self.folder = folder
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
            "preserve_insertion_order": False,
            "temp_directory": str(folder / "spill"),
            # Each thread has buffers of its own, and a pod may see all the cores of a large node.
            "threads": min(os.cpu_count() or 1, _MOST_THREADS),
        }
        self.sql = duckdb.connect(config=settings)
        try:
            self.sql.execute(f"SET memory_limit = {literal(memory_limit)}")
        except duckdb.Error:
            raise UsageError(f"--memory-limit is {quoted(memory_limit)}; write it like 1GB") from None
        self.sql.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._file = literal(folder / "tables.duckdb")
        self.sql.execute(f"ATTACH {self._file} AS {_STORE}")
        self._tables = 0
        self._views: dict[str, tuple[str, str]] = {}

    def new_table(self) -> str:
        """Returns the name for a table that is yet to be created."""
        self._tables += 1
        return f"{_STORE}.main.table_{self._tables}"

    def publish(self, name: str, query: str) -> None:
        """Lets SQL rules read `query` as `name`."""
        self._views[name.lower()] = name, query

    def seal(self) -> None:
        """Seals the database: from here on nothing can be written, no file opened, and no setting changed."""
        self.sql.execute(f"DETACH {_STORE}; ATTACH {self._file} AS {_STORE} (READ_ONLY)")
        for name, query in self._views.values():
            self._create_view(name, query)
        self.sql.execute("SET enable_external_access = false; SET lock_configuration = true")

    def close(self) -> None:
        self.sql.close()

    def _create_view(self, name: str, query: str) -> None:
        """Creates a view. `a.b` answers to both `"a.b"` and `a.b`."""
        self.sql.execute(f"CREATE VIEW {identifier(name)} AS {query}")
        parts = [identifier(part) for part in name.split(".")]
        if len(parts) not in (2, 3) or '""' in parts:
            return
        if len(parts) == 3:
            self.sql.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {parts[0]}")
        self.sql.execute(f"CREATE SCHEMA IF NOT EXISTS {'.'.join(parts[:-1])}")
        self.sql.execute(f"CREATE VIEW {'.'.join(parts)} AS {query}")


@contextmanager
def scratch_database(memory_limit: str) -> Iterator[Database]:
    with (
        TemporaryDirectory(prefix="gateway-audit-") as folder,
        closing(Database(Path(folder), memory_limit)) as database,
    ):
        yield database
