"""Prints what `gateway validate --golden` adds."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from gateway.samples.golden.comparison import Comparison, count_unmet, read_goldens, side_by_side
from gateway.samples.rows import Rows
from gateway.validation import Validator
from gateway.wording import counted, printable

GoldenOption = Annotated[
    bool, typer.Option("--golden", help="Also compare the records with the contract's golden examples.")
]


class GoldenReport(Comparison):
    def __init__(self, validator: Validator) -> None:
        rows = Rows(validator.stream, validator.schema, validator.limits)
        super().__init__(rows, read_goldens(rows))
        for golden in self.goldens:
            if golden.inputs:
                note = f"note: {golden.rule.file}: inputs, which are not compared: {', '.join(golden.inputs)}"
                print(printable(note), file=sys.stderr)

    def print_text(self) -> None:
        differences = self.differences()
        for line in side_by_side(differences):
            print(line)
        print(f"{counted(self.examples, 'golden example')}: {count_unmet(differences):,} not met")

    def print_json(self) -> None:
        for difference in self.differences():
            print(json.dumps({"golden": asdict(difference)}, default=str))
