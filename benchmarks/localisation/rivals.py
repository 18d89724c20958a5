"""Other ways to name several faults, each with the settings over which it is tuned.

Each takes the (observed probes, components) shares and which of those probes failed.
"""

import itertools

import numpy as np


def voting(scene, shares, failed, node_weight, least_share, least_votes):
    """007 (Arzani et al., 2018): a failing probe spreads one vote over its path.

    The leader is blamed and the votes of its probes are withdrawn, until no one has enough.
    It was made for links, and a router has the votes of all of its links, so those are discounted.
    """
    shares = shares[np.flatnonzero(failed)]
    eligible = np.where(scene.is_link, 1.0, node_weight)
    weights = 1 / np.maximum(shares @ eligible, 1)
    enough = max(least_share * shares.shape[0], least_votes)
    blamed, columns = [], shares.T.tocsr()
    while (votes := (columns @ weights) * eligible).max() >= enough:
        blamed.append(int(votes.argmax()))
        weights[_row(columns, blamed[-1])] = 0
    return blamed


def greedy_cover(scene, shares, failed, least_hit_ratio, least_cover):
    """SCORE (Kompella et al., 2005): of the components whose probes mostly fail, take the one
    that covers most of the failures that are left. Ties go to the higher hit ratio."""
    columns, left = shares.T.tocsr(), failed.astype(float)
    hit_ratio = (columns @ left) / np.maximum(columns.sum(1), 1e-9)
    crosses, eligible = columns.sign(), hit_ratio >= least_hit_ratio
    blamed = []
    while (cover := (crosses @ left) * eligible).max() >= least_cover:
        blamed.append(int((cover + 0.5 * np.minimum(hit_ratio, 1)).argmax()))
        left[_row(columns, blamed[-1])] = 0
    return blamed


def greedy_likelihood(scene, shares, failed, fault_cost_nats):
    """Add or drop whichever component raises the likelihood most, given the true noise."""
    false_alarm, miss = scene.noise.false_alarm, scene.noise.miss
    entries = shares.tocoo()
    probe, component = entries.row, entries.col
    avoids = np.maximum(1 - entries.data, 1e-9)

    def log_chance(clear):
        fails = clear * false_alarm + (1 - clear) * (1 - miss)
        return np.log(np.where(failed[probe], fails, 1 - fails))

    blamed, clear = np.zeros(shares.shape[1], bool), np.ones(shares.shape[0])
    while True:
        toggled = clear[probe] * np.where(blamed[component], 1 / avoids, avoids)
        change = log_chance(toggled) - log_chance(clear[probe])
        gains = np.bincount(component, change, len(blamed))
        gains += np.where(blamed, fault_cost_nats, -fault_cost_nats)
        if gains.max() < 1e-6:
            return np.flatnonzero(blamed).tolist()
        best = gains.argmax()
        blamed[best] ^= True
        clear[probe[component == best]] = toggled[component == best]


def _row(matrix, index):
    return matrix.indices[matrix.indptr[index] : matrix.indptr[index + 1]]


RIVALS = {
    "007": (voting, list(itertools.product([0, 0.6, 0.8, 1], [0.01, 0.04, 0.1], [0.1, 0.3, 1, 2]))),
    "SCORE": (
        greedy_cover,
        list(itertools.product([0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1], [1, 2, 3, 4, 6])),
    ),
    "Likelihood": (greedy_likelihood, [(cost,) for cost in (1, 2, 3, 4, 5, 6, 7, 9, 12, 16, 24)]),
}
