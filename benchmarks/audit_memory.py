"""Peak memory of `gateway audit`, on orders reconciled with a ledger.

    python benchmarks/audit_memory.py --records 10000000

The records are piped in as JSON Lines. One key is repeated and one day's ledger is off, so that a
run which checked nothing cannot pass. Exits 1 at 2 GB or more.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

LIMIT_BYTES = 2 * 10**9
DAYS = [str(date(2030, 1, 1) + timedelta(days=day)) for day in range(30)]
CUSTOMERS = 100_000
CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
schema:
  - name: orders
    properties:
      - {name: order_id, logicalType: string, primaryKey: true}
      - {name: customer_id, logicalType: integer, relationships: [{to: customers.id}]}
      - {name: email, logicalType: string, classification: confidential}
      - {name: paid_at, logicalType: timestamp}
      - {name: total, logicalType: number}
      - name: lines
        logicalType: array
        items:
          logicalType: object
          properties: [{name: sku, logicalType: string}, {name: quantity, logicalType: integer}]
    quality:
      - id: matches_ledger
        type: sql
        query: |
          SELECT count(*) FROM (SELECT paid_at::date AS day, sum(total) AS total FROM {object} GROUP BY 1)
          JOIN ledger USING (day) WHERE total <> billed
        mustBe: 0
      - id: one_email_an_order
        type: sql
        query: |
          SELECT count(*) FROM {object} a JOIN {object} b USING (order_id) WHERE a.email <> b.email
        mustBe: 0
"""
EXPECTED = {
    "readable": 0,
    "order_id.duplicate": 1,
    "customer_id.relationship": 0,
    "matches_ledger": 1,
    "one_email_an_order": 0,
}


def numbers(records: int) -> Iterator[int]:
    yield from range(records - 1)
    yield 0


def cents(number: int) -> int:
    return number * 7919 % 20_000


def money(amount: int) -> str:
    return f"{amount // 100}.{amount % 100:02}"


def order(n: int) -> str:
    return (
        f'{{"order_id": "{n * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}", '
        f'"customer_id": {n % CUSTOMERS}, "email": "customer{n % CUSTOMERS}@example.com", '
        f'"paid_at": "{DAYS[n % 30]}T{n % 24:02}:{n % 59:02}:00Z", "total": {money(cents(n))}, '
        f'"lines": [{{"sku": "SKU-{n % 997}", "quantity": {n % 5 + 1}}}]}}\n'
    )


def write_inputs(folder: Path, records: int) -> None:
    billed = [1] + [0] * (len(DAYS) - 1)
    for number in numbers(records):
        billed[number % 30] += cents(number)
    rows = (f"{day},{money(amount)}" for day, amount in zip(DAYS, billed, strict=True))
    (folder / "ledger.csv").write_text("\n".join(("day,billed", *rows)))
    (folder / "customers.csv").write_text("\n".join(("id", *map(str, range(CUSTOMERS)))))
    (folder / "orders.yaml").write_text(CONTRACT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=500_000)
    records = parser.parse_args().records
    command = [sys.executable, "-m", "gateway", "audit", "orders.yaml", "--file", "-", "--format", "json"]
    command += ["--table", "ledger=ledger.csv", "--table", "customers=customers.csv"]
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder), records)
        started = time.monotonic()
        audit = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        with audit.stdin:
            audit.stdin.writelines(map(order, numbers(records)))
        *results, last = map(json.loads, audit.stdout)
        _, _, usage = os.wait4(audit.pid, 0)
    if {each["rule"]: each["value"] for each in results} != EXPECTED or last["summary"]["records"] != records:
        sys.exit(f"the audit's results are wrong: {results} {last}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{records:,} records: peak resident memory {peak / 1e6:,.0f} MB, "
        f"{usage.ru_utime + usage.ru_stime:,.0f} s of CPU, {time.monotonic() - started:,.0f} s in all"
    )
    return int(peak >= LIMIT_BYTES)


if __name__ == "__main__":
    sys.exit(main())
