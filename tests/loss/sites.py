"""A small routed network with pings of two sizes and UDP flows, at the default settings."""

from faultd.core.engine.policy import Policy
from faultd.simulation.harms import Harm
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.support.networks import addressed, ring
from tests.support.timeline import Timeline

LINK = "r0--r4"
ONE_WAY = Harm("grey", 0.02, leaving="r0")
LARGE_ONLY = Harm("large", 1, over_bytes=1372)


def document(addresses=True, flows=1):
    routers = ring(8, [(0, 4), (2, 6), (1, 5)], flows=flows)
    routers["mesh"].append({"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}})
    return addressed(routers) if addresses else routers


def site_of(written=None, **policy):
    topology = topology_from(written or document())
    network = SimulatedNetwork(topology, background_loss=0.0001)
    site = Timeline(topology, Policy(**policy), network=network, answer_s=0.2).learned()
    site.run(12)
    return site


def alter_results(site, alter):
    """`alter` takes the agent and the result of each request."""
    run_probe = site.network.run_probe

    def altered(agent, request):
        took_s, result = run_probe(agent, request)
        alter(agent, result)
        return took_s, result

    site.network.run_probe = altered
