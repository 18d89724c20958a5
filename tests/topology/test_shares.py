"""Paths in pieces against the plain matrix that they stand for."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from faultd.core.routing.path_table import PathTable
from faultd.topology.build import topology_from
from faultd.topology.paths import Paths
from faultd.topology.pieces import SharesBuilder, marks
from tests.diagnosis.cases import in_pieces


@pytest.fixture(params=range(5))
def plain(request):
    """With repeated rows, an empty one, and a component that none crosses."""
    rng = np.random.default_rng(request.param)
    rows = rng.choice([0, 0, 0, 0.25, 0.5, 1], (30, 12))[rng.integers(30, size=50)]
    rows[7], rows[:, 3] = 0, 0
    return rows


def test_it_multiplies_and_slices_like_the_plain_matrix(plain):
    shares, rng = in_pieces(sparse.csr_array(plain)), np.random.default_rng(0)
    by_component, by_path, some = rng.random(12), rng.random((50, 2)), np.array([9, 7, 2, 9])
    np.testing.assert_allclose(shares @ by_component, plain @ by_component)
    np.testing.assert_allclose(shares.T @ by_path, plain.T @ by_path)
    assert (shares[some].toarray() == plain[some]).all()
    assert (shares[:, some].toarray() == plain[:, some]).all()
    assert shares[some[:0]].shape == (0, 12)


def test_paths_answer_as_the_plain_matrix_does(plain):
    rng = np.random.default_rng(0)
    paths = Paths(in_pieces(sparse.csr_array(plain)), rng.integers(50, size=80))
    rows, some = plain[paths.of_probe], np.arange(0, 80, 9)
    values = np.where(rng.random(12) < 0.5, -np.inf, rng.normal(size=12))
    assert (paths.shares_of([1, 5]) == rows[:, [1, 5]].max(1)).all()
    assert (paths.lengths(some) == (rows[some] > 0).sum(1)).all()
    assert (paths.probe_counts(some) == (rows[some] > 0).sum(0)).all()
    assert (paths.witnesses(some) == (rows[some] == 1).sum(0)).all()
    assert (paths.crossed_by(some[:2]) == rows[some[:2]].any(0)).all()
    assert (paths.greatest_along(values) == np.where(rows, values, -np.inf).max(1)).all()
    greatest = np.where(rows[some], some[:, None], -np.inf).max(0)
    assert (paths.greatest_across(some, some.astype(float)) == greatest).all()
    components, shares = paths.components(4)
    assert components.tolist() == np.flatnonzero(rows[4]).tolist()
    assert (shares == rows[4, components]).all()


def test_appending_leaves_earlier_shares_as_they_were(plain):
    builder, earlier = SharesBuilder.empty(12), []
    for first in range(0, 50, 5):
        builder.append(sparse.csr_array(plain[first : first + 5]))
        earlier.append(builder.shares)
    for shares in earlier:
        assert (shares[np.arange(shares.shape[0])].toarray() == plain[: shares.shape[0]]).all()
    assert builder.shares.pieces.nnz == in_pieces(sparse.csr_array(plain)).pieces.nnz


def test_a_fat_trees_core_is_held_once_for_two_pods():
    pods, half = range(8), range(4)
    links = [(f"e{p}.{i}", f"a{p}.{j}") for p, i, j in itertools.product(pods, half, half)]
    links += [(f"a{p}.{i}", f"c{i}.{j}") for p, i, j in itertools.product(pods, half, half)]
    nodes = sorted({node for ends in links for node in ends})
    topology = topology_from(
        {
            "version": 1,
            "nodes": [{"id": node} for node in nodes],
            "links": [{"ends": ends} for ends in links],
            "agents": [{"id": f"on-{n}", "node": n} for n in nodes if n.startswith("e")],
            "mesh": [{"kind": "icmp"}, {"kind": "udp", "flows": 8}],
        }
    )
    pieces = topology.paths.shares.pieces
    cores = [topology.component_index[node] for node in nodes if node.startswith("c")]
    assert np.count_nonzero(pieces[:, cores].sum(1) == len(cores)) == 8 * 7 // 2


def test_a_table_holds_a_path_once_and_forgets_the_pieces_of_those_that_it_drops(plain):
    table = PathTable(in_pieces(sparse.csr_array(plain[:1])), marks(12))
    rows = table.add(sparse.csr_array(plain))
    assert len(table) == len(np.unique(plain, axis=0))
    table.keep_only(rows[[20]])
    assert table.shares.pieces.nnz == np.count_nonzero(plain[20])
    rows = table.add_all(sparse.csr_array(part) for part in np.split(plain, 5))
    assert rows[20] == 0
    assert (table.shares[rows].toarray() == plain).all()
