"""The graph with its layout. It depends on the topology alone, and so is worked out once."""

from faultd.service.web.layout.choice import lay_out
from faultd.service.web.replies import Json
from faultd.topology.model import Topology


def map_answer(topology: Topology) -> Json:
    if not topology.nodes:
        return {"layout": None, "nodes": [], "links": [], "agents": []}
    layout = lay_out(topology)
    places = layout.places.round(5).tolist()
    return {
        "layout": layout.kind,
        "nodes": [
            {"id": node.id, "x": x, "y": y, "located": None not in (node.lat, node.lon)}
            for node, (x, y) in zip(layout.nodes, places, strict=True)
        ],
        "links": [
            {"id": link.id, "ends": link.ends, "shared_risks": link.shared_risks}
            for link in topology.links
        ],
        "agents": [{"id": a.id, "node": a.node} for a in topology.agents if a.node is not None],
    }
