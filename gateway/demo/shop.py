"""Makes up a shop: the events of its three teams, and the mistakes that they make."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count, cycle
from random import Random
from typing import Any
from uuid import UUID

Event = dict[str, Any]
Serialize = Callable[[Event], bytes]

_GOODS = ("KETTLE-2", "MUG-14", "TEA-301", "TEAPOT-7", "TRAY-40")
_CENT = Decimal("0.01")


@dataclass(frozen=True)
class Mistake:
    write: Callable[[Event, Serialize, Event], tuple[Event, bytes]]
    """This takes the event, the serializer and the event before, and gives what is sent and its bytes."""
    only_warns: bool = False


def _wrong(change: Callable[[Event], Event], *, only_warns: bool = False) -> Mistake:
    return Mistake(lambda event, serialize, _: (event, serialize(event | change(event))), only_warns)


_SENT_TWICE = Mistake(lambda _, serialize, previous: (previous, serialize(previous)))
_CUT_SHORT = Mistake(lambda event, serialize, _: (event, serialize(event)[:-1]))
_NO_SERIALIZER = Mistake(lambda event, *_: (event, json.dumps(event, default=str).encode()))


@dataclass(frozen=True)
class Team:
    topic: str
    key: str
    per_second: int
    events: Callable[[Random], Iterator[Event]]
    mistakes: tuple[Mistake, ...]
    drift: Callable[[Event], Event] = lambda event: event
    """This changes an event's meaning, and breaks no rule of any one record."""
    bad_build: Callable[[Event], Event | None] | None = None
    """This gives what the incident's build makes of an event, or None where another service writes it."""


def _a_moment_ago() -> datetime:
    return datetime.now(UTC) - timedelta(seconds=1)


def _order_id(number: int) -> str:
    return f"SO-{1_000_000 + number % 9_000_000}"


def _orders(random: Random) -> Iterator[Event]:
    for number, channel in enumerate(cycle(("WEB", "APP", "STORE"))):
        subtotal = Decimal(62 * random.lognormvariate(0, 0.3)).quantize(_CENT)
        coupon = "SPRING10" if random.random() < 0.25 else None
        discount = (subtotal / 10 if coupon else Decimal(0)).quantize(_CENT)
        order = {
            "order_id": _order_id(number),
            "channel": channel,
            "customer_email": f"customer{number}@example.com" if number % 10 else None,
            "lines": [{"sku": random.choice(_GOODS), "quantity": random.randint(1, 4)}],
            "subtotal": subtotal,
            "discount": discount,
            "total": subtotal - discount,
            "coupon": coupon,
            "changed_at": _a_moment_ago(),
        }
        for status in ("placed", "cancelled") if number % 13 == 12 else ("placed", "paid", "packed"):
            yield order | {"status": status}


def _app_sends_cents(order: Event) -> Event:
    if order["channel"] != "APP":
        return order
    return order | {name: order[name] * 100 for name in ("subtotal", "discount", "total")}


def _parcel_scans(random: Random) -> Iterator[Event]:
    for number in count():
        parcel = {
            "tracking_number": f"PX{400_000_000 + number}",
            "order_id": _order_id(number),
            "weight_grams": random.randint(200, 4000),
        }
        for stage in ("STAGE_COLLECTED", "STAGE_SORTED", "STAGE_DELIVERED"):
            yield parcel | {"stage": stage, "scanned_at": _a_moment_ago()}


def _page_views(random: Random) -> Iterator[Event]:
    while True:
        yield {
            "view_id": str(UUID(int=random.getrandbits(128), version=4)),
            "path": random.choice(("/", "/kettles", "/tea", "/basket")),
            "viewed_at": _a_moment_ago().isoformat(timespec="milliseconds"),
            "device": random.choice(("desktop", "phone", "tablet")),
            "load_ms": random.randint(80, 900),
        }


DRIFT = "The app starts to send cents instead of euros. Each order is still valid."

TEAMS = (
    Team(
        "orders",
        key="order_id",
        per_second=150,
        events=_orders,
        mistakes=(
            _wrong(lambda order: {"total": order["total"] + Decimal("4.95")}),
            _SENT_TWICE,
            _wrong(lambda _: {"lines": [{"sku": "MUG-14", "quantity": 500}]}, only_warns=True),
            _NO_SERIALIZER,
        ),
        drift=_app_sends_cents,
        bad_build=lambda order: order | {"status": "payed"} if order["status"] == "paid" else None,
    ),
    Team(
        "parcel-scans",
        key="tracking_number",
        per_second=60,
        events=_parcel_scans,
        mistakes=(
            _wrong(lambda _: {"weight_grams": 48_000}),
            _CUT_SHORT,
            _wrong(lambda scan: {"scanned_at": scan["scanned_at"] - timedelta(days=30)}),
        ),
    ),
    Team(
        "page-views",
        key="view_id",
        per_second=100,
        events=_page_views,
        mistakes=(
            _wrong(lambda view: {"load_ms": f"{view['load_ms']} ms"}),
            _wrong(lambda _: {"device": "watch"}, only_warns=True),
        ),
    ),
)
