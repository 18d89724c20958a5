"""The first half of a step: from what has arrived to a judgement."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Mask
from faultd.core.detection.blocks import packet_counts
from faultd.core.detection.samples import Verdict
from faultd.core.engine.stages import Stages
from faultd.core.evidence.accounted import Accounted, account_for
from faultd.core.evidence.evidence import Impairment
from faultd.core.incidents.casebook import Casebook, OpenFault
from faultd.core.ingest.intake import Batch
from faultd.core.judge.findings import Judgement, Scene
from faultd.core.loss.losses import Loss, Losses
from faultd.core.loss.packets import PacketSamples
from faultd.core.loss.stage import LossInputs
from faultd.core.routing.routes import Routed
from faultd.protocol.events import LossRate
from faultd.protocol.results import Result

_UNMEASURED = LossRate(0.2, 0.05, 0.5)  # of a fault that was stored without a rate


@dataclass(frozen=True, eq=False)
class Outlook:
    """What one step made of the network: the value that each stage gave."""

    routed: Routed
    accounted: Accounted
    scene: Scene
    losses: Losses
    judgement: Judgement


def observe(
    stages: Stages,
    before: Outlook | None,
    now_s: float,
    book: Casebook,
    planned: Mask,
    *,
    connected: bool,
    leading: bool,
) -> tuple[Outlook, Sequence[Result]]:
    """Also returns the results that it took."""
    routes, collector, presence = stages.routes, stages.collector, stages.presence
    whole = stages.intake.take()
    above_budget = stages.rations.take_answers(now_s, whole.samples)
    trusted = ~(above_budget & (whole.samples.received < whole.samples.sent))
    batch = whole.with_samples(trusted)

    dead, suspects = routes.dead, routes.dead
    if before is not None:
        dead = before.judgement.dead
        suspects = dead.union(before.scene.silence.since_s, (c.component for c in book.charges))
    traces = stages.tracing.take_ended(now_s)
    routed = routes.advance(now_s, batch.samples, batch.ttls, traces, dead, suspects)
    moved = collector.follow_paths(routes.keys, routed.renamed)
    void = np.append(whole.samples.probe[~trusted], moved[routed.unanswered[moved]])
    stages.scheduler.take_answers(now_s, batch, moved, void)

    if before and before.accounted.is_for(routed.paths, book.known, planned):
        accounted = before.accounted
    else:
        accounted = account_for(routed.paths, book.known, planned, stages.terms.in_scope)
    collector.add_errors(batch.probes, batch.errored)
    if len(samples := batch.samples.take(routed.usable & batch.is_judged)):
        collector.add(samples, accounted)
    collector.add_replies(batch.samples, routed.usable & ~batch.is_judged)
    if came_up := stages.reports.take_came_up(now_s, dead):
        collector.doubt_failures(now_s, routed.paths.shares_of(came_up) > 0)
    in_rotation = presence.asked_in_turn & (stages.detector.verdict != Verdict.FAILING)
    fresh = collector.fresh(now_s, in_rotation)
    reach = presence.reach(now_s, fresh, connected=connected, leading=leading)
    evidence = collector.weigh(now_s, routed, reach, accounted, fresh)
    routes.inquiries.doubt(evidence.changed, now_s)
    routes.inquiries.traceable = stages.tracing.traceable(now_s, reach, routes.has_answered)

    stages.polls.expire(now_s)
    silence = stages.link_pings.silence(evidence, reach.in_sight, routes.inquiries.is_in_use)
    live = reach.in_sight & routes.has_answered & ~evidence.errored
    reported = stages.reports.weigh(now_s, evidence, live)

    askable = stages.scheduler.askable(now_s, reach, routes.has_answered) & leading
    scene = Scene(now_s, evidence, reach, askable, silence, reported, planned, book.charges)
    scene, doubt = stages.judge.doubt(scene)
    # Counting the whole ones alone would make the usual loss seem less than it is.
    counted = routed.usable & ~above_budget[trusted]
    losses = _count_packets(stages, scene, batch, counted, routed, book)
    judgement = stages.judge.judge(scene, doubt, losses)
    return Outlook(routed, accounted, scene, losses, judgement), batch.results


def _count_packets(
    stages: Stages, scene: Scene, batch: Batch, counted: Mask, routed: Routed, book: Casebook
) -> Losses:
    now_s, evidence, reach = scene.now_s, scene.evidence, scene.reach
    stages.hunts.take_answers(now_s, batch)
    stages.sizing.take_answers(batch)
    probe, (sent, lost) = batch.samples.probe, packet_counts(batch.samples)
    path, time_s = routed.paths.of_probe[probe], batch.samples.time_s
    samples = PacketSamples(probe, path, time_s, sent, sent - lost, batch.delivered)
    faults = (fault for fault in book.open if fault.charge.impairment == Impairment.LOSS)
    inputs = LossInputs(
        now_s=now_s,
        moved=routed.moved,
        counts=~evidence.cannot_vouch & ~routed.outdated & ~evidence.excused,
        askable=scene.askable & reach.takes_requests & reach.in_sight & ~evidence.errored,
        idle=stages.hunts.idle(now_s),
        faults={fault.incident.id: _as_loss(fault, now_s) for fault in faults},
        policed=stages.rations.policed,
        erring=stages.polls.erring,
        refused_packets=stages.hunts.refused_packets,
    )
    losses = stages.losses.advance(samples.take(counted & (sent > 0)), inputs)
    stages.hunts.want(losses.asks)
    stages.rations.ease(losses.to_ease, losses.cured)
    if len(losses.policed):
        stages.rations.spare(losses.policed)
    return losses


def _as_loss(fault: OpenFault, now_s: float) -> Loss:
    incident, charge = fault.incident, fault.charge
    return Loss(
        component=charge.component,
        members=np.array([*dict.fromkeys((charge.component, *charge.members))]),
        probability=incident.probability,
        rate=incident.loss or _UNMEASURED,
        direction=incident.direction,
        probe_class=incident.probe_class,
        witnesses=charge.witnesses,
        started_s=min(charge.declared_s, now_s),  # it goes on, and has not come back
        seen_s=now_s,
        both_ways=incident.both_ways,
        calm_s=incident.calm_s,
    )
