"""The present state, and the agents."""

import json
import shlex

import numpy as np

from faultd.core.detection.samples import Verdict
from faultd.core.engine.sight import Sight, sight
from faultd.core.engine.snapshot import AgentStatus, Snapshot
from faultd.core.incidents.wording import duration, percent
from faultd.core.links.tally import DeviceTally, Unmatched
from faultd.core.loss.sensitivity import Sensitivity
from faultd.protocol.topics import Topics
from faultd.service.intake.intake import Refusals
from faultd.service.web.answers.incidents import incident_in_brief
from faultd.service.web.answers.probes import probe_ids
from faultd.service.web.answers.routes import bypassed_links
from faultd.service.web.answers.summary import summarise
from faultd.service.web.replies import MAX_LISTED, Json, listed
from faultd.topology.model import Topology
from faultd.transport.logs import without_secrets
from faultd.transport.settings import BrokerSettings

_MAX_QUOTED = 300  # characters; a sender's text can be as long as its message


def status_answer(snapshot: Snapshot, refusals: Refusals | None, handling: dict[str, Json]) -> Json:
    """Small whatever the size of the network, since the page asks for it every second."""
    topology, probes, routing = snapshot.topology, snapshot.probes, snapshot.routing
    seen = sight(snapshot)
    state, summary = summarise(snapshot, seen, refusals.total if refusals else 0)
    verdicts = np.bincount(probes.verdict, minlength=len(Verdict))
    return {
        "time": snapshot.unix_s,
        "state": state,
        "summary": summary,
        "connected": snapshot.connected,
        "leading": snapshot.leading,
        "last_result": snapshot.last_result_unix_s,
        "refused": _refused(refusals) if refusals else None,
        "device_reports": _device_reports(snapshot.devices),
        "faults": [incident_in_brief(fault) | handling[fault.id] for fault in snapshot.faults],
        "suspects": [
            {
                "component": suspect.component,
                "kind": suspect.kind,
                "probability": suspect.probability,
                "rank": suspect.rank,
                "settling_probe": suspect.settling_probe,
            }
            for suspect in snapshot.suspects
        ],
        "asking": probe_ids(topology, snapshot.asking),
        "wanted_probe": snapshot.wanted_probe,
        "planned_work": _planned_work(snapshot),
        "agents_down": [agent.id for agent in snapshot.agents if agent.up is False],
        "bypassed": bypassed_links(snapshot),
        "unlisted": routing.unlisted[:MAX_LISTED],
        "unwatched": routing.unwatched[:MAX_LISTED],
        "rate_limited": [
            {"node": each.router, "pings_per_s": round(each.pings_per_s, 2)}
            for each in snapshot.rationing[:MAX_LISTED]
        ],
        "sight": _sight(snapshot, seen),
        "sensitivity": _sensitivity(snapshot.sensitivity),
        "counts": {
            "components": len(topology.components),
            "agents": len(snapshot.agents),
            "probes": len(topology.probes),
            **{verdict.name.lower(): int(verdicts[verdict]) for verdict in Verdict},
            "unexplained": int(probes.unexplained.sum()),
            "lying": int(probes.lying.sum()),
            "errored": int(probes.errored.sum()),
            "bypassed_links": len(routing.bypassed),
            "unlisted_components": len(routing.unlisted),
            "unwatched_links": len(routing.unwatched),
            "rate_limited_nodes": len(snapshot.rationing),
            "in_planned_work": int(snapshot.planned_work.sum()),
            "differences": len(routing.differences),
        },
    }


def agents_answer(snapshot: Snapshot) -> Json:
    nodes = {agent.id: agent.node for agent in snapshot.topology.agents}
    seen, cannot_trace = sight(snapshot), set(snapshot.routing.cannot_trace)
    erroring, excused = set(seen.agents_erroring), set(seen.agents_in_planned_work)

    def trouble_first(agent: AgentStatus) -> tuple[bool, bool]:
        return agent.up is not False, bool(agent.up) and agent.id not in erroring

    return {
        "agents": [
            {
                "id": agent.id,
                "node": nodes.get(agent.id),
                "up": agent.up,
                "state": "erroring" if agent.id in erroring else agent.state,
                "last_heard": agent.last_heard_unix_s,
                "probes": agent.probes,
                "in_planned_work": agent.id in excused,
                "cannot_trace": agent.id in cannot_trace,
            }
            for agent in sorted(snapshot.agents, key=trouble_first)
        ]
    }


