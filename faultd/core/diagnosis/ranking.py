"""Ranks, and their expectation after one more probe: equations (2), (3) and (6)."""

import numpy as np
from scipy.special import gammaln

from faultd.arrays import Floats, Indices, distinct

TIE_NATS = 1e-9  # sums of logarithms that are equal on paper differ by rounding
_FINGERPRINT = np.random.default_rng(0).uniform(1, 2, 32)


def worst_case_ranks(scores: Floats) -> Indices:
    """For each log-posterior, how many are at least as high."""
    return len(scores) - np.searchsorted(np.sort(scores), scores - TIE_NATS)


def distinct_rows(table: Floats) -> tuple[Indices, Indices]:
    """One row of each kind, and each row's kind. Sorting a fingerprint beats sorting the rows."""
    flat = table.reshape(len(table), -1)
    fingerprints = np.einsum("ij,j", flat, _FINGERPRINT[: flat.shape[1]])
    kinds = distinct(fingerprints)
    kind, one = kinds.searchsorted(fingerprints), np.empty(len(kinds), np.intp)
    one[kind] = np.arange(len(kind))
    return one, kind


def numbered(values: Indices, limit: int) -> tuple[Indices, Indices]:
    """The distinct values below a limit, and where each value is among them, without a sort."""
    present, places = np.zeros(limit, bool), np.empty(limit, np.intp)
    present[values] = True
    found = present.nonzero()[0]
    places[found] = np.arange(len(found))
    return found, places[values]


def expected_ranks(scores: Floats, counts: Indices, blocks: Indices | None = None) -> Floats:
    """The sum over z and i of prior_i Pr(z_A, z | i) R(i | z_A, z), for each probe.

    Hypotheses with equal tallies and priors that a probe crosses alike form a cell, and share one
    score after the probe. So the cells are sorted once for each outcome, whatever the probe, and
    a probe's ranks are the running sums of its counts. Ties take the worst rank.

    scores: (2, cells), log(prior x likelihood) after a pass and after a failure.
    counts: (cells, probes), the hypotheses in each cell.
    blocks: for each cell, in rising order. Hypotheses are ranked within their block.
    """
    blocks = np.zeros(len(counts), np.intp) if blocks is None else blocks
    total = np.zeros(counts.shape[1])
    for outcome in scores:
        falling, sizes, ranks = _ranked(outcome, counts, blocks)
        untied = (falling[:-1] > falling[1:] + TIE_NATS) | (blocks[:-1] != blocks[1:])
        ends = np.flatnonzero(np.append(untied, True))
        last_tied = ends[np.searchsorted(ends, np.arange(len(falling)))]
        total += np.exp(falling) @ (sizes * ranks[last_tied])
    return total


def expected_log_ranks(scores: Floats, counts: Indices, blocks: Indices) -> Floats:
    """The same for log R, with tied hypotheses in random order.

    The logarithm cares more for the top of the list than for its tail. If ties took the worst
    rank, the criterion would shun a probe that might bring the second suspect level with the first.
    """
    log_factorials = gammaln(np.arange(counts[:, 0].sum() + 1) + 1)
    total = np.zeros(counts.shape[1])
    for outcome in scores:
        falling, sizes, ranks = _ranked(outcome, counts, blocks)
        total += np.exp(falling) @ (log_factorials[ranks] - log_factorials[ranks - sizes])
    return total


def _ranked(scores: Floats, counts: Indices, blocks: Indices) -> tuple[Floats, Indices, Indices]:
    """The cells in order: their scores, their counts, and the rank of the last in each."""
    order = np.lexsort((-scores, blocks))
    sizes = counts[order]
    ranks = sizes.cumsum(0)
    if blocks[-1] != blocks[0]:
        ranks -= (ranks[:, :1] - sizes[:, :1])[np.searchsorted(blocks, blocks)]
    return scores[order], sizes, ranks


def log_rank_now(weights: Floats, blocks: Indices) -> float:
    """The expected log rank with no further probe."""
    if not blocks.any():
        return float(np.sort(weights) @ np.log(np.arange(len(weights), 0, -1)))
    ones = np.ones((len(weights), 1), np.intp)
    falling, _, ranks = _ranked(weights[np.argsort(blocks, kind="stable")], ones, np.sort(blocks))
    return float(falling @ np.log(ranks[:, 0]))
