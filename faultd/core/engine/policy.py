"""What an operator can choose about the engine's behaviour."""

import math
from dataclasses import dataclass, field

from faultd.core.diagnosis.method import Method
from faultd.core.loss.inference.model import DEFAULT_LEAST_LOSS

_LEAST_RATE_PER_S, _MOST_RATE_PER_S = 200.0, 1000.0  # the most leaves a core room for faults
# In ten seconds, each link takes a ping, and about one and a half other probes and traces.
_RATE_PER_LINK_PER_S = 0.25


@dataclass(frozen=True)
class Policy:
    interval_s: float = 10.0  # every component is crossed at least once in this time
    max_rate_per_s: float | None = None  # None goes by the size of the network
    request_timeout_s: float = 10.0
    packets_per_request: int = 5
    least_loss: float = DEFAULT_LEAST_LOSS
    loss_budget_per_s: float = 300.0  # packets
    declare_probability: float = 0.9
    adopt_level_after_s: float = math.inf
    suspects_shown: int = 20
    incidents_kept: int = 200
    follow_routes: bool | None = None  # None follows them if links have addresses, or in a fabric
    method: Method = field(default_factory=Method)

    def rate_per_s(self, link_count: int) -> float:
        needed = max(_RATE_PER_LINK_PER_S * link_count, _LEAST_RATE_PER_S)
        return self.max_rate_per_s or min(needed, _MOST_RATE_PER_S)
