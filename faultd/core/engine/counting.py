"""The part of a step that pools packet counts, and joins what they show to the other evidence."""

from dataclasses import replace

import numpy as np

from faultd.arrays import Mask
from faultd.core.detection.blocks import packet_counts
from faultd.core.detection.samples import Verdict
from faultd.core.engine.stages import Stages
from faultd.core.evidence.evidence import Evidence, Impairment, Showing
from faultd.core.incidents.casebook import Casebook, OpenFault
from faultd.core.ingest.intake import Batch
from faultd.core.loss.losses import Loss, Losses
from faultd.core.loss.packets import PacketSamples
from faultd.core.loss.stage import Circumstances
from faultd.core.routing.routes import Routed
from faultd.protocol.events import LossRate

_UNMEASURED = LossRate(0.2, 0.05, 0.5)  # of a fault that was stored without a rate


def count_packets(
    stages: Stages,
    now_s: float,
    batch: Batch,
    routed: Routed,
    evidence: Evidence,
    askable: Mask,
    book: Casebook,
) -> tuple[Losses, Evidence]:
    """`askable` probes take requests now. The evidence gains its showing of loss."""
    stages.hunts.take_answers(now_s, batch)
    stages.sizing.take_answers(batch)
    probe, (sent, lost) = batch.samples.probe, packet_counts(batch.samples)
    path, time_s = routed.paths.of_probe[probe], batch.samples.time_s
    samples = PacketSamples(probe, path, time_s, sent, sent - lost, batch.delivered)
    faults = [fault for fault in book.open if fault.impairment == Impairment.LOSS]
    now = Circumstances(
        now_s=now_s,
        moved=routed.moved,
        counts=~routed.cannot_vouch & ~evidence.excused,
        askable=askable & ~evidence.errored,
        idle=stages.hunts.idle(now_s),
        faults={fault.incident.id: _as_loss(fault, stages, now_s) for fault in faults},
    )
    losses = stages.losses.advance(samples.take(routed.usable & (sent > 0)), now)
    stages.hunts.want(losses.asks)
    return losses, _joined(evidence, losses, has_faults=bool(faults))


def _as_loss(fault: OpenFault, stages: Stages, now_s: float) -> Loss:
    incident, index = fault.incident, stages.topology.component_index
    others = [index[name] for name in incident.alternatives if name in index]
    return Loss(
        component=fault.component,
        members=np.array([fault.component, *others]),
        probability=incident.probability,
        rate=incident.loss or _UNMEASURED,
        direction=incident.direction,
        probe_class=incident.probe_class,
        witnesses=fault.witnesses,
        started_s=now_s,
        seen_s=now_s,
    )


def _joined(evidence: Evidence, losses: Losses, *, has_faults: bool) -> Evidence:
    lossy = evidence.symptom == evidence.symptoms.index("loss")
    lossy &= evidence.verdict == Verdict.FAILING
    if not (has_faults or losses.confirmed or lossy.any()):
        return evidence
    witnesses, cleared, nobody = np.zeros((3, len(lossy)), bool)
    for loss in losses.confirmed:
        witnesses[loss.witnesses] = True
    cleared[losses.repaired] = True
    lying = lossy & losses.own & ~witnesses
    shown = witnesses | lossy
    counted = np.where(shown, Verdict.FAILING, Verdict.HEALTHY) * ~(lying | evidence.excused)
    showing = Showing(
        shown=shown,
        counted=counted.astype(np.int8),
        could_tell=nobody,
        provisional=nobody,
        cleared=cleared,
        bad_since_s=evidence.last_s,
        last_bad_s=evidence.last_s,
    )
    showings = {**evidence.showings, Impairment.LOSS: showing}
    return replace(evidence, showings=showings, lying=evidence.lying | lying)
