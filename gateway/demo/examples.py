"""Where the example contracts and their schemas are."""

from __future__ import annotations

from pathlib import Path


def contracts_folder() -> Path:
    """A wheel carries the repository's contracts/, avro/ and proto/ inside this package."""
    package = Path(__file__).resolve().parent
    packaged = package / "bundled" / "contracts"
    return packaged if packaged.is_dir() else package.parents[1] / "contracts"
