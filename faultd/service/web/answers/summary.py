"""The state of the network in one sentence."""

from typing import Literal

import numpy as np

from faultd.core.engine.sight import Sight, links_in_doubt
from faultd.core.engine.snapshot import Snapshot
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.wording import clause, sentence, severity

State = Literal["disconnected", "fault", "suspicious", "waiting", "partial", "ok"]

_FAULTS_NAMED = 2


def summarise(snapshot: Snapshot, sight: Sight, refused: int) -> tuple[State, str]:
    if not snapshot.connected:
        return "disconnected", "faultd is not connected to the broker, and cannot see the network."
    if snapshot.faults:
        return "fault", _faults(snapshot.faults)
    probes = snapshot.probes
    if failing := int(np.count_nonzero(probes.unexplained & ~probes.lying)):
        return "suspicious", f"{_are(failing, 'probe')} failing, and the cause is not yet clear."
    if not (probes.verdict.any() or sight.agents_down or sight.errored_probes):
        so_far = f" {refused:,} {'was' if refused == 1 else 'were'} refused." if refused else ""
        return "waiting", f"Waiting for results.{so_far}"
    if not sight.is_whole:
        return "partial", f"No fault is known, but {sight.words()}."
    if doubted := links_in_doubt(snapshot):
        links = f"link {doubted[0]}" if len(doubted) == 1 else f"{len(doubted):,} links"
        return "suspicious", f"Routing avoids {links}, which may be down."
    if snapshot.planned_work.any():
        return "ok", "Nothing is broken, apart from planned work."
    return "ok", "Nothing is broken."


def worst_first(faults: tuple[Incident, ...]) -> list[Incident]:
    return sorted(faults, key=lambda fault: (severity(fault) != "critical", -fault.failing_probes))


def _faults(faults: tuple[Incident, ...]) -> str:
    if len(faults) == 1:
        return sentence(faults[0])
    clauses = [clause(fault) for fault in worst_first(faults)[:_FAULTS_NAMED]]
    if len(faults) > _FAULTS_NAMED:
        clauses.append(f"{len(faults) - _FAULTS_NAMED:,} more")
    return f"{len(faults):,} faults: {', '.join(clauses[:-1])}, and {clauses[-1]}."


def _are(count: int, noun: str) -> str:
    return f"1 {noun} is" if count == 1 else f"{count:,} {noun}s are"
