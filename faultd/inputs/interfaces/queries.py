"""What is asked of Prometheus, and its answers as ports' states."""

import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec
from pydantic import BaseModel, ConfigDict

from faultd.protocol.devices import PortState

STALE_AFTER_S = 150.0  # two scrapes at Prometheus's default of a minute, and a slow walk

NodeId = Callable[[str], str | None]

_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([^:]*):\d+")


class _Labels(msgspec.Struct, frozen=True, gc=False):
    """Of a series. A target is one instance of one job, and these may name its router."""

    job: str = ""
    instance: str = ""
    hostname: str = ""
    node: str = ""
    host: str = ""
    target: str = ""
    sys_name: str = msgspec.field(default="", name="sysName")
    nodename: str = ""
    if_name: str = msgspec.field(default="", name="ifName")
    if_descr: str = msgspec.field(default="", name="ifDescr")
    device: str = ""
    interface_name: str = ""  # as gnmic has it

    @property
    def source(self) -> tuple[str, ...]:
        return self.job, self.instance, self.hostname, self.node, self.host, self.target

    @property
    def port(self) -> str:
        return self.if_name or self.if_descr or self.interface_name or self.device


_TARGET = "job, instance, hostname, node, host, target"
_BY_PORT = f"max by ({_TARGET}, ifName, ifDescr, device)"
# A generator's EnumAsStateSet gives a series of 0 or 1 for each state, with a label of its name.
_OPER, _ADMIN = 'ifOperStatus{ifOperStatus=""}', 'ifAdminStatus{ifAdminStatus=""}'
_LINUX_SHUT = "node_network_flags % 2 == 0"  # without IFF_UP, and then Linux tells no carrier


def _per_second(counter: str) -> str:
    """Both allow for a counter's reset. The second serves where scrapes are minutes apart."""
    return f"rate({counter}[2m]) or irate({counter}[5m])"


class Queries(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_min_length=1)

    # Testing, unknown and dormant (3 to 5) say nothing. Linux's operstate is often "unknown".
    up: str = (
        f"{_BY_PORT} ((({_OPER} < 3 or {_OPER} > 5) == bool 1)"
        f" or node_network_carrier or ({_LINUX_SHUT}))"
    )
    shut: str = f"{_BY_PORT} ({_ADMIN} == 2 or ({_LINUX_SHUT}))"
    errors: str = (
        f"{_BY_PORT} ({_per_second('ifInErrors')}"
        f" or {_per_second('node_network_receive_errs_total')}) > 0"
    )
    age: str = (
        f"time() - max by ({_TARGET}) (timestamp(ifOperStatus) or timestamp(node_network_flags))"
    )
    names: str = f"max by ({_TARGET}, sysName, nodename) (sysName or node_uname_info)"


class _Series(msgspec.Struct, gc=False):
    metric: _Labels
    value: tuple[float, str]


class _Data(msgspec.Struct):
    result: list[_Series]


class _Answer(msgspec.Struct):
    data: _Data


class Poll(NamedTuple):
    ports: list[PortState]
    stale_nodes: list[str]


def read_poll(answers: Mapping[str, bytes], node_id: NodeId) -> Poll:
    """`answers` has the API's answer to each of the queries. Raises ValueError for any other text.

    Of the names that a target goes by, the first that is a node's gives that node's id.
    """
    found = {name: _values(name, answer) for name, answer in answers.items()}
    ages_s = {labels.source: age_s for labels, age_s in found["age"]}
    own_names = {labels.source: labels.sys_name or labels.nodename for labels, _ in found["names"]}
    shut = {(labels.source, labels.port) for labels, _ in found["shut"]}
    errors = {(labels.source, labels.port): per_s for labels, per_s in found["errors"]}
    nodes: dict[tuple[str, ...], str] = {}
    ports: dict[tuple[str, str], PortState] = {}
    stale = set()
    for labels, up in found["up"]:
        source, port = key = labels.source, labels.port
        if (node := nodes.get(source)) is None:
            node = nodes[source] = _node_name(labels, own_names.get(source, ""), node_id)
        if (age_s := max(ages_s.get(source, 0.0), 0.0)) > STALE_AFTER_S:
            stale.add(node)
        elif node and port:
            other = ports.get((node, port))  # two exporters may read one router
            if other is None or age_s < other.age_s:
                is_shut = up != 1 and key in shut
                ports[node, port] = PortState(
                    node, port, up == 1, is_shut, errors.get(key, 0.0), age_s
                )
    return Poll(list(ports.values()), sorted(stale - {node for node, _ in ports}))


def _values(query: str, answer: bytes) -> list[tuple[_Labels, float]]:
    try:
        series = msgspec.json.decode(answer, type=_Answer).data.result
        pairs = [(each.metric, float(each.value[1])) for each in series]
    except (ValueError, RecursionError):  # its words could quote what the server sent
        raise ValueError(f"its answer to the `{query}` query is not a list of series") from None
    return [pair for pair in pairs if math.isfinite(pair[1])]


def _node_name(labels: _Labels, own_name: str, node_id: NodeId) -> str:
    # Kubernetes puts the exporter's own host in `node`, so the instance comes first.
    places = labels.instance, labels.target, labels.hostname, own_name, labels.host, labels.node
    names = [_without_port(place.rpartition("://")[2]) for place in places if place]
    return next(filter(None, map(node_id, names)), names[0] if names else "")


def _without_port(place: str) -> str:
    found = _WITH_PORT.fullmatch(place)
    return found[found.lastindex or 0] if found else place
