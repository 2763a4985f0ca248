"""Finds the example contracts and their schemas."""

from __future__ import annotations

from pathlib import Path


def contracts_folder() -> Path:
    """Gives their folder. A wheel carries contracts/, avro/ and proto/ inside this package."""
    package = Path(__file__).resolve().parent
    packaged = package / "bundled" / "contracts"
    return packaged if packaged.is_dir() else package.parents[1] / "contracts"
