"""The components that planned work takes out of service."""

from collections.abc import Collection

from faultd.arrays import Mask
from faultd.topology.model import Topology
from faultd.topology.names import agent_component


def with_windows(topology: Topology, named: Collection[str]) -> Mask:
    """Those that the file marks, and these. A node takes its links and agents along."""
    planned, index = topology.in_planned_work.copy(), topology.component_index
    if named:
        links = (link.id for link in topology.links if any(end in named for end in link.ends))
        agents = (agent_component(agent.id) for agent in topology.agents if agent.node in named)
        planned[[index[name] for name in (*named, *links, *agents) if name in index]] = True
    return planned
