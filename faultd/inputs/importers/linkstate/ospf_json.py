"""FRR's `show ip ospf database router json` and `network json`."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from faultd.errors import InputError
from faultd.formats.documents import Document
from faultd.formats.pasted import json_values
from faultd.inputs.importers.linkstate.database import Advert, Process
from faultd.inputs.importers.linkstate.ospf import BORDER_BIT, MAX_METRIC, Lsa, area_of, link_type
from faultd.inputs.importers.notes import some

OSPF_JSON = re.compile(r'"(?:router|network)LinkStates"\s*:')
_NEIGHBOUR = re.compile(r'"neighborRouterId":\s*"([\d.]+)"')
_ROUTER_WITH_LINKS = re.compile(r'"linkStateId":\s*"([\d.]+)"')


def _named(*keys: str) -> Any:
    return Field(validation_alias=AliasChoices(*keys))


def _known_type(words: str) -> str:
    link_type(words)
    return words


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Link(_Part):
    link_type: Annotated[str, AfterValidator(_known_type)]
    id: IPv4Address = _named("neighborRouterId", "designatedRouterAddress", "networkAddress")
    data: IPv4Address = _named("routerInterfaceAddress", "networkMask")
    cost: int = Field(ge=0, le=MAX_METRIC, alias="tos0Metric")


class _Lsa(_Part):
    link_state_id: IPv4Address
    lsa_age: int = 0
    lsa_seq_number: str = Field("0", pattern="^(0x)?[0-9a-fA-F]{1,8}$")
    flags: int = 0
    num_of_links: int | None = None
    router_links: dict[str, _Link] = Field(default_factory=dict)
    network_mask: int | None = Field(None, ge=0, le=32)
    attached_routers: dict[IPv4Address, Any] = Field(
        default_factory=dict, validation_alias=AliasChoices("attachedRouters", "attchedRouters")
    )


_Area = Annotated[str, BeforeValidator(lambda key: area_of(key.partition(" ")[0]))]


class _States(_Part):
    areas: dict[_Area, list[_Lsa]] = Field(default_factory=dict)


class _Output(_Part):
    router_id: IPv4Address | None = None
    ospf_instance: int | None = None
    router_link_states: _States = Field(default_factory=_States)
    network_link_states: _States = Field(default_factory=_States)


def read_ospf_json(text: str, source: str) -> list[Advert]:
    try:
        values = list(json_values(text, source))
    except InputError as problem:
        raise InputError(f"{problem}{_missing_routers(text)}") from problem
    return [
        lsa.advert()
        for value in values
        for vrf, inner in _by_vrf(value).items()
        for lsa in _lsas(Document(inner, source).validate(_Output), source, vrf)
    ]


def _by_vrf(value: Any) -> dict[str, Any]:
    """With `vrf`, the output is wrapped in the VRF's name."""
    inner = value.items() if isinstance(value, dict) else ()
    return {k: each for k, each in inner if isinstance(each, dict) and "routerId" in each} or {
        "": value
    }


def _lsas(output: _Output, source: str, vrf: str) -> Iterator[Lsa]:
    process = Process(str(output.router_id or ""), str(output.ospf_instance or ""), vrf)
    for states in (output.router_link_states, output.network_link_states):
        for area, lsas in states.areas.items():
            for lsa in lsas:
                links = lsa.router_links.values()
                yield Lsa(
                    source,
                    process,
                    area,
                    str(lsa.link_state_id),
                    is_router=states is output.router_link_states,
                    age_s=lsa.lsa_age,
                    sequence=int(lsa.lsa_seq_number, 16),
                    is_border=bool(lsa.flags & BORDER_BIT),
                    link_count=len(links) if lsa.num_of_links is None else lsa.num_of_links,
                    links=[(link_type(k.link_type), str(k.id), str(k.data), k.cost) for k in links],
                    prefix_length=lsa.network_mask,
                    attached=list(map(str, lsa.attached_routers)),
                )


def _missing_routers(text: str) -> str:
    """What can be told of JSON that does not parse."""
    present = set(_ROUTER_WITH_LINKS.findall(text))
    missing = dict.fromkeys(name for name in _NEIGHBOUR.findall(text) if name not in present)
    return f"; it lacks at least the routers {some(missing, 50)}" if missing else ""