def has_never_heard(snapshot: Snapshot) -> bool:
    """After a restart no result has come either, but incidents and baselines show that some did."""
    has_learned = np.isfinite(snapshot.probes.baseline_ms).any()
    has_heard = snapshot.last_result_unix_s or snapshot.faults or snapshot.past_incidents
    return not (has_heard or has_learned)


def example_answer(topology: Topology, broker: BrokerSettings) -> Json | None:
    """How to send a first result to this very daemon."""
    if not topology.probes:
        return None
    probe, endpoint = topology.probes[0], broker.endpoint
    topic = Topics(broker.prefix).results(probe.agent or "me")
    publish = ["mosquitto_pub", "-h", endpoint.host, "-p", str(endpoint.port)]
    publish += ["--cafile", "CA_FILE"] * endpoint.tls
    publish += ["-u", "USER", "-P", "PASSWORD"] * bool(broker.username)
    publish += ["-t", topic, "-m", json.dumps({"probe": probe.id, "ok": True})]
    agent = next((p.agent for p in topology.probes if p.agent and p.target and not p.passive), None)
    start = ["faultd", "agent", f"--id={agent}", "--topology=FILE", f"--broker={endpoint}"]
    start += [f"--prefix={broker.prefix}"] * (broker.prefix != Topics().prefix)
    return {"result_command": shlex.join(publish), "agent_command": agent and shlex.join(start)}


def _planned_work(snapshot: Snapshot) -> list[Json]:
    """One in a window is active in the topology."""
    planned = (
        snapshot.topology.components[i] for i in listed(np.flatnonzero(snapshot.planned_work))
    )
    return [
        {"component": each.id, "state": "drained" if each.state == "drained" else "maintenance"}
        for each in planned
    ]


def _sight(snapshot: Snapshot, seen: Sight) -> Json:
    components = snapshot.topology.components
    return {
        "watched": seen.watched,
        "seen": seen.seen,
        "whole": seen.is_whole,
        "description": seen.words(),
        "unseen": [components[component].id for component in listed(seen.unseen)],
        "agents_out": [*seen.agents_down, *seen.agents_unheard, *seen.agents_erroring],
    }


def _sensitivity(sensitivity: Sensitivity) -> Json | None:
    if not sensitivity.times:
        return None
    least, *others = sensitivity.times
    first, *rest = [*others[:1], least]
    words = f"Loss of {percent(first.loss_ratio)} is named in about {_roughly(first.typical_s)}"
    words += "".join(f"; {percent(each.loss_ratio)} in {_roughly(each.typical_s)}" for each in rest)
    return {
        "description": f"{words}.",
        "loss_budget": sensitivity.budget_per_s,
        "times": [
            {"ratio": each.loss_ratio, "typical_s": each.typical_s, "slow_s": each.slow_s}
            for each in sensitivity.times
        ],
    }


def _roughly(seconds: float) -> str:
    unit_s = 3600 if seconds > 7200 else 60 if seconds > 90 else 1
    return duration(round(seconds / unit_s) * unit_s)


def _device_reports(tally: DeviceTally) -> Json:
    unmatched = [
        {
            "problem": each.problem,
            "name": each.name,
            "node": each.node,
            "nearest": each.nearest,
            "description": _mismatch(each),
            "source": each.source,
            "count": each.count,
            "time": each.last_unix_s,
        }
        for each in tally.unmatched
    ]
    return {"totals": tally.totals, "unmatched": unmatched}


def _mismatch(report: Unmatched) -> str:
    words = {
        "unknown_component": f"There is no component '{report.name}'",
        "unknown_node": f"There is no node '{report.name}'",
        "unknown_port": f"Node {report.node} has no port or neighbour '{report.name}'",
        "ambiguous": f"Node {report.node} has several links to '{report.name}'",
    }[report.problem]
    has_hint = report.nearest and report.problem != "ambiguous"
    return f"{words}; the nearest name is '{report.nearest}'." if has_hint else f"{words}."


def _refused(refusals: Refusals) -> Json:
    detail = without_secrets(refusals.latest.detail[: 10 * _MAX_QUOTED])
    return {
        "total": refusals.total,
        "time": refusals.unix_s,
        "reason": refusals.latest.reason,
        "detail": detail[:_MAX_QUOTED],
        "topic": refusals.topic[:_MAX_QUOTED],
    }
