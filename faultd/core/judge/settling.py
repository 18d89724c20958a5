"""What a finding still waits for, and the traces and probes that would settle it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Impairment
from faultd.core.evidence.runs import SAME_ROUND_S
from faultd.core.judge.findings import LIKELY, WITNESSES, Doubt, Finding, Scene
from faultd.core.judge.statements import TOGETHER_S, Statement
from faultd.core.routing.routes import Routes
from faultd.topology.paths import SURE_SHARE

_OTHER_LINKS_S = 1.0  # for the reports of a dead router's other neighbours
_MOST_QUOTES = 12


class Settling:
    """The working notes of one judgement."""

    def __init__(
        self, routes: Routes, pinged: Indices, in_scope: Mask, scene: Scene, doubt: Doubt
    ) -> None:
        self._routes, self._graph, self._inquiries = routes, routes.graph, routes.inquiries
        self._pinged, self._in_scope, self._scene, self._doubt = pinged, in_scope, scene, doubt
        self.traces, self.tests = list(doubt.inquiry.legs), list(scene.reported.to_test)

    def traced(self, finding: Finding) -> Finding:
        """It is settled only on paths that have been traced since it began."""
        if finding.is_reported or finding.probability < LIKELY:
            return finding
        members, witnesses = finding.members.tolist(), finding.own_witnesses
        since_s = finding.loss.found_s if finding.loss else finding.started_s
        # A link's own ping must cross it, but one agent's may have met another fault on the way.
        own = witnesses[np.isin(self._routes.assignment.own_link[witnesses], members)]
        is_alone = all(fault.component in members for fault in self._scene.faults)
        is_placed = len(np.unique(self._scene.reach.agent[own])) > (0 if is_alone else 1)
        if not (is_alone or is_placed):
            if self._may_be_on_unseen_ways(finding):
                return finding.in_doubt()
            if self._may_be_on_other_members(finding):
                finding = finding.in_doubt()  # its witnesses' traces may yet tell
        probes = [] if finding.is_outage and is_placed else self._key_witnesses(finding)
        components = () if finding.is_outage else members
        inquiry = self._inquiries.inquire(
            dict.fromkeys(components, since_s), dict.fromkeys(probes, since_s)
        )
        self.traces += inquiry.legs
        pings = [] if finding.loss or is_placed else self._unheard_pings(members, since_s)
        awaited = []
        if finding.impairment == Impairment.OUTAGE and len(witnesses):
            awaited = self._dissenting(finding, across := self._across(finding))
            awaited += self._pings_of_ends(finding, across) if finding.is_outage else []
        self.tests += pings + awaited
        is_open = bool(inquiry.legs or awaited) or self._has_hidden_rival(finding, len(own) > 0)
        is_open |= bool(pings) and not finding.is_outage  # it may be a detour round a dead link
        return replace(finding, settled=finding.settled and not is_open)

    def _across(self, finding: Finding) -> Mask:
        """The probes that could not get past it."""
        across = self._scene.evidence.paths.shares_of(finding.component) >= SURE_SHARE
        return across & (finding.probe_class is None or self._in_scope[finding.probe_class])

    def _key_witnesses(self, finding: Finding) -> list[int]:
        """The first to fail, and the first that its nearest rival would not account for."""
        paths, witnesses = self._scene.evidence.paths, finding.own_witnesses
        if len(witnesses) <= WITNESSES:
            return list(witnesses.tolist())
        counts = paths.probe_counts(witnesses)
        rival = int(np.where(counts < len(witnesses), counts, 0).argmax())
        telling = witnesses[paths.shares_of(rival)[witnesses] == 0][: WITNESSES - 1]
        return [*dict.fromkeys([*telling.tolist(), *witnesses[:WITNESSES].tolist()])][:WITNESSES]

    def _pings_of_ends(self, finding: Finding, across: Mask) -> list[int]:
        """Traffic goes round a dead router, so only a ping shows that it is more than one link."""
        evidence, awaited = self._scene.evidence, list[int]()
        for router in self._graph.causes_of(finding.component):
            pings = self._pings_to(router, finding.started_s, self._scene.askable & ~across)
            if (evidence.silent_since_s[pings] == np.inf).all():
                awaited += pings[: WITNESSES - 1].tolist()
        return awaited

    def _pings_to(self, router: int, since_s: float, among: Mask | bool = True) -> Indices:
        """None, once it has answered one of them since then."""
        pings = (self._pinged == router) & ~self._scene.evidence.is_link_ping & among
        return np.flatnonzero(pings & ~self._answered(since_s)[pings].any())

    def _answered(self, since_s: float) -> Mask:
        """By any path."""
        evidence = self._scene.evidence
        return ~evidence.unanswered & (evidence.last_s > since_s)

    def _dissenting(self, finding: Finding, across: Mask) -> list[int]:
        """Probes that got through it after it began, and whose replies later failures withdrew.
        A router that still answers may only have lost several links, so all its pings are heard."""
        evidence = self._scene.evidence
        showing = evidence.showings[Impairment.OUTAGE]
        wanted = across & self._answered(finding.started_s + SAME_ROUND_S)
        if (wanted & (pings := self._pinged == finding.component)).any():
            wanted |= pings & ~evidence.is_link_ping
        elif self._has_passes(across):  # the solve has weighed that
            return []
        probes = np.flatnonzero(wanted & showing.could_tell & self._scene.askable)
        return list(probes[np.argsort(-evidence.last_s[probes])[:WITNESSES]].tolist())

    def _may_be_on_other_members(self, finding: Finding) -> bool:
        """No trace has put a witness on it, so ECMP may be taking them all into another fault."""
        paths, witnesses = self._scene.evidence.paths, finding.own_witnesses
        if finding.loss or not self._inquiries.traceable[:, witnesses].any():
            return False
        routers = self._graph.causes_of(finding.component)[:2] or (finding.component,)
        shares = np.min([paths.shares_of(router)[witnesses] for router in routers], axis=0)
        return bool((shares < SURE_SHARE).all())

    def _may_be_on_unseen_ways(self, finding: Finding) -> bool:
        """Nothing shows the way back from a router, or a detour on which no reply has come. So its
        witnesses may be going into another fault. They probably are, if other replies that way are
        lost too, or other probes get through."""
        assignment, evidence = self._routes.assignment, self._scene.evidence
        witnesses, agent = finding.own_witnesses, self._scene.reach.agent
        is_guessed = assignment.answered_s[witnesses] < self._routes.moved_s[witnesses]
        if not len(witnesses) or not (is_guessed | (self._pinged[witnesses] >= 0)).all():
            return False
        if not evidence.is_link_ping[witnesses].all():
            if finding.loss:
                is_beside_loss = any(f.impairment == Impairment.LOSS for f in self._scene.faults)
                return is_beside_loss and finding.loss.spares_many
            if finding.impairment != Impairment.OUTAGE:
                return False
            is_silent = finding.component in self._scene.silence.since_s
            is_crossed = not is_silent and self._is_traced_through(finding)
            return is_crossed or self._awaits_another_agent(finding)
        is_answered = self._answered(finding.started_s)
        if len(set(map(assignment.ends, witnesses.tolist()))) == 1:
            alike = assignment.replied_to_alike(witnesses[0])
            self.tests += [alike] if evidence.last_s[alike] <= finding.started_s else []
            if not is_answered[alike]:
                return True
        pings = assignment.pings_of.get(finding.component, [])
        is_through = evidence.got_through_s > finding.started_s
        return bool((is_through[pings] & ~np.isin(agent[pings], agent[witnesses])).any())

    def _awaits_another_agent(self, finding: Finding) -> bool:
        """The ways back to one agent join, so its pings are one witness. It takes a second, where
        another agent's probe could be one."""
        evidence, agent = self._scene.evidence, self._scene.reach.agent
        if len(own := np.unique(agent[finding.own_witnesses])) > 1:
            return False
        others = self._across(finding) & self._scene.askable & (agent != own[0])
        others &= ~evidence.unanswered & ~(evidence.is_link_ping & evidence.cannot_vouch)
        unheard = np.flatnonzero(others & (evidence.last_s <= finding.started_s))
        self.tests += unheard[:WITNESSES].tolist()
        return bool(others.any())

    def _is_traced_through(self, finding: Finding) -> bool:
        """By a probe that passes. One of another class counts unless a witness's twin passes too,
        since the two would share their way back."""
        assignment, evidence = self._routes.assignment, self._scene.evidence
        passing = evidence.showings[Impairment.OUTAGE].counted == Verdict.HEALTHY
        ends = set(map(assignment.ends, finding.own_witnesses.tolist()))
        pings = np.flatnonzero(passing & (self._pinged >= 0)).tolist()
        if not ends.isdisjoint(map(assignment.ends, pings)):
            passing &= self._across(finding)
        passing &= evidence.paths.shares_of(finding.component) >= SURE_SHARE
        arcs = set(self._graph.arcs_of(finding.component))
        return any(
            not arcs.isdisjoint(dict(traced.get(probe, ())))
            for probe in np.flatnonzero(passing).tolist()
            for traced in assignment.traced
        )

    def _has_passes(self, among: Mask) -> bool:
        counted = self._scene.evidence.showings[Impairment.OUTAGE].counted
        return bool((counted[among] == Verdict.HEALTHY).any())

    def test_holdouts(self, findings: Sequence[Finding]) -> None:
        """A fault that nothing supports stays open for its last failing witnesses, or else until
        a probe across it has cleared it."""
        evidence = self._scene.evidence
        for fault in self._scene.faults:
            if fault.unsupported_since_s and (showing := evidence.showings.get(fault.impairment)):
                failing = fault.witnesses[showing.shown[fault.witnesses]]
                for finding in findings:
                    failing = np.setdiff1d(failing, finding.witnesses)
                if not len(failing):
                    wanted = showing.could_tell | (showing.counted == Verdict.HEALTHY)
                    wanted &= ~showing.cleared & ~evidence.unanswered
                    wanted |= fault.was_reported & (evidence.last_s < fault.unsupported_since_s)
                    across = evidence.paths.shares_of(fault.component) >= SURE_SHARE
                    failing = np.flatnonzero(across & wanted & self._scene.askable)
                self.tests += failing[:WITNESSES].tolist()

    def trace_beside(self, unexplained: Indices) -> None:
        """A probe that is silent while its neighbours pass may be the only one with no detour."""
        evidence = self._scene.evidence
        silent = unexplained[evidence.silent_since_s[unexplained] < np.inf]
        for probe in silent[np.argsort(-evidence.silent_since_s[silent])[:WITNESSES]].tolist():
            components, shares = evidence.paths.components(probe)
            links = components[(shares >= SURE_SHARE) & (components >= self._graph.node_count)]
            in_doubt = dict.fromkeys(links.tolist(), evidence.silent_since_s[probe])
            self.traces += self._inquiries.inquire(in_doubt, {}).legs

    def _unheard_pings(self, members: list[int], since_s: float) -> list[int]:
        evidence, pings_of = self._scene.evidence, self._routes.assignment.pings_of
        return [
            ping
            for member in members[:WITNESSES]
            for ping in pings_of.get(member, ())
            if self._scene.askable[ping]
            if evidence.last_s[ping] < since_s or evidence.undecided[ping]
        ]

    def _has_hidden_rival(self, finding: Finding, is_direct: bool) -> bool:
        """Whether it, or something else on its paths, may yet prove dead and gone round."""
        evidence, doubted = self._scene.evidence, self._doubt.inquiry.components
        # A link's own pings may have been filtered, unless other traffic fails there too.
        is_borne_out = is_direct and not evidence.is_link_ping[finding.witnesses].all()
        if not (finding.is_outage and is_borne_out) and doubted & {*finding.members.tolist()}:
            return True
        rivals = [each for each in doubted if each < self._graph.node_count]
        if not finding.is_outage:
            rivals += self._scene.silence.since_s.keys() - self._routes.dead
        return bool(rivals) and bool(evidence.paths.shares_of(rivals)[finding.witnesses].any())

    def as_stated(self, finding: Finding, said: list[Statement]) -> Finding:
        reported = [each.reported for each in said if each.reported is not None]
        claims = [self._scene.reported.down[component] for component in reported]
        finding = replace(
            finding,
            symptom="down",
            started_s=min(finding.started_s, *(each.since_s for each in said)),
            last_bad_s=max(finding.last_bad_s, *(each.since_s for each in said)),
            reports=tuple(quote for claim in claims for quote in claim.quotes)[:_MOST_QUOTES],
            covers=frozenset(reported) - {finding.component},
        )
        if finding.component in reported:
            is_whole = self._is_whole_story(finding.component)
            shut = all(claim.is_shut for claim in claims)
            return replace(finding, is_reported=True, settled=is_whole, shut=shut)
        is_told = len(reported) > 1
        if is_told and finding.component >= self._graph.node_count:  # such as a LAG
            is_whole = all(map(self._is_whole_story, reported))
            return replace(finding, is_reported=True, settled=is_whole)
        return replace(finding, is_reported=is_told, settled=finding.settled or is_told)

    def _is_whole_story(self, link: int) -> bool:
        """A link whose far end has said nothing may be the first of that router's to be reported,
        or the last to come back."""
        graph, claims, ended = self._graph, self._scene.reported.down, self._scene.reported.ended
        claim, evidence = claims[link], self._scene.evidence
        unheard = [cause for cause in graph.causes_of(link) if cause not in claim.speakers]
        if claim.is_shut or not unheard:
            return True
        kin = {link}.union(*map(graph.links_of, unheard))
        quiet_s = self._scene.now_s - max(claims[each].heard_s for each in kin & claims.keys())
        back_s = max((ended[each].at_s for each in kin & ended.keys()), default=-np.inf)
        is_returning = claim.heard_s + _OTHER_LINKS_S < back_s > self._scene.now_s - TOGETHER_S
        awaited: list[int] = []
        for router in unheard:
            pings = self._pings_to(router, claim.heard_s)
            is_untold = self._scene.askable[pings] & (evidence.silent_since_s[pings] == np.inf)
            awaited += pings[is_untold][:WITNESSES].tolist()
        self.tests += awaited
        return quiet_s >= _OTHER_LINKS_S and not is_returning and not awaited
