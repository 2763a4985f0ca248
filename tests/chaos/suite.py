"""Running one fault from start to verdict."""

import time
from dataclasses import dataclass

from tests.chaos.checker import Report
from tests.chaos.faults import CONTROL, FAULTS, ORDERLY
from tests.chaos.rig import Rig


@dataclass(frozen=True)
class Size:
    kills: int
    records: int
    """The least that the kills are spread over."""
    rounds: int
    restarts: int
    failovers: int
    rate: int


FULL = Size(kills=50, records=500_000, rounds=3, restarts=4, failovers=6, rate=500)
SHORT = Size(kills=3, records=15_000, rounds=1, restarts=1, failovers=2, rate=200)


@dataclass(frozen=True)
class Result:
    fault: str
    evidence: str
    report: Report
    aborted: int
    seconds: float

    @property
    def passed(self):
        if self.fault in ORDERLY and self.aborted:
            return False
        return self.report.problems.keys() == ({"repeated"} if self.fault == CONTROL else set())

    def __str__(self):
        verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in self.report.verdicts.most_common())
        return (
            f"{'ok' if self.passed else 'FAILED':6} {self.fault} ({self.seconds:.0f} s)\n"
            f"       faults:  {self.evidence}\n"
            f"       input:   {self.report.verdicts.total():,} records: {verdicts}\n"
            f"       output:  {self.report}; {self.aborted:,} more in aborted transactions"
        )


def run(fault, broker, folder, size, seed):
    """The gateways' logs are left in a folder named after the fault."""
    began, folder = time.monotonic(), folder / fault
    folder.mkdir()
    with Rig(broker, folder, f"{seed} {fault}", size.rate) as rig:
        evidence = FAULTS[fault](rig, size)
        return Result(fault, evidence, *rig.finish(), time.monotonic() - began)
