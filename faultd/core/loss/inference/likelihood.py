"""The chance of one probe's counts, given what its path loses.

    L = (1 - e) Pr(lost | sent, the path's loss) + e Pr(lost | sent, a loss of the probe's own)

The second term keeps a policed or lying probe from convicting its path. Binomial coefficients are
left out, since every hypothesis has the same.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.diagnosis.ranking import distinct_rows
from faultd.core.loss.inference.counts import Counts

POLICED = 0.02  # the chance that a probe, or a host's pings, have always lost some packets
MOST_POLICED_LOSS = 0.12
TURNS_BAD = 0.002  # the chance that a probe starts to lose packets, at any rate
_MOST_OWN = 0.9
_ON_ONE_LEG = 0.02  # the chance that a probe meets a loss only on its way out, or only back
# Probes across one fault differ in their loss by about a fifth, so a probe's loss is known no
# better than from this many lost packets.
_TELLING_LOSSES = 30.0
_OWN_RATES = (
    np.array([1, 2, 4, 8, 15, 27, 45, 70, 110, 170, 250, 350, 500, 650, 800, 930, 998]) / 1e3
)


class Contact(NamedTuple):
    """How a cause meets the probes that cross it."""

    touched: Floats  # the share of them that it touches at all
    pinned: Floats  # the share that keep to one of their equal-cost paths; the rest use them all

    def take(self, chosen: Indices | int | tuple[slice, None]) -> "Contact":
        return Contact(self.touched[chosen], self.pinned[chosen])


def either(first: Floats, second: Floats | float) -> Floats:
    """The loss of two causes in a row."""
    return first + second - first * second


def log_binomial(sent: Floats, lost: Floats, loss: Floats) -> Floats:
    loss = np.minimum(loss, 1 - 1e-6)
    return np.asarray(lost * np.log(loss) + (sent - lost) * np.log1p(-loss))


def log_sum(logs: Floats, axis: int = -1) -> Floats:
    """scipy's logsumexp, at a tenth of the cost for small arrays."""
    top = logs.max(axis, initial=-1e300, keepdims=True)
    sums: Floats = np.log(np.exp(logs - top).sum(axis) + 1e-300) + top.squeeze(axis)
    return sums


def tempered(sent: Floats, lost: Floats) -> tuple[Floats, Floats]:
    weight = 1 / np.hypot(1, lost / _TELLING_LOSSES)
    return sent * weight, lost * weight


def log_history(counts: Counts, healthy: Floats, rates: Floats) -> Floats:
    """(rows, rates): how much better a standing loss fits the earlier counts than none does."""
    sent, lost = (column[:, None] for column in tempered(counts.sent_before, counts.lost_before))
    healthy = healthy[:, None]
    return log_binomial(sent, lost, either(healthy, rates)) - log_binomial(sent, lost, healthy)


def policed_chances(history: Floats, rates: Floats, most: float = _MOST_OWN) -> Floats:
    """(rows, rates): the chance of each standing loss, after the earlier counts."""
    possible = rates <= MOST_POLICED_LOSS
    logs = np.where(possible, history + np.log(POLICED / possible.sum()), -np.inf)
    chances: Floats = most * np.exp(logs - np.logaddexp(0, log_sum(logs))[:, None])
    return chances


@dataclass(frozen=True, eq=False)
class Tallies:
    """Counts, with the parts of their likelihood that no component changes."""

    sent: Floats
    lost: Floats
    log_own: Floats  # the second term of L
    log_typical: Floats  # log (1 - e)

    @classmethod
    def of(cls, counts: Counts, healthy: Floats, sole_witness: Mask) -> Self:
        """A sole witness that turns bad is the fault of the component that only it crosses."""
        sent, lost = tempered(counts.sent, counts.lost)
        columns = sent, lost, counts.sent_before, counts.lost_before, 1e3 * healthy, sole_witness
        first, kind = distinct_rows(np.column_stack(columns))
        chances = policed_chances(
            log_history(counts.take(first), healthy[first], _OWN_RATES), _OWN_RATES
        )
        chances += np.where(sole_witness[first], 1e-9, TURNS_BAD / len(_OWN_RATES))[:, None]
        losses = either(healthy[first, None], _OWN_RATES)
        logs = np.log(chances) + log_binomial(sent[first, None], lost[first, None], losses)
        log_own = log_sum(logs)
        return cls(sent, lost, log_own[kind], np.log1p(-chances.sum(1))[kind])

    def take(self, rows: Indices | tuple[Indices | slice | None, ...]) -> Self:
        columns = self.sent, self.lost, self.log_own, self.log_typical
        return type(self)(*(column[rows] for column in columns))

    def log_at(self, loss: Floats) -> Floats:
        """The first term of L."""
        return self.log_typical + log_binomial(self.sent, self.lost, loss)

    def log_erratic(self) -> Floats:
        """log L for a probe whose counts have nothing to do with its path."""
        logs = log_binomial(self.sent[:, None], self.lost[:, None], _OWN_RATES)
        return np.asarray(log_sum(logs) - np.log(len(_OWN_RATES)))

    def log_without(self, otherwise: Floats) -> Floats:
        """log L, where the path loses only what it would lose `otherwise`."""
        return np.logaddexp(self.log_at(otherwise), self.log_own)

    def _terms(
        self, otherwise: Floats, share: Floats, rate: Floats | float, reach: Contact
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """L in three parts, and the log of their unit, where a cause loses `rate` of what crosses
        it. A probe meets the whole loss, or a part of the loss, or none of it."""
        pinned = np.where(share < 1, reach.pinned, 1 - _ON_ONE_LEG)
        whole, diluted = reach.touched * pinned * share, reach.touched * (1 - pinned)
        logs = [self.log_at(either(otherwise, loss)) for loss in (rate, _part(share) * rate, 0.0)]
        unit = np.maximum(np.maximum(logs[0], logs[1]), np.maximum(logs[2], self.log_own))
        met, part, spared, own = (np.exp(log - unit) for log in (*logs, self.log_own))
        return whole * met, diluted * part, (1 - whole - diluted) * spared + own, unit

    def log_with(
        self, otherwise: Floats, share: Floats, rate: Floats | float, reach: Contact
    ) -> Floats:
        whole, diluted, spared, unit = self._terms(otherwise, share, rate, reach)
        return np.asarray(np.log(whole + diluted + spared) + unit)

    def exposure(
        self, otherwise: Floats, share: Floats, rate: Floats | float, reach: Contact
    ) -> tuple[Floats, Floats]:
        """The chance that a cause touches each probe, and the share of its packets if it does."""
        whole, diluted, spared, _ = self._terms(otherwise, share, rate, reach)
        touched = whole + diluted + 1e-300
        return touched / (touched + spared), _part(share) + (1 - _part(share)) * whole / touched


def _part(share: Floats) -> Floats:
    """Of a loss, for a probe that does not meet all of it."""
    return np.where(share < 1, share, 0.5)
