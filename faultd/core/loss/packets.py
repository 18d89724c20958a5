"""Packets sent and lost in the past day, by probe, in bounded memory.

Packets sent are summed in periods that grow with their age. The requests that lost any are few,
and are kept one by one. Both are dated by their arrival.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.inference.counts import Counts, burst_packets, sums

_SHORTEST_PERIOD_S, _KEPT_S = 0.3, 86_400.0
_WIDTH_TO_AGE = 0.4  # about 40 periods cover a day
_MOST_LOSSES = 60_000
_LOSS = np.dtype(
    [("time_s", "f8"), ("measured_s", "f8"), ("probe", "i4")]
    + [(name, "f4") for name in ("sent", "lost", "out", "back")]
)


@dataclass(frozen=True, eq=False)
class PacketSamples:
    """Columns of equal length, one entry a result."""

    probe: Indices
    path: Indices  # the row of `Paths.shares` that it took
    time_s: Floats  # when it was measured
    sent: Floats
    received: Floats
    delivered: Floats  # NaN where unknown

    def __len__(self) -> int:
        return len(self.probe)

    @property
    def lost(self) -> Floats:
        return self.sent - self.received

    def take(self, chosen: Indices | Mask | slice) -> Self:
        return type(self)(*(getattr(self, column.name)[chosen] for column in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, c.name) for p in parts]) for c in fields(cls)))


@dataclass
class _Period:
    start_s: float
    sent: NDArray[np.float32]  # for each probe


class PacketLog:
    """It holds no path, since a later trace may show that the one then believed was wrong."""

    def __init__(self, probe_count: int) -> None:
        self._count = probe_count
        self._periods: list[_Period] = []
        self._losses = [np.zeros(0, _LOSS)]
        self._loss_count = 0
        self.onsets_s: Sequence[float] = ()  # periods stay apart at these times

    def add(self, now_s: float, samples: PacketSamples) -> None:
        if not self._periods or now_s >= self._periods[-1].start_s + _SHORTEST_PERIOD_S:
            self._age(now_s)
            self._periods.append(_Period(now_s, np.zeros(self._count, np.float32)))
        latest = self._periods[-1]
        np.add.at(latest.sent, samples.probe, samples.sent.astype(np.float32))
        if len(lossy := np.flatnonzero(samples.received < samples.sent)):
            self._add_losses(latest.start_s, samples.take(lossy))

    def withdraw(self, probes: Indices | Mask, since_s: float) -> None:
        """Forget what these probes counted from about this time on."""
        chosen = np.zeros(self._count, bool)
        chosen[probes] = True
        if recent := self._periods[self._period_at(since_s) :]:
            for period in recent:
                period.sent[probes] = 0
            losses = self._all_losses()
            self._keep(~chosen[losses["probe"]] | (losses["time_s"] < recent[0].start_s))

    def counts(self, since_s: float, path: Indices) -> Counts:
        """From about this time on, with all before it as history, and without bursts."""
        first, losses = self._nearest_start(since_s), self._all_losses()
        start_s = self._periods[first].start_s if self._periods else since_s
        is_recent, count = losses["time_s"] >= start_s, self._count
        recent = _summed(self._periods[first:], losses[is_recent], count)
        sent, lost, *_ = _summed(self._periods[:first], losses[~is_recent], count)
        counts = Counts(np.arange(count), path, *recent, sent, lost, np.zeros(count))
        return counts.take(counts.sent + counts.sent_before > 0)

    def sent_since(self, since_s: float) -> Floats:
        periods = self._periods[self._nearest_start(since_s) :]
        return _summed(periods, np.zeros(0, _LOSS), self._count)[0]

    def losses_since(self, since_s: float) -> tuple[Indices, Floats]:
        """For each request that lost packets: its probe, and when it was measured."""
        losses = self._all_losses()
        losses = losses[losses["measured_s"] >= since_s]
        return losses["probe"], losses["measured_s"]

    def _nearest_start(self, time_s: float) -> int:
        gaps_s = [abs(period.start_s - time_s) for period in self._periods]
        return gaps_s.index(min(gaps_s)) if gaps_s else 0

    def _period_at(self, time_s: float) -> int:
        return max(sum(period.start_s <= time_s for period in self._periods) - 1, 0)

    def _add_losses(self, time_s: float, samples: PacketSamples) -> None:
        losses = np.zeros(len(samples), _LOSS)
        losses["time_s"], losses["probe"] = time_s, samples.probe
        losses["measured_s"] = samples.time_s
        losses["sent"], losses["lost"] = samples.sent, samples.lost
        losses["out"] = np.nan_to_num(samples.sent - samples.delivered)
        losses["back"] = np.nan_to_num(samples.delivered - samples.received)
        self._losses.append(losses)
        self._loss_count += len(losses)
        if self._loss_count > _MOST_LOSSES:
            self._forget_until(self._all_losses()["time_s"][-_MOST_LOSSES // 2])

    def _all_losses(self) -> NDArray[np.void]:
        if len(self._losses) > 1:
            self._losses = [np.concatenate(self._losses)]
        return self._losses[0]

    def _keep(self, kept: Mask) -> None:
        self._losses, self._loss_count = [self._all_losses()[kept]], int(kept.sum())

    def _forget_until(self, time_s: float) -> None:
        self._periods = [period for period in self._periods if period.start_s > time_s]
        start_s = self._periods[0].start_s if self._periods else np.inf
        self._keep(self._all_losses()["time_s"] >= start_s)

    def _age(self, now_s: float) -> None:
        periods = self._periods
        apart = {periods[self._nearest_start(each)].start_s for each in self.onsets_s if periods}
        for place in range(len(periods) - 3, -1, -1):
            if place + 2 < len(periods):
                older, newer, end_s = periods[place], periods[place + 1], periods[place + 2].start_s
                is_narrow = end_s - older.start_s <= _WIDTH_TO_AGE * (now_s - end_s)
                if is_narrow and newer.start_s not in apart:
                    newer.sent += older.sent
                    periods[place : place + 2] = [_Period(older.start_s, newer.sent)]
        if len(periods) > 1 and periods[1].start_s < now_s - _KEPT_S:
            self._forget_until(periods[0].start_s)


def _summed(
    periods: list[_Period], losses: NDArray[np.void], rows: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each probe: packets sent, lost, lost on the way out, and lost on the way back."""
    sent, row = np.zeros(rows), losses["probe"]
    for period in periods:
        sent += period.sent
    burst = burst_packets(row, losses["sent"], losses["lost"], sent)
    kept = 1 - burst / losses["lost"]
    lost, out, back = (sums(row, losses[n] * kept, rows) for n in ("lost", "out", "back"))
    return np.maximum(sent - np.bincount(row, burst, rows), lost), lost, out, back
