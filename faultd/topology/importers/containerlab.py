"""containerlab's lab files."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from faultd.errors import did_you_mean
from faultd.formats.documents import Document
from faultd.topology.importers.draft import Draft, End

_OUTSIDE_THE_LAB = ("host", "mgmt-net", "macvlan")
_WITHOUT_AN_ADDRESS = ("bridge", "ovs-bridge")


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Node(_Part):
    kind: str | None = None
    group: str | None = None
    mgmt_ipv4: str | None = Field(None, alias="mgmt-ipv4")
    mgmt_ipv6: str | None = Field(None, alias="mgmt-ipv6")


class _Endpoint(_Part):
    node: str
    interface: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_brief_form(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        node, _, interface = given.partition(":")
        return {"node": node, "interface": interface}


class _Link(_Part):
    type: str = "veth"
    endpoints: list[_Endpoint] | None = Field(None, min_length=2, max_length=2)
    endpoint: _Endpoint | None = None


class _Topology(_Part):
    nodes: dict[str, _Node | None] = Field(min_length=1)
    links: list[_Link] = Field(default_factory=list)


class _Lab(_Part):
    topology: _Topology


def read_containerlab(document: Document, draft: Draft) -> None:
    lab = document.validate(_Lab).topology
    ids = {}
    for name, given in lab.nodes.items():
        node = given or _Node()
        labels = {"kind": node.kind, "group": node.group}
        ids[name] = draft.add_node(
            name,
            labels={key: value for key, value in labels.items() if value},
            probe=False if node.kind in _WITHOUT_AN_ADDRESS else None,
        )
        if node.mgmt_ipv4 or node.mgmt_ipv6:
            draft.note("left out management addresses, since pings to them cross no link", name)
    for position, link in enumerate(lab.links):
        place = ("topology", "links", position)
        if link.endpoints is None:
            if link.endpoint is None:
                raise document.error(place, "needs `endpoints`")
            draft.note("skipped links that leave the lab", _spell(link.endpoint))
            continue
        for side, end in enumerate(link.endpoints):
            if end.node not in ids and end.node not in _OUTSIDE_THE_LAB:
                unknown = f"unknown node {end.node!r}{did_you_mean(end.node, ids)}"
                raise document.error((*place, "endpoints", side), unknown)
        if all(end.node in ids for end in link.endpoints):
            first, second = (End(ids[end.node], end.interface) for end in link.endpoints)
            draft.add_link(first, second)
        else:
            draft.note("skipped links that leave the lab", "--".join(map(_spell, link.endpoints)))


def _spell(end: _Endpoint) -> str:
    return f"{end.node}:{end.interface}" if end.interface else end.node
