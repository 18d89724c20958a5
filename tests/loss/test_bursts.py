import numpy as np

from faultd.core.loss.bursts import Bursts
from faultd.core.loss.inference.model import LossModel
from faultd.topology.build import topology_from
from tests.support.networks import network_document

TOPOLOGY = topology_from(network_document(["a-b", "b-c", "c-d", "b-x", "c-y"], "ax"))


def after(*probes_hit):
    """A burst every ten seconds, each of which takes 20 packets of one probe."""
    bursts, runs = Bursts(LossModel.of(TOPOLOGY)), []
    per_s = TOPOLOGY.paths.probe_counts().astype(float)
    for number, probe in enumerate(probes_hit):
        lost = np.zeros(len(TOPOLOGY.probes))
        lost[TOPOLOGY.probe_index[probe]] = 20
        bursts.add(10.0 * number, TOPOLOGY.paths, lost, 10 * number * per_s, per_s)
        runs.append(bursts.convict())
    return [TOPOLOGY.components[each].id for each in bursts.likeliest], runs


def test_bursts_are_put_on_what_their_paths_share():
    watched, runs = after("at-a>d", "at-x>y", "at-a>y", "at-x>d")
    assert watched[0] == "b--c" and set(watched) <= {"b--c", "b", "c"}
    assert runs[:2] == [None, None] and any(runs)
