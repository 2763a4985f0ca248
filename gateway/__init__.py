"""Enforces data contracts on Kafka records.

The names in `__all__` are the whole public API; every module is private.

contract = gateway.load("contracts/orders.odcs.yaml")
contract.validate(order).raise_for_errors()
"""

from typing import TYPE_CHECKING

__all__ = [
    "Code",
    "Contract",
    "ContractError",
    "Difference",
    "GatewayError",
    "GoldenResult",
    "Result",
    "Severity",
    "Violation",
    "ViolationError",
    "load",
]

if TYPE_CHECKING:
    from gateway.api import (
        Code,
        Contract,
        ContractError,
        Difference,
        GatewayError,
        GoldenResult,
        Result,
        Severity,
        Violation,
        ViolationError,
        load,
    )
else:
    # On first use, since every command imports this package and few need the validator.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from gateway import api

        globals()[name] = getattr(api, name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *__all__})
