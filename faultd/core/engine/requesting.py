"""The second half of a step: what to ask the agents for, and when to look again."""

from collections.abc import Iterator

import numpy as np

from faultd.arrays import Mask
from faultd.core.detection.samples import Verdict
from faultd.core.engine.observing import Outlook
from faultd.core.engine.stages import Stages
from faultd.core.incidents.casebook import Casebook
from faultd.core.probing.budget import REFILL_S
from faultd.core.probing.scheduler import Needs, Purpose
from faultd.protocol.request_ids import TRAIN_MARK, RequestIds, size_mark
from faultd.protocol.requests import Request

_BUSY_STEP_S, CALM_STEP_S, _BEATS_AN_INTERVAL = 0.1, 1.0, 10
_YOUNG_S = 6.0  # after its declaration; a page waits about as long


def request(
    stages: Stages, outlook: Outlook, book: Casebook, accepted: Mask | bool, ids: RequestIds
) -> Iterator[tuple[Purpose, str, Request]]:
    """Most urgent first, each with its agent."""
    scene, judgement, now_s = outlook.scene, outlook.judgement, outlook.scene.now_s
    watched = (why.witnesses for _, why in stages.account.left())
    traces = stages.tracing.plan(now_s, judgement.traces, watched, stages.budget.allowance(now_s))
    stages.budget.spend(len(traces))
    yield from (("trace", agent, trace) for agent, trace in traces)

    tests = (*judgement.tests, *_pings_of_left_links(stages, outlook))
    needs = Needs(
        evidence=scene.evidence,
        reach=scene.reach,
        failing=stages.detector.verdict == Verdict.FAILING,
        has_answered=stages.routes.has_answered,
        asked=stages.judge.asked,
        to_verify=[*book.to_verify, *(probe for probe in tests if scene.askable[probe])],
        has_young_fault=any(now_s - fault.declared_s < _YOUNG_S for fault in book.charges),
        accepted=accepted,
    )
    orders = stages.sizing.plan(now_s, book.open, scene.askable)
    orders += stages.hunts.plan(now_s, patrol=False)
    orders += stages.scheduler.plan(now_s, needs)
    orders += stages.hunts.plan(now_s, patrol=True)
    # An agent that ignores pings to links, or long requests, is not silent.
    usual = np.array([order.probe for order in orders if not order.is_train], np.intp)
    stages.presence.asked(now_s, usual[~scene.evidence.is_link_ping[usual]])
    probes, stem = stages.topology.probes, ids.stem(now_s)
    for number, (purpose, index, packets, is_train, size_bytes) in enumerate(orders):
        probe, mark = probes[index], TRAIN_MARK * is_train
        params = dict(probe.params)
        if size_bytes:
            params["size_bytes"], mark = size_bytes, size_mark(size_bytes)
        name = f"{stem}-{number:x}{mark}"
        asked = Request(name, probe.id, packets, probe.kind, probe.target, params or None)
        yield purpose, probe.agent or "", asked


def _pings_of_left_links(stages: Stages, outlook: Outlook) -> Iterator[int]:
    """Those that are yet to say whether a link that routing has left is dead."""
    routes, last_s = stages.routes, outlook.scene.evidence.last_s
    link = routes.graph.link_component
    left_s = {link(arc): why.since_s for arc, why in routes.bypasses.avoided.items()}
    left_s |= {link(arc): since_s for arc, since_s in routes.bypasses.in_question.items()}
    for component, since_s in left_s.items():
        pings = routes.assignment.pings_of.get(component, ())
        yield from (ping for ping in pings if last_s[ping] < since_s)


def wait_s(stages: Stages, outlook: Outlook, book: Casebook, *, has_news: bool) -> float:
    now_s = outlook.scene.now_s
    is_busy = has_news or book.is_waiting or outlook.judgement.dead != stages.routes.dead
    is_busy |= stages.reports.is_testing(now_s) or stages.hunts.is_waiting
    if is_busy:
        return _BUSY_STEP_S
    has_backlog = stages.tracing.has_backlog or stages.sizing.is_waiting
    # A step has a fixed cost, so routine work shares one.
    beat_s = min(CALM_STEP_S, stages.terms.interval_s / _BEATS_AN_INTERVAL)
    losses_s = outlook.losses.next_s - now_s
    waits_s = (
        stages.scheduler.wait_s,
        max(stages.scheduler.next_sweep_s - now_s, beat_s),
        losses_s if outlook.losses.is_urgent else max(losses_s, beat_s),
        REFILL_S if has_backlog else np.inf,
    )
    return max(min(waits_s), _BUSY_STEP_S)
