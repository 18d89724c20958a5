import numpy as np

from faultd.core.loss.bursts import Bursts
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.onsets import Onsets
from faultd.core.loss.packets import PacketSamples
from faultd.topology.build import topology_from
from tests.support.networks import network_document

TOPOLOGY = topology_from(network_document(["a-b", "b-c", "c-d", "b-x", "c-y"], "ax"))


def after(*probes_hit):
    """A burst every ten seconds, each of which takes 20 of one probe's 200 packets."""
    model, paths, runs = LossModel.of(TOPOLOGY), TOPOLOGY.paths, []
    bursts = Bursts(model, onsets := Onsets(model, 0.0))
    probes = np.arange(len(TOPOLOGY.probes))
    for number, probe in enumerate(probes_hit, 1):
        is_hit, ones = probes == TOPOLOGY.probe_index[probe], np.ones(len(probes))
        counts = 200 * ones, 200 - 20 * is_hit, np.nan * ones
        samples = PacketSamples(probes, paths.of_probe, 10.0 * number * ones, *counts)
        onsets.add(samples, ones / 1000)
        onsets.update(10.0 * number, paths.shares)
        bursts.add(paths, samples, ones / 1000)
        runs.append(bursts.run)
    return [TOPOLOGY.components[each].id for each in bursts.likeliest], runs


def test_bursts_are_put_on_what_their_paths_share():
    watched, runs = after(*["at-a>d", "at-x>y", "at-a>y", "at-x>d"] * 2)
    assert watched[0] == "b--c" and set(watched) <= {"b--c", "b", "c"}
    assert runs[:2] == [None, None] and any(runs)


def test_one_burst_elsewhere_does_not_move_the_blame():
    watched, _ = after(*["at-a>d", "at-x>y", "at-a>y", "at-x>d"] * 2, "at-a>x")
    assert watched[0] == "b--c"


def test_bursts_in_pings_to_one_router_may_be_its_own():
    assert not any(after(*["at-a>c", "at-x>c"] * 8)[1])
