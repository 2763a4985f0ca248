"""Lists the kinds of guarantee, in the order in which messages offer their checks."""

from gateway.guarantees.base import Guarantee
from gateway.guarantees.kinds.error_rate import ErrorRate
from gateway.guarantees.kinds.event_time_lag import EventTimeLag
from gateway.guarantees.kinds.failure_count import FailureCount
from gateway.guarantees.kinds.freshness import Freshness
from gateway.guarantees.kinds.landed_by import LandedBy
from gateway.guarantees.kinds.quantile import Quantile
from gateway.guarantees.kinds.row_count import RowCount
from gateway.guarantees.kinds.share import Share
from gateway.guarantees.kinds.silence import Silence
from gateway.guarantees.kinds.volume import Volume

KINDS: tuple[type[Guarantee], ...] = (
    Volume,
    Quantile,
    Share,
    EventTimeLag,
    LandedBy,
    Freshness,
    Silence,
    ErrorRate,
    FailureCount,
    RowCount,
)
