"""Builds the stages for one topology."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from faultd.arrays import Indices
from faultd.core.detection.detector import Detector
from faultd.core.detection.model import Model, default_model
from faultd.core.engine.policy import Policy
from faultd.core.evidence.collector import Collector
from faultd.core.incidents.casebook import Terms
from faultd.core.ingest.intake import Intake
from faultd.core.ingest.presence import Presence
from faultd.core.judge.judge import Judge
from faultd.core.judge.solving import Solver
from faultd.core.links.pings import LinkPings
from faultd.core.links.polls import Polls
from faultd.core.links.reports import Reports
from faultd.core.loss.hunter import Hunter
from faultd.core.loss.stage import LossStage
from faultd.core.probing.budget import Budget
from faultd.core.probing.hunts import Hunts, Sizing
from faultd.core.probing.rations import Rations, pinged_routers
from faultd.core.probing.scheduler import Scheduler
from faultd.core.probing.sweep import last_links
from faultd.core.probing.tracing import Tracing
from faultd.core.routing.account import Account
from faultd.core.routing.routes import Routes
from faultd.core.routing.unlisted import Unlisted
from faultd.errors import InputError, did_you_mean
from faultd.protocol.request_ids import RequestIds
from faultd.topology.classes import scopes_of
from faultd.topology.coverage import hideable_links
from faultd.topology.keys import probe_keys
from faultd.topology.model import Topology


class Stages:
    """In the order that data flows."""

    def __init__(
        self,
        inventory: Topology,
        policy: Policy,
        models: Mapping[str, Model],
        ids: RequestIds,
        unlisted: Unlisted,
        now_s: float,
    ) -> None:
        interval_s, timeout_s = policy.interval_s, policy.request_timeout_s
        rate_per_s, usual = policy.rate_per_s(len(inventory.links)), policy.packets_per_request
        follow = policy.follow_routes
        if follow is None:
            has_ports = any(any((*k.addresses, *k.addresses6)) for k in inventory.links)
            follow = has_ports or inventory.routing == "bgp"
        self.routes = routes = Routes(inventory, follow, unlisted)
        self.account = Account(routes)
        self.topology = topology = routes.topology
        self.keys = probe_keys(topology.probes)
        own_link, pinged = routes.assignment.own_link, pinged_routers(topology)
        classes, scopes = scopes_of(topology.probes)
        in_scope = np.array([np.isin(classes, each.classes) for each in scopes])

        self.detector = _detector(topology, policy, models)
        self.intake = Intake(topology, ids, timeout_s, self.detector.metric_names)
        self.presence = presence = Presence(topology, interval_s, timeout_s)
        self.collector = Collector(topology, self.detector, own_link, interval_s, timeout_s)
        self.link_pings = LinkPings(topology, own_link)
        self.reports = Reports(routes.graph)
        self.polls = Polls(routes.graph, self.reports)
        hunter = Hunter(topology, policy.loss_budget_per_s, usual, interval_s, now_s)
        declare = policy.declare_probability
        self.losses = LossStage(routes.assignment, hunter, policy.least_loss, declare, now_s)
        solver = Solver(topology, pinged, classes, scopes, policy.method)
        self.rations = rations = Rations(topology, pinged, now_s)
        large = rations.is_large
        self.judge = Judge(routes, solver, self.detector, self.polls, pinged, large, in_scope)
        self.terms = Terms(
            topology,
            in_scope,
            tuple(each.name for each in scopes),
            declare,
            interval_s,
            policy.incidents_kept,
        )

        self.budget = budget = Budget(rate_per_s, now_s)
        rates = interval_s, rate_per_s
        self.tracing = Tracing(routes, self.keys, presence, rations, ids, rates, now_s)
        self.scheduler = Scheduler(
            own_link,
            last_links(topology, pinged if follow else np.full_like(pinged, -1)),
            presence,
            budget,
            rations,
            now_s,
            interval_s=interval_s,
            request_timeout_s=timeout_s,
            packets=usual,
        )
        self.hunts = Hunts(presence.of_probe, budget, Budget(rate_per_s / 2, now_s), rations, usual)
        self.sizing = Sizing(topology, budget, rations, timeout_s)

    @cached_property
    def hideable_links(self) -> Indices:
        """Those whose death routing would hide, and that would have pings of their own if any."""
        graph = self.routes.graph
        links = (graph.node_count + link for link in hideable_links(graph.topology))
        firsts = [
            link for link in links if graph.bundle_of(link)[0] == link and self.routes.follows
        ]
        return np.array(firsts, np.intp)


def _detector(topology: Topology, policy: Policy, models: Mapping[str, Model]) -> Detector:
    known = {"default": default_model(), **models}
    positions = {name: position for position, name in enumerate(known)}
    for probe in topology.probes:
        if probe.model is not None and probe.model not in known:
            raise InputError(
                f"probe {probe.id!r} uses the model {probe.model!r}, which is not among the"
                f" settings' `models`{did_you_mean(probe.model, known)}"
            )
    return Detector(
        len(topology.probes),
        models=list(known.values()),
        model_of_probe=np.array(
            [positions[p.model or "default"] for p in topology.probes], np.intp
        ),
        max_rtt_ms=np.array([probe.max_rtt_ms for probe in topology.probes], np.float64),
        adopt_level_after_s=np.inf,  # only once its fault is accepted
    )
