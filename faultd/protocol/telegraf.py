"""Telegraf's metrics as results, matched to probes by host and target."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol
from urllib.parse import urlsplit

from faultd.protocol.results import Rejection, Result, describe, read_result
from faultd.protocol.targets import USUAL_PORTS, read_target
from faultd.protocol.telegraf_formats import Metric, read_metrics
from faultd.protocol.telegraf_inputs import INPUTS, PING_DID_NOT_RUN, PING_LOST_ITS_ROUTE, Keys

_LAST_UNIX_S = 1e11  # the year 5138: a greater timestamp is in a finer unit
_APART_S = 1e-6
_MOST_AT_ONE_TIME = 1000  # of one probe's metrics


class _Probe(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def agent(self) -> str | None: ...
    @property
    def kind(self) -> str | None: ...
    @property
    def target(self) -> str | None: ...
    @property
    def params(self) -> Mapping[str, Any]: ...


def _destination(kind: str, target: str, port: object) -> str:
    """The one spelling of a target, as the topology and Telegraf may each have their own."""
    with contextlib.suppress(ValueError):
        host, own_port = read_target(target)
        if kind in ("http", "https"):
            url = urlsplit(target if "://" in target else f"{kind}://{target}")
            port = own_port or USUAL_PORTS[kind]
            return f"{url.scheme}://{host}:{port}{url.path or '/'}?{url.query}"
        if kind in ("tcp", "udp"):
            return f"{host}:{own_port or port}"
        return str(host)
    return target


def _asks_the_same(probe: _Probe, metric: Metric) -> bool:
    """A DNS probe that leaves out its name or type takes any."""
    return all(
        str(probe.params[param]).rstrip(".").lower() == metric.tags[tag].rstrip(".").lower()
        for param, tag in (("name", "domain"), ("type", "record_type"))
        if param in probe.params and tag in metric.tags
    )


def _unix_time(timestamp: float | str | None) -> float | str | None:
    if not isinstance(timestamp, float):
        return timestamp
    in_each_unit = (timestamp / per_s for per_s in (1, 1e3, 1e6, 1e9))
    return next((time_s for time_s in in_each_unit if time_s < _LAST_UNIX_S), timestamp)


class TelegrafReader:
    def __init__(
        self, probes: Sequence[_Probe], mesh_of: Callable[[str], Sequence[_Probe]] | None = None
    ) -> None:
        """`mesh_of` has an agent's whole part of a large mesh, and is asked once that reports."""
        self._agents = {probe.agent.casefold(): probe.agent for probe in probes if probe.agent}
        self._probes: dict[tuple[str | None, str, str], dict[str, _Probe]] = defaultdict(dict)
        self._mesh_of, self._heard = mesh_of, set[str]()
        self._add(probes)
        self._have_pinged: set[tuple[str, str | None]] = set()  # each probe's id and target
        self._latest: dict[str, tuple[float, list[int]]] = {}  # a time, and its metrics' tags

    def _add(self, probes: Sequence[_Probe]) -> None:
        spelt = cache(_destination)  # most targets are shared by many agents
        for probe in probes:
            if probe.target:
                kind = "http" if probe.kind == "https" else probe.kind or "icmp"
                destination = spelt(probe.kind or kind, probe.target, str(probe.params.get("port")))
                self._probes[probe.agent, kind, destination][probe.id] = probe

    def _hear(self, agent: str) -> None:
        if self._mesh_of and agent not in self._heard and agent.casefold() in self._agents:
            self._heard.add(agent)
            self._add(self._mesh_of(agent))

    def take_over(self, earlier: "TelegrafReader") -> None:
        """Keep, over a reload, which pings have worked."""
        for agent in list(earlier._heard):
            self._hear(agent)
        probes = (probe for alike in self._probes.values() for probe in alike.values())
        self._have_pinged = earlier._have_pinged & {(probe.id, probe.target) for probe in probes}

    def read(self, topic: str, payload: bytes) -> tuple[dict[str, list[Result]], list[Rejection]]:
        """Results by agent. Metrics of other inputs, such as `cpu`, are passed over."""
        results: dict[str, list[Result]] = {}
        rejections = []
        on_topic = [agent for level in topic.split("/") if (agent := self._agent_called(level))]
        for metric in read_metrics(payload):
            if isinstance(metric, Rejection):
                rejections.append(metric)
            elif metric.name in INPUTS:
                host = metric.tags.get("host") or (on_topic[-1] if on_topic else "telegraf")
                agent = self._agent_called(host) or host
                # A broker's ACL can tie a client to a topic, but not to a tag.
                if on_topic and agent not in on_topic:
                    detail = f"host {host!r} on the topic of {on_topic[-1]!r}"
                    rejections.append(Rejection("wrong_agent", detail))
                elif isinstance(found := self._results(agent, metric), Rejection):
                    rejections.append(found)
                else:
                    results.setdefault(agent, []).extend(found)
        return results, rejections

    def _agent_called(self, host: str) -> str | None:
        """A host's name may come with its domain, and from Windows in capitals."""
        name = host.casefold()
        return self._agents.get(name) or self._agents.get(name.partition(".")[0])

    def _results(self, agent: str, metric: Metric) -> list[Result] | Rejection:
        self._hear(agent)
        kind, target_tag, meaning = INPUTS[metric.name]
        if metric.name == "net_response":
            kind = metric.tags.get("protocol", kind)
        target = metric.tags.get(target_tag, "")
        destination = _destination(kind, target, metric.tags.get("port"))
        probes = [
            probe
            for owner in (agent, None)
            for probe in self._probes.get((owner, kind, destination), {}).values()
            if _asks_the_same(probe, metric)
        ]
        if not probes:
            return Rejection("unknown_probe", f"no {kind} probe from {agent!r} to {target!r}")
        try:
            return [self._result(probe, metric, meaning(metric, probe.params)) for probe in probes]
        except (ValueError, OverflowError) as problem:
            return Rejection("invalid", f"{metric.name}: {describe(problem)}")

    def _result(self, probe: _Probe, metric: Metric, keys: Keys) -> Result:
        if keys is PING_DID_NOT_RUN and (probe.id, probe.target) in self._have_pinged:
            keys = PING_LOST_ITS_ROUTE
        result = read_result({"probe": probe.id, "time": _unix_time(metric.timestamp)} | keys)
        if result.sent:
            self._have_pinged.add((probe.id, probe.target))
        if result.time is not None:
            result.time += _APART_S * self._place_at_its_time(probe, result.time, metric)
        return result

    def _place_at_its_time(self, probe: _Probe, time: float, metric: Metric) -> int:
        """Queries for several domains share a time, and would be taken for one, delivered again."""
        latest, seen = self._latest.get(probe.id, (None, []))
        if time != latest:
            self._latest[probe.id] = (time, seen := [])
        tags = hash(frozenset(metric.tags.items()))
        if tags not in seen and len(seen) < _MOST_AT_ONE_TIME:
            seen.append(tags)
        return seen.index(tags) if tags in seen else len(seen)
