"""How a healthy network and its agents fall short of the ideal."""

from dataclasses import dataclass, field


@dataclass
class Quirks:
    """Any of them may change at any time."""

    # Routers, by id.
    silent_routers: set[str] = field(default_factory=set)  # say nothing when a TTL runs out
    hidden_routers: set[str] = field(default_factory=set)  # pass traffic on inside MPLS tunnels
    ignored_pings: dict[str, float] = field(default_factory=dict)  # the share of those to itself
    pings_per_s: dict[str, float] = field(default_factory=dict)  # the most that it answers
    # Links whose addresses answer no ping, though they show in traces.
    filtered_links: set[str] = field(default_factory=set)
    # Agents.
    refusing_traces: set[str] = field(default_factory=set)
    refusing_link_pings: set[str] = field(default_factory=set)
    without_ttl: set[str] = field(default_factory=set)
    without_delivered: set[str] = field(default_factory=set)
    # The node beside which the broker stands, if agents reach it through the network itself.
    broker_node: str | None = None
