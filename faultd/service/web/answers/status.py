"""The present state, the agents and the incidents."""

import re

import numpy as np

from faultd.detection.samples import Verdict
from faultd.incidents.incident import Incident
from faultd.incidents.wording import clause
from faultd.monitor.sight import sight
from faultd.monitor.snapshot import Snapshot
from faultd.service.intake.refusals import Refusals
from faultd.service.web.answers.probes import probe_ids
from faultd.service.web.answers.summary import summarise
from faultd.service.web.replies import Json, listed

_MAX_QUOTED = 300  # characters; a sender's text can be as long as its message
_URL = re.compile(r"://(?:[^\s/]*@)?([^\s/?#']*)\S*?(?='?(?:\s|$))")


def status_answer(snapshot: Snapshot, refusals: Refusals | None) -> Json:
    """Small whatever the size of the network, since the page asks for it every second."""
    topology, probes = snapshot.topology, snapshot.probes
    state, summary = summarise(snapshot, sight(snapshot), refusals.total if refusals else 0)
    verdicts = np.bincount(probes.verdict, minlength=len(Verdict))
    return {
        "time": snapshot.unix_s,
        "state": state,
        "summary": summary,
        "connected": snapshot.connected,
        "leading": snapshot.leading,
        "last_result": snapshot.last_result_unix_s,
        "refused": _refused(refusals) if refusals else None,
        "faults": [_incident(fault) for fault in snapshot.faults],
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
        "planned_work": [
            {"component": topology.components[i].id, "state": topology.components[i].state}
            for i in listed(np.flatnonzero(topology.in_planned_work))
        ],
        "agents_down": [agent.id for agent in snapshot.agents if agent.up is False],
        "counts": {
            "components": len(topology.components),
            "agents": len(snapshot.agents),
            "probes": len(topology.probes),
            **{verdict.name.lower(): int(verdicts[verdict]) for verdict in Verdict},
            "unexplained": int(probes.unexplained.sum()),
            "lying": int(probes.lying.sum()),
        },
    }


def agents_answer(snapshot: Snapshot) -> Json:
    nodes = {agent.id: agent.node for agent in snapshot.topology.agents}
    return {
        "agents": [
            {
                "id": agent.id,
                "node": nodes.get(agent.id),
                "up": agent.up,
                "state": agent.state,
                "last_heard": agent.last_heard_unix_s,
                "probes": agent.probes,
            }
            for agent in sorted(snapshot.agents, key=lambda agent: agent.up is not False)
        ]
    }


def incidents_answer(snapshot: Snapshot, page: slice) -> Json:
    incidents = snapshot.faults + snapshot.past_incidents
    return {"total": len(incidents), "incidents": [_incident(one) for one in incidents[page]]}


def incident_answer(incident: Incident) -> Json:
    return _incident(incident) | {"timeline": _timeline(incident)}


def _refused(refusals: Refusals) -> Json:
    # A target's URL can hold a token, so only the log has more than its host.
    detail = _URL.sub(r"://\1/...", refusals.latest.detail[: 10 * _MAX_QUOTED])
    return {
        "total": refusals.total,
        "time": refusals.unix_s,
        "reason": refusals.latest.reason,
        "detail": detail[:_MAX_QUOTED],
        "topic": refusals.topic[:_MAX_QUOTED],
    }


def _incident(incident: Incident) -> Json:
    return {
        "id": incident.id,
        "component": incident.component,
        "kind": incident.kind,
        "alternatives": incident.alternatives,
        "probability": incident.probability,
        "symptom": incident.symptom,
        "description": clause(incident),
        "failing_probes": incident.failing_probes,
        "started": incident.started_unix_s,
        "declared": incident.declared_unix_s,
        "closed": incident.closed_unix_s,
        "reason": incident.close_reason,
    }


def _timeline(incident: Incident) -> list[Json]:
    return [
        {
            "time": event.time,
            "type": event.type,
            "component": event.component,
            "alternatives": event.alternatives,
            "symptom": event.symptom,
            "probability": event.probability,
            "reason": event.reason,
        }
        for event in incident.timeline
    ]
