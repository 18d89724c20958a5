"""Traced flows as a topology."""

from collections.abc import Sequence

from faultd.discovery.branches import Flow
from faultd.topology.importers.merging import merged_document
from faultd.topology.importers.traced import Trace
from faultd.topology.importers.writing import Imported

FORWARD_ONLY = (
    "These are the forward paths only. A reply may come back another way, and a fault there is "
    "blamed on the forward path."
)


def discovered_document(flows: Sequence[Flow]) -> Imported:
    agent_at = {flow.trace.source: flow.agent for flow in flows}
    return merged_document([_as_traced(flow, agent_at.get(flow.trace.hops[-1])) for flow in flows])


def _as_traced(flow: Flow, agent_at_target: str | None) -> Trace:
    port = flow.source_port
    return Trace(
        flow.agent,
        flow.target,
        [[str(hop)] if hop else [] for hop in flow.trace.hops],
        kind="udp" if port else "icmp",
        params={"source_port": port} if port else None,
        id=f"{flow.agent}>{flow.target}/udp-{port}" if port else None,
        target_address=str(flow.trace.hops[-1]),
        source=str(flow.trace.source) if flow.trace.source else None,
        peer=agent_at_target if port else None,
    )
