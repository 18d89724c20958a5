"""containerlab's lab files."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from faultd.errors import InputError, did_you_mean
from faultd.formats.documents import read_document
from faultd.inputs.importers.inventories.cables import End
from faultd.inputs.importers.inventories.draft import Draft

_OUTSIDE_THE_LAB = ("host", "mgmt-net", "macvlan")
_WITHOUT_AN_ADDRESS = ("bridge", "ovs-bridge")
_TEMPLATE = re.compile(r"^[^#\n]*?\{\{", re.MULTILINE)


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
    defaults: _Node | None = None
    groups: dict[str, _Node | None] = Field(default_factory=dict)
    nodes: dict[str, _Node | None] = Field(min_length=1)
    links: list[_Link] = Field(default_factory=list)


class _Lab(_Part):
    topology: _Topology


def read_containerlab(text: str, draft: Draft) -> None:
    """Braces alone do not make a template: a node's startup configuration may have them too."""
    try:
        _read_lab(text, draft)
    except InputError as problem:
        if action := _TEMPLATE.search(text):
            raise _template(draft.source, text.count("\n", 0, action.end()) + 1) from problem
        raise


def _template(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: this is a template, which containerlab fills in; "
        "import the lab file that it renders from it"
    )


def _read_lab(text: str, draft: Draft) -> None:
    document = read_document(text, draft.source)
    lab = document.validate(_Lab).topology
    ids = {}
    for name, given in lab.nodes.items():
        if "{{" in name or "${" in name:
            raise _template(draft.source, text.count("\n", 0, text.find(name)) + 1)
        node = _with_inherited(given or _Node(), lab)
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


def _with_inherited(node: _Node, lab: _Topology) -> _Node:
    defaults = lab.defaults or _Node()
    group = node.group or defaults.group
    kind = node.kind or (lab.groups.get(group or "") or _Node()).kind or defaults.kind
    return node.model_copy(update={"kind": kind, "group": group})


def _spell(end: _Endpoint) -> str:
    return f"{end.node}:{end.interface}" if end.interface else end.node
