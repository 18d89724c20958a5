"""The state of the network in one sentence."""

from typing import Literal

import numpy as np

from faultd.incidents.incident import Incident
from faultd.monitor.snapshot import Snapshot

State = Literal["disconnected", "fault", "suspicious", "waiting", "partial", "ok"]

_FAULTS_NAMED = 2
_SYMPTOMS = {
    "down": "is down",
    "loss": "is losing packets",
    "latency": "is slow",
    "jitter": "has unsteady delay",
    "limit": "is over its delay limit",
    "reported": "is failing",
}


def summarise(snapshot: Snapshot, refused: int) -> tuple[State, str]:
    if not snapshot.connected:
        return "disconnected", "faultd is not connected to the broker, and cannot see the network."
    if snapshot.faults:
        return "fault", _faults(snapshot.faults)
    probes = snapshot.probes
    if failing := int(np.count_nonzero(probes.unexplained & ~probes.lying)):
        return "suspicious", f"{_are(failing, 'probe')} failing, and the cause is not yet clear."
    if down := sum(agent.up is False for agent in snapshot.agents):
        return "partial", f"No fault is known, but {_are(down, 'agent')} not answering."
    if not probes.verdict.any():
        so_far = f" {refused:,} {'was' if refused == 1 else 'were'} refused." if refused else ""
        return "waiting", f"Waiting for results.{so_far}"
    if snapshot.topology.in_planned_work.any():
        return "ok", "Nothing is broken, apart from planned work."
    return "ok", "Nothing is broken."


def describe(fault: Incident) -> str:
    """Such as `link ams--fra is down`."""
    kind = "" if fault.kind == "component" else fault.kind.replace("_", " ") + " "
    name = fault.component.removeprefix("agent:") if fault.kind == "agent" else fault.component
    others = ""
    if len(fault.alternatives) == 1:
        others = f" (or {fault.alternatives[0]})"
    elif fault.alternatives:
        others = f" (or one of {len(fault.alternatives):,} others)"
    symptom = _SYMPTOMS.get(fault.symptom, f"has abnormal {fault.symptom}")
    return f"{kind}{name}{others} {symptom}"


def _faults(faults: tuple[Incident, ...]) -> str:
    if len(faults) == 1:
        clause = describe(faults[0])
        # An id keeps its letter case, even at the start of a sentence.
        first = clause[:1] if faults[0].kind == "component" else clause[:1].upper()
        return f"{first}{clause[1:]}."
    worst = sorted(faults, key=lambda fault: -fault.failing_probes)
    clauses = [describe(fault) for fault in worst[:_FAULTS_NAMED]]
    if len(faults) > _FAULTS_NAMED:
        clauses.append(f"{len(faults) - _FAULTS_NAMED:,} more")
    return f"{len(faults):,} faults: {', '.join(clauses[:-1])}, and {clauses[-1]}."


def _are(count: int, noun: str) -> str:
    return f"1 {noun} is" if count == 1 else f"{count:,} {noun}s are"
