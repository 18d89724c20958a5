"""Worst-case ranks, and their expectation after one more probe: equations (2), (3) and (6)."""

import numpy as np

from faultd.arrays import Floats, Indices

TIE_NATS = 1e-9  # sums of logarithms that are equal on paper differ by rounding


def worst_case_ranks(scores: Floats) -> Indices:
    """For each log-posterior, how many are at least as high."""
    return len(scores) - np.searchsorted(np.sort(scores), scores - TIE_NATS)


def distinct_rows(table: Floats) -> tuple[Indices, Indices]:
    """One row of each kind, and each row's kind. Sorting a fingerprint beats sorting the rows."""
    flat = table.reshape(len(table), -1)
    fingerprints = (flat * _FINGERPRINT[: flat.shape[1]]).sum(1)
    _, first, kind = np.unique(fingerprints, return_index=True, return_inverse=True)
    return first, kind


_FINGERPRINT = np.random.default_rng(0).uniform(1, 2, 32)


def expected_ranks(scores: Floats, counts: Floats, *, logarithmic: bool = False) -> Floats:
    """The sum over z and i of prior_i Pr(z_A, z | i) R(i | z_A, z), for each probe.

    Hypotheses with equal tallies and priors that a probe crosses alike form a cell, and share one
    score after the probe. So the cells are sorted once for each outcome, whatever the probe, and
    a probe's ranks are the running sums of its counts.

    scores: (2, cells), log(prior x likelihood) after a pass and after a failure.
    counts: (cells, probes), the hypotheses in each cell.
    logarithmic: expect log R, which cares more for the top of the list than for its tail.
    """
    total = np.zeros(counts.shape[1])
    for outcome in scores:
        order = np.argsort(-outcome)
        falling, sizes = outcome[order], counts[order]
        last_tied = np.searchsorted(-falling, TIE_NATS - falling, "right") - 1
        ranks = sizes.cumsum(0)[last_tied]
        total += np.exp(falling) @ (
            sizes * (np.log(np.maximum(ranks, 1)) if logarithmic else ranks)
        )
    return total
