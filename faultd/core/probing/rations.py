"""How many pings each router may be sent, from all agents together.

Routers rate-limit ICMP (CoPP), so faultd's own pings could make the loss that it then reports. Each
router starts with a budget that any would answer. Routine requests try a higher load, and raise the
budget if every packet is answered. What is sent above the budget says nothing of loss.

A load is the packets sent in about the last second. Large packets also wait until the load in
bytes is low, since some routers' limits are in those. A few of them use up such a limit's whole
burst, so nothing else is sent beside them.
"""

import math
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.samples import Samples
from faultd.core.loss.inference.model import payload_bytes
from faultd.topology.model import Topology

FIRST_PER_S, MOST_PER_S = 8.0, 80.0
_LEAST_PER_S = 1.0
# With the most in small packets too, that is 100 kbit/s. A Nexus 7000 answers 130.
_LARGE_BYTES_PER_S, _SMALL_BYTES, _HEADER_BYTES = 6000.0, 100, 28
_PACKET_GAP_S = 0.015  # an agent's; the limit refills while a train is sent
_LONGEST_TRAIN = 100  # that an agent takes
_TRIED, _TRUSTED = 2.5, 0.7  # times the budget, and times a load that was answered whole
_MOST_OF_A_TRAIN = _LONGEST_TRAIN / (1 + _PACKET_GAP_S * (_LONGEST_TRAIN - 1))
_PROVED_BY_ONE_TRAIN = 0.95 * _TRUSTED * _MOST_OF_A_TRAIN
_REVIEW_EVERY_S = 2.0  # by then the requests of the review before have all been answered
_FIRST_REST_S, _LONGEST_REST_S = 8.0, 6 * 3600.0  # after a higher load has lost packets
_LEAST_LOST, _LEAST_SHARE_LOST = 3, 0.02  # above the budget, to speak of a limit
_SURE_OVERRUNS = 4  # which take a minute; a brief loss on a link can cause the first few
_KEPT_FREE_S = 1.1
_SILENT_WEIGHT = 0.25  # a probe that gets no reply within the budget seldom reaches the router


class Urgency(IntEnum):
    """Room that one request is refused is kept from those that are less urgent."""

    WAITED_FOR = 0
    SWEEP = 1
    HUNT = 2
    FOLLOW_UP = 3
    PATROL = 4


class Ration(NamedTuple):
    """A router that has been seen to rate-limit pings."""

    router: str
    pings_per_s: float  # what faultd now keeps to


def pinged_routers(topology: Topology) -> Indices:
    """For each probe, the router whose control plane answers it, or -1."""
    hosts = {address for a in topology.agents for address in (a.address, a.address6) if address}
    hosts -= {address for node in topology.nodes for address in (node.address, node.address6)}
    index = topology.component_index
    routers = (
        index[p.to] if p.to and p.kind == "icmp" and p.target not in hosts else -1
        for p in topology.probes
    )
    return np.fromiter(routers, np.intp, len(topology.probes))


