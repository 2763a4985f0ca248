"""`python -m tests.validation.columns DAMAGED [FIRST_SEED]` compares the back ends on damaged records."""

import sys
from collections import Counter
from itertools import count

from tests.validation.columns.cases import compare

wanted, first = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
seen = Counter()
for seed in count(first):
    try:
        seen += compare(seed, good=150, batches=8) + Counter(streams=1)
    except Exception as error:
        error.add_note(f"with the seed {seed}")
        raise
    if seen["damaged"] >= wanted:
        break
print(*(f"{name}: {number:,}" for name, number in seen.items()), sep="\n")
