"""What loss is found in what time, at the rate at which packets now cross each component."""

from dataclasses import dataclass

import numpy as np

from faultd.arrays import Mask
from faultd.core.loss.watch import LossWatch

_LOSSES = 0.001, 0.005, 0.02, 0.1
# The evidence that starts a hunt, and that then names and confirms a fault, as measured.
_NOTICED_NATS, _NAMED_NATS, _TRIAL_S = 3.0, 18.0, 3.0
_SLOW_QUANTILE = 0.9


@dataclass(frozen=True)
class TimeToName:
    """An estimate of the median, for a link that begins to lose this share of round trips."""

    loss_ratio: float
    typical_s: float  # on the median link
    slow_s: float  # one link in ten takes longer


@dataclass(frozen=True)
class Sensitivity:
    least_loss: float = 0.0
    budget_per_s: float = 0.0  # packets
    background_loss: float = 0.0  # of the median probe
    times: tuple[TimeToName, ...] = ()  # none until packets have been counted


def sensitivity(watch: LossWatch, budget_per_s: float, askable: Mask) -> Sensitivity:
    least, packets_per_s = watch.model.least_loss, watch.onsets.packets_per_s
    if not (crossed := packets_per_s > 0).any():
        return Sensitivity(least, budget_per_s)
    if (crossed & watch.model.is_link).any():
        crossed &= watch.model.is_link
    usual_per_s = packets_per_s[crossed]
    hunted_per_s = usual_per_s + budget_per_s * watch.paths.crossed_by(askable)[crossed]
    background = float(np.median(watch.background.loss(watch.paths.of_probe)))
    times = []
    for loss in [least, *(loss for loss in _LOSSES if loss > least)]:
        nats_a_packet = (loss + background) * np.log1p(loss / background) - loss
        seconds = (_NOTICED_NATS / usual_per_s + _NAMED_NATS / hunted_per_s) / nats_a_packet
        typical_s, slow_s = np.quantile(seconds + _TRIAL_S, [0.5, _SLOW_QUANTILE])
        times.append(TimeToName(loss, float(f"{typical_s:.2g}"), float(f"{slow_s:.2g}")))
    return Sensitivity(least, budget_per_s, background, tuple(times))
