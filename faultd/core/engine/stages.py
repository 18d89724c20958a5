"""Builds the stages for one topology. None of them knows another; the monitor joins them."""

from collections.abc import Mapping

import numpy as np

from faultd.core.detection.detector import Detector
from faultd.core.detection.model import Model, default_model
from faultd.core.engine.policy import Policy
from faultd.core.evidence.collector import Collector
from faultd.core.incidents.lifecycle import Terms
from faultd.core.ingest.intake import Intake
from faultd.core.ingest.presence import Presence
from faultd.core.links.reports import Reports
from faultd.core.loss.hunter import Hunter
from faultd.core.loss.stage import LossStage
from faultd.core.probing.budget import Budget
from faultd.core.probing.hunts import Hunts
from faultd.core.probing.scheduler import Scheduler
from faultd.core.probing.sizing import Sizing
from faultd.core.probing.tracing import Tracing
from faultd.core.routing.account import Account
from faultd.core.routing.routes import Routes
from faultd.errors import InputError, did_you_mean
from faultd.protocol.request_ids import RequestIds
from faultd.topology.classes import classes_of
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
        now_s: float,
    ) -> None:
        interval_s, timeout_s = policy.interval_s, policy.request_timeout_s
        follow = policy.follow_routes
        if follow is None:
            follow = any(any(link.addresses) for link in inventory.links)
        self.routes = Routes(inventory, follow)
        self.account = Account(self.routes)
        self.topology = topology = self.routes.topology
        self.keys = probe_keys(topology.probes)
        own_link = self.routes.assignment.own_link

        self.detector = _detector(topology, policy, models)
        self.intake = Intake(topology, ids, timeout_s, self.detector.metric_names)
        self.presence = Presence(topology, interval_s, timeout_s)
        self.collector = Collector(topology, own_link, interval_s, timeout_s)
        self.reports = Reports(self.routes.graph)
        usual = policy.packets_per_request
        hunter = Hunter(topology, policy.loss_budget_per_s, usual, interval_s, now_s)
        self.losses = LossStage(
            self.routes.assignment, hunter, policy.least_loss, policy.declare_probability, now_s
        )
        self.terms = Terms(
            topology,
            *classes_of(topology.probes),
            policy.declare_probability,
            interval_s,
            policy.incidents_kept,
        )
        self.budget = Budget(policy.max_rate_per_s, now_s)
        self.tracing = Tracing(
            topology,
            self.routes.assignment.is_routed & follow,
            self.keys,
            self.presence.ids,
            ids,
            (interval_s, policy.max_rate_per_s),
            now_s,
        )
        self.scheduler = Scheduler(
            own_link,
            self.presence.of_probe,
            self.budget,
            now_s,
            interval_s=interval_s,
            request_timeout_s=timeout_s,
            packets=usual,
        )
        half = Budget(policy.max_rate_per_s / 2, now_s)
        self.hunts = Hunts(self.presence.of_probe, self.budget, half, usual)
        self.sizing = Sizing(topology, self.budget, timeout_s)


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
        adopt_level_after_s=policy.adopt_level_after_s,
    )
