"""Prints pip constraints that hold each dependency at the oldest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
extras = [each for name in ("audit", "aws", "console") for each in project["optional-dependencies"][name]]

for requirement in project["dependencies"] + extras:
    found = re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
    if not found:
        raise SystemExit(f"pyproject.toml gives {requirement} no oldest version")
    print(f"{found[1]}=={found[2]}")
