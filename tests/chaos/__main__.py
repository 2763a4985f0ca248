"""`make chaos`: the fault suite on brokers of its own."""

import argparse
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from tests.chaos.faults import FAILOVERS, FAULTS
from tests.chaos.suite import FULL, SHORT, run
from tests.support.broker import why_unavailable
from tests.support.replicated import ReplicatedCluster
from tests.support.secured import SecuredBroker


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("faults", nargs="*", metavar="FAULT", help=f"only these of: {', '.join(FAULTS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="the form that CI runs")
    options = parser.parse_args()
    if unknown := [fault for fault in options.faults if fault not in FAULTS]:
        parser.error(f"there is no fault {unknown[0]}; there are {', '.join(FAULTS)}")
    if reason := why_unavailable():
        sys.exit(reason)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"seed {options.seed}; logs are in {folder}, and are kept unless all passes", flush=True)
    size, faults, failed = SHORT if options.short else FULL, dict.fromkeys(options.faults or FAULTS), []
    for kind in (SecuredBroker, ReplicatedCluster):
        if own := [fault for fault in faults if (fault in FAILOVERS) == (kind is ReplicatedCluster)]:
            with kind(folder / kind.__name__) as kafka:
                failed += [fault for fault in own if not _passes(fault, kafka, folder, size, options.seed)]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")
    shutil.rmtree(folder)


def _passes(fault, *arguments):
    try:
        result = run(fault, *arguments)
    except Exception:
        print(f"FAILED {fault}\n{traceback.format_exc()}", flush=True)
        return False
    print(result, flush=True)
    return result.passed


if __name__ == "__main__":
    main()