class Rations:
    """Arrays have one entry a node."""

    def __init__(self, topology: Topology, pinged: Indices, now_s: float) -> None:
        self._topology, self._pinged, count = topology, pinged, len(topology.nodes)
        self.budget_per_s = np.full(count, FIRST_PER_S)
        self._bytes = np.zeros(len(pinged))
        for probe in np.flatnonzero(pinged >= 0).tolist():
            self._bytes[probe] = _packet_bytes(topology.probes[probe].params.get("size_bytes"))
        self.is_large = self._bytes > _SMALL_BYTES
        # The pings that may meet a limit even within the budget.
        self.policed: Mask = self.is_large
        self._refused: dict[tuple[int, bool], tuple[Urgency, float]] = {}  # for bytes, or packets
        self._eased: dict[int, float] = {}
        self._load, self._packets, self._load_bytes, self._loaded_s = np.zeros((4, count))
        self._over_until_s, self._rests_until_s = np.full((2, count), -np.inf)
        self._overruns = np.zeros(count, np.intp)  # higher loads in a row that lost packets
        # Each of these has the last review's period, and the present one.
        self._peak, self._answered, self._lost = np.zeros((3, 2, count))
        # Each of these has what was within the budget, and what was above it.
        self._sent_ever, self._lost_ever = np.zeros((2, 2, count))
        self._reviewed_s = now_s

    def stored(self) -> dict[str, tuple[float, int]]:
        learned = zip(self.budget_per_s.round(1).tolist(), self._overruns.tolist(), strict=True)
        nodes = zip(self._topology.nodes, learned, strict=True)
        return {node.id: each for node, each in nodes if each != (FIRST_PER_S, 0)}

    def restore(self, stored: Mapping[str, tuple[float, int]]) -> None:
        for number, node in enumerate(self._topology.nodes):
            self.budget_per_s[number], self._overruns[number] = stored.get(
                node.id, (FIRST_PER_S, 0)
            )

    def limited(self) -> tuple[Ration, ...]:
        routers = np.flatnonzero(self._has_limit()).tolist()
        nodes, budgets = self._topology.nodes, self.budget_per_s
        return tuple(Ration(nodes[router].id, round(budgets.item(router), 1)) for router in routers)

    def grant(
        self,
        now_s: float,
        probe: int,
        packets: int,
        least: int,
        urgency: Urgency,
        *,
        tries: bool = False,
        silent: bool = False,
        size_bytes: int | None = None,
    ) -> int:
        """How many of these packets may go now: at least `least` if that ever could, or none.

        A routine request `tries` a load above the budget.
        """
        if (router := self._pinged.item(probe)) < 0:
            return packets
        each_bytes = self._bytes.item(probe) if size_bytes is None else _packet_bytes(size_bytes)
        is_large = each_bytes > _SMALL_BYTES
        for in_bytes in {False, is_large}:
            waited_for, since_s = self._refused.get((router, in_bytes), (urgency, -np.inf))
            if since_s == now_s or (urgency > waited_for and now_s - since_s < _KEPT_FREE_S):
                return 0
        self._decay(now_s, router)
        budget = self.budget_per_s.item(router)
        weight = _SILENT_WEIGHT if silent and not self.may_ration(probe) else 1.0
        allowed = min(self._eased.get(router, np.inf), budget)
        if is_large:
            limit = _LARGE_BYTES_PER_S * allowed / max(budget, FIRST_PER_S)
            load = self._load_bytes.item(router)
            if not (packets := _granted(packets, least, weight * each_bytes, load, limit)):
                self._refused[router, True] = urgency, now_s
                return 0
        if (tries or now_s <= self._over_until_s.item(router)) and self._may_try(now_s, router):
            allowed = min(_TRIED * allowed, MOST_PER_S / _TRUSTED)
        load = self._load.item(router)
        if not (packets := _granted(packets, min(least, packets), weight, load, allowed)):
            self._refused[router, False] = urgency, now_s
            return 0
        self._peak[1, router] = max(
            self._peak.item(1, router), self._packets[router] + _at_once(packets)
        )
        self._load[router] += weight * packets
        self._packets[router] += packets
        self._load_bytes[router] += weight * packets * each_bytes
        if is_large:
            self._refused[router, False] = Urgency.PATROL, now_s
        if allowed > budget and load + weight * _at_once(packets) > budget:
            self._over_until_s[router] = now_s + math.log(self._load.item(router) / budget) + 0.01
        return packets

    def may_ration(self, probe: int) -> bool:
        """Its router is answering, and has lost a higher load. So that may be why it is silent."""
        router = self._pinged.item(probe)
        return bool(router >= 0 and self._overruns[router] and self._answered[:, router].any())

    def trying(self, now_s: float, probe: int) -> int:
        """The length of a train that would show whether its router takes a higher load, or 0."""
        router = self._pinged.item(probe)
        if router < 0 or not self._may_try(now_s, router):
            return 0
        return _LONGEST_TRAIN if self.budget_per_s.item(router) < _PROVED_BY_ONE_TRAIN else 0

    def ease(self, losing: Mapping[int, float], cured: Iterable[int]) -> None:
        """These probes lose a share of their packets within the budget, so their routers are asked
        at half the rate that they answered. The routers of those that this `cured` have a limit."""
        loss_ratios = {self._pinged.item(probe): ratio for probe, ratio in losing.items()}
        loss_ratios.pop(-1, None)
        for router in self._eased.keys() & set(map(self._pinged.item, cured)):
            self._lower(router, 1.4 * self._eased[router])
        loads = {
            r: min(self.budget_per_s[r], self._peak[:, r].max() or np.inf) for r in loss_ratios
        }
        self._eased = {
            router: self._eased.get(router) or max(loads[router] * (1 - ratio) / 2, _LEAST_PER_S)
            for router, ratio in loss_ratios.items()
        }

    def is_eased(self, probe: int) -> bool:
        return self._pinged.item(probe) in self._eased

    def spare(self, losing: Indices) -> None:
        """These probes' loss is their routers' own. One that has never answered a higher load may
        have a limit below its first budget, so it is sent only what it answers."""
        answered, lost = self._answered.sum(axis=0), self._lost.sum(axis=0)
        is_short = (answered > 0) & (lost >= np.maximum(_LEAST_LOST, answered / 9))
        is_short &= self._over_until_s < self._reviewed_s - 2 * _REVIEW_EVERY_S
        is_short &= self.budget_per_s <= FIRST_PER_S
        for router in np.intersect1d(self._pinged[losing], np.flatnonzero(is_short)).tolist():
            share = answered[router] / (answered[router] + lost[router])
            self._lower(router, max(share * self.budget_per_s[router], FIRST_PER_S / 4))

    def take_answers(self, now_s: float, samples: Samples) -> Mask:
        """Returns the samples from above the budget, where faultd's own load may lose packets."""
        above, router = np.zeros(len(samples), bool), self._pinged[samples.probe]
        pings = np.flatnonzero((router >= 0) & (samples.received >= 0) & (samples.sent > 0))
        router, sent, received = router[pings], samples.sent[pings], samples.received[pings]
        above[pings] = is_over = samples.time_s[pings] <= self._over_until_s[router]
        np.add.at(self._answered[1], router, received)
        np.add.at(self._sent_ever, (is_over.astype(np.intp), router), sent)
        if (lossy := received < sent).any():
            np.add.at(self._lost[1], router, sent - received)
            np.add.at(self._lost_ever, (is_over.astype(np.intp), router), sent - received)
            for each in np.unique(router[lossy & is_over]).tolist():
                self._overrun(each, now_s)
        if now_s >= self._reviewed_s + _REVIEW_EVERY_S:
            self._review(now_s)
        return above

    def _has_limit(self) -> Mask:
        """Loss on a link does not give way to a lower load, as a limit does."""
        within, above = self._lost_ever / np.maximum(self._sent_ever, 1)
        gives_way = (self._lost_ever[1] >= _LEAST_LOST) & (above > _LEAST_SHARE_LOST + 4 * within)
        return np.asarray((self._overruns > 1) & gives_way)

    def _decay(self, now_s: float, router: int) -> None:
        if (passed_s := now_s - self._loaded_s.item(router)) > 0:
            kept, self._loaded_s[router] = math.exp(-passed_s), now_s
            for loads in (self._load, self._packets, self._load_bytes):
                loads[router] *= kept

    def _may_try(self, now_s: float, router: int) -> bool:
        has_rested = now_s >= self._rests_until_s.item(router) and router not in self._eased
        return has_rested and self.budget_per_s.item(router) < 0.9 * MOST_PER_S

    def _lower(self, router: int, budget_per_s: float) -> None:
        """What has been lost so far was above the new budget."""
        self.budget_per_s[router] = min(self.budget_per_s[router], budget_per_s)
        for counts in (self._sent_ever, self._lost_ever):
            counts[:, router] = 0, counts[:, router].sum()
        self._answered[:, router] = self._lost[:, router] = self._peak[:, router] = 0
        self._overrun(router, self._reviewed_s)

    def _overrun(self, router: int, now_s: float) -> None:
        if now_s >= self._rests_until_s[router]:
            rest_s = _FIRST_REST_S * 2 ** min(self._overruns[router], 20)
            self._rests_until_s[router] = now_s + min(rest_s, _LONGEST_REST_S)
            self._overruns[router] += 1

    def _review(self, now_s: float) -> None:
        peak: Floats = self._peak[0]
        is_whole = (self._lost.sum(axis=0) == 0) & (self._answered.sum(axis=0) >= peak)
        proved = np.minimum(_TRUSTED * peak * is_whole, MOST_PER_S)
        self._overruns[proved > 1.3 * self.budget_per_s] = 0
        np.maximum(self.budget_per_s, proved, out=self.budget_per_s)
        for periods in (self._peak, self._answered, self._lost):
            periods[0], periods[1] = periods[1], 0
        kept = math.exp((self._reviewed_s - now_s) / 3600)
        self._sent_ever *= kept
        self._lost_ever *= kept
        is_sure = self._has_limit() & (self._overruns >= _SURE_OVERRUNS)
        self.policed = self.is_large | np.append(is_sure, False)[self._pinged]
        self._reviewed_s = now_s


def _packet_bytes(size_bytes: object) -> int:
    return payload_bytes(size_bytes) + _HEADER_BYTES


def _granted(packets: int, least: int, weight: float, load: float, allowed: float) -> int:
    """How many fit on top of this load: at least `least` if that ever could, or none."""
    least = max(min(least, _fitting(0.8 * allowed / weight)), 1)
    packets = min(packets, _fitting((allowed - load) / weight))
    if packets >= least:
        return packets
    return int(least == 1 and load <= 0.2 * allowed)  # one is never too many, however large


def _at_once(packets: float) -> float:
    """The load of a train."""
    return packets / (1 + _PACKET_GAP_S * (packets - 1))


def _fitting(load: float) -> int:
    """The longest train of this load."""
    if load >= _MOST_OF_A_TRAIN:
        return _LONGEST_TRAIN
    return int(load * (1 - _PACKET_GAP_S) / (1 - _PACKET_GAP_S * load) + 1e-9)
