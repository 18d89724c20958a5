"""Timelines on networks that reroute."""

from faultd.protocol.devices import DeviceReport
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.support.timeline import Timeline


def settled(document, *, filed=None, policy=None, seconds=8, seed=0, **network_options):
    """Learned and traced. The daemon has the topology `filed`, if the network is not as filed."""
    network = SimulatedNetwork(topology_from(document), seed, 0.0, **network_options)
    site = Timeline(topology_from(filed or document), policy, network=network).learned()
    site.run(seconds)
    assert site.story == []
    return site


def bypassed(site):
    return {each.link: each.health for each in site.snapshot.routing.bypassed}


def groups(site):
    return sorted(sorted((fault.component, *fault.alternatives)) for fault in site.engine.faults)


def links_taken(site, probe_id, number=0):
    """Out and back, by the daemon's account: of its present path, or an earlier one."""
    path = site.engine.taken_paths(site.engine.topology.probe_index[probe_id])[number]
    return tuple(
        tuple(hop.link for stage in way.stages for hop in stage) for way in (path.out, path.back)
    )


def misplaced(site):
    """The probes whose paths, by the daemon's account, are not those that packets take."""
    return [
        probe.id
        for probe in site.topology.probes
        if links_taken(site, probe.id) != tuple(way.links for way in site.network.ways(probe.id))
    ]


def astray(site):
    """Those of them that take a link which the daemon does not even count among their choices."""
    return [
        probe
        for probe in misplaced(site)
        for taken, way in zip(links_taken(site, probe), site.network.ways(probe), strict=True)
        if not set(way.links) <= set(taken)
    ]


def report(site, **fields):
    site.engine.receive_reports(site.now, "log", [DeviceReport(**fields)])
