"""Incidents in which every record has valid types, from the records to the alert."""

from tests.support.prometheus import History, times, traffic
from tests.support.streams import NOON, check, contract_of, field

HOURS, DAYS = 60, 24 * 60
REGIONS = ["EU", "US", "APAC"]
FIELDS = (
    field("order"),
    field(
        "region", quality=[{"metric": "invalidValues", "arguments": {"validValues": REGIONS}, "mustBe": 0}]
    ),
    field("state"),
    field("amount", "number"),
    field("at", "timestamp"),
)


def sales(*quality):
    return contract_of(*FIELDS, quality=quality, settings={"eventTime": "at"})


def orders(change=lambda order: {}):
    """120 orders of 40 to 56, three seconds old, one in twenty refunded."""
    usual = [
        {
            "order": str(n),
            "region": REGIONS[n % 3],
            "state": "paid" if n % 20 else "refunded",
            "amount": 40 + n % 17,
            "at": NOON - 3000,
        }
        for n in range(120)
    ]
    return [order | change(order) for order in usual]


def incident(tmp_path, contract, records, *alerts):
    usual = traffic(contract, orders())
    history = History(contract).run(2 * HOURS, usual).never_fired()
    history.run(90, traffic(contract, records)).firing(*alerts)
    history.run(1 * HOURS, usual).firing().verify(tmp_path)


def test_one_region_sending_cents_is_named(tmp_path):
    contract = sales(
        check("median", check="quantile", field="amount", q=0.5, baseline=48, band="25%", by="region")
    )
    cents = orders(lambda order: {"amount": order["amount"] * 100} if order["region"] == "APAC" else {})
    incident(tmp_path, contract, cents, "ContractQuantileDrift/APAC")


def test_a_fee_of_18_percent_breaks_a_band_of_10_and_still_does_after_30_days(tmp_path):
    contract = sales(check("median", check="quantile", field="amount", q=0.5, baseline=48, band="10%"))
    usual = traffic(contract, orders())
    net = traffic(contract, orders(lambda order: {"amount": round(order["amount"] * 0.82, 2)}))
    history = History(contract, step=30).run(4 * HOURS, usual).never_fired()
    history.run(4 * HOURS, net).firing("ContractQuantileDrift")
    history.run(30 * DAYS, net).firing("ContractQuantileDrift", "ContractErrorBudgetSpent")
    history.run(2 * HOURS, usual).firing("ContractErrorBudgetSpent").verify(tmp_path)


def test_event_time_becoming_ingest_time_fires(tmp_path):
    contract = sales(check("still_event_time", check="eventTime", minMedianLag="1s"))
    incident(tmp_path, contract, orders(lambda order: {"at": NOON - 2}), "ContractEventTimeDrift")


def test_one_record_for_each_line_instead_of_each_order_shows_in_volume_and_in_repeats(tmp_path):
    repeats = {"metric": "duplicateValues", "arguments": {"properties": ["order"]}, "unit": "percent"}
    contract = sales(check("hourly", check="volume", max=2500), repeats | {"mustBeLessThan": 2})
    incident(tmp_path, contract, orders() * 3, "ContractVolume", "ContractQuality")


def test_a_shift_in_the_share_of_a_status_fires_either_way(tmp_path):
    contract = sales(check("refunds", check="share", field="state", value="refunded", between=["0.5%", "8%"]))
    incident(tmp_path, contract, orders(lambda order: {"state": "paid"}), "ContractShareDrift")
    many = orders(lambda order: {"state": "refunded"} if order["region"] == "US" else {})
    incident(tmp_path, contract, many, "ContractShareDrift")


def test_half_a_tuesdays_volume_fires_and_a_quiet_sunday_does_not(tmp_path):
    contract = sales(check("usual", check="volume", window="1h", band="40%"))
    history, busy = History(contract, step=30), times(10, traffic(contract, orders()))
    for day in range(33):  # From a Thursday to the fifth Monday. Sundays have a tenth of the traffic.
        history.run(1 * DAYS, times(0.1, busy) if day % 7 == 3 else busy)
    history.run(8 * HOURS, busy).never_fired()
    history.run(4 * HOURS, times(0.5, busy)).firing("ContractVolume")
    history.gives('max(contract_gateway:guarantee_value{measure="usual"})', ({}, 0.5))
    history.run(2 * HOURS, busy).firing().verify(tmp_path)
