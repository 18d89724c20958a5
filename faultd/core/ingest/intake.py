"""Admits results: the right sender, once each, in order, and on the engine's clock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.samples import Samples
from faultd.core.ingest.agent_clock import AgentClock
from faultd.core.ingest.columns import column, to_samples
from faultd.protocol.request_ids import MARK_END, TRAIN_MARK, RequestIds, marked_size_bytes
from faultd.protocol.results import Rejection, Result
from faultd.topology.model import Topology

_LEAST_REMEMBERED = 10_000  # results; a broker redelivers only those that were in flight
_MOST_CLOCKS = 100_000  # anyone may send for a probe without an agent
_SAME_TIME_S = 0.25
_LONGEST_QUOTE = 100
_LONGEST_NOTE = 200
_ERROR, _DETAIL = attrgetter("error"), attrgetter("detail")


@dataclass(frozen=True)
class Batch:
    """What was admitted since the last step, in order of arrival."""

    results: Sequence[Result]
    probes: Indices  # for each result, but for those in the last two fields
    errored: Mask  # for each of those: its agent could not run the probe
    samples: Samples  # the other results
    ttls: Floats  # for each sample, or NaN
    delivered: Floats  # likewise
    is_train: Mask  # for each sample: it answers a longer request than usual
    refused_trains: Indices  # the probes
    sized: Sequence[tuple[int, int, Result]]  # a probe, the other size asked of it, and its answer

    def with_samples(self, kept: Mask) -> "Batch":
        if kept.all():
            return self
        ttls, delivered, is_train = self.ttls[kept], self.delivered[kept], self.is_train[kept]
        samples = self.samples.take(kept)
        return replace(self, samples=samples, ttls=ttls, delivered=delivered, is_train=is_train)

    @property
    def is_judged(self) -> Mask:
        """The samples for the detector. A train's delay is a steadier mean than baselines know."""
        return np.asarray(~self.is_train | (self.samples.received == 0))


class Intake:
    def __init__(
        self, topology: Topology, ids: RequestIds, request_timeout_s: float, metrics: Sequence[str]
    ) -> None:
        self._index = topology.probe_index
        self._owners = [probe.agent for probe in topology.probes]
        self._is_link_ping = np.array([probe.link is not None for probe in topology.probes], bool)
        self._ids, self._timeout_s, self._metrics = ids, request_timeout_s, metrics
        self._clocks: defaultdict[int, AgentClock] = defaultdict(AgentClock)  # names can be long
        self._results: list[Result] = []
        self._probes: list[int] = []
        self._measured_s: list[float] = []
        self._trains: list[int] = []  # positions in those
        self._refused_trains: list[int] = []
        self._sized: list[tuple[int, int, Result]] = []
        self._last_measured_s = [-np.inf] * len(self._owners)
        self._last_stamp = [-np.inf] * len(self._owners)
        # Two generations, so that memory is bounded and the latest are always remembered.
        self._seen: set[int] = set()
        self._seen_before: set[int] = set()
        self._generation_size = max(_LEAST_REMEMBERED, len(self._owners))
        self._notes: dict[int, str] = {}

    @property
    def notes(self) -> Mapping[int, str]:
        """The `error` or `detail` of each probe's latest result, where it had one."""
        return dict(self._notes)

    def admit(self, now_s: float, agent: str, results: list[Result]) -> list[Rejection]:
        """`now_s` is their arrival. In overload, later ones may have been admitted first."""
        offset_s, overtaken_s = self._clock_offset_s(now_s, agent, results), now_s + _SAME_TIME_S
        rejections, index, owners = [], self._index, self._owners
        for result in results:
            measured_s: float | None = now_s
            if (probe := index.get(result.probe)) is None:
                rejections.append(Rejection("unknown_probe", _quoted(result)))
                continue
            if (owner := owners[probe]) != agent and owner is not None:
                rejections.append(Rejection("wrong_agent", f"{_quoted(result)} is {owner}'s"))
                continue
            if result.time is not None or result.request is not None:
                if self._is_duplicate(probe, result):
                    rejections.append(Rejection("duplicate", _quoted(result)))
                    continue
                measured_s = self._place(now_s, offset_s, probe, result)
                is_marked = (result.request or "").endswith(MARK_END)
                if is_marked and measured_s is not None and self._set_apart(probe, result):
                    continue
            last_s = self._last_measured_s[probe]
            if measured_s is None or overtaken_s < last_s:
                rejections.append(Rejection("late", f"{_quoted(result)} has a newer result"))
                continue
            if measured_s < last_s:
                measured_s = last_s
            self._last_measured_s[probe] = measured_s
            self._results.append(result)
            self._probes.append(probe)
            self._measured_s.append(measured_s)
        return rejections

    def take(self) -> Batch:
        results, probes = self._results, np.array(self._probes, np.intp)
        measured_s = np.array(self._measured_s)
        is_train = np.zeros(len(results), bool)
        is_train[self._trains] = True
        apart = np.array(self._refused_trains, np.intp), self._sized
        self._results, self._probes, self._measured_s = [], [], []
        self._trains, self._refused_trains, self._sized = [], [], []
        errored, sound = np.zeros(len(results), bool), results
        if self._notes or set(map(_ERROR, results)) - {None} or any(map(_DETAIL, results)):
            errored = self._keep_notes(results, probes)
            sound = [result for result in results if result.error is None]
        samples = to_samples(sound, probes[~errored], measured_s[~errored], self._metrics)
        if (counts_only := self._is_link_ping[samples.probe]).any():
            # A router answers for a port at its leisure, and these pings vary in length.
            rtt_ms, jitter_ms = np.where(counts_only, np.nan, [samples.rtt_ms, samples.jitter_ms])
            bare_reply = counts_only & np.isnan(samples.received) & ~np.isnan(samples.rtt_ms)
            ok = np.where(bare_reply, 1.0, samples.ok)
            samples = replace(samples, rtt_ms=rtt_ms, jitter_ms=jitter_ms, ok=ok)
        ttls, delivered = column(sound, "ttl"), np.full(len(sound), np.nan)
        lossy = np.flatnonzero(samples.received < samples.sent)  # only these need it
        delivered[lossy] = column([sound[number] for number in lossy], "delivered")
        return Batch(results, probes, errored, samples, ttls, delivered, is_train[~errored], *apart)

    def take_over(self, other: "Intake", probes: Indices, from_probes: Indices) -> None:
        self._clocks = other._clocks
        for probe, earlier in zip(probes.tolist(), from_probes.tolist(), strict=True):
            self._last_measured_s[probe] = other._last_measured_s[earlier]
            self._last_stamp[probe] = other._last_stamp[earlier]
            if earlier in other._notes:
                self._notes[probe] = other._notes[earlier]

    def _set_apart(self, probe: int, result: Result) -> bool:
        """Whether the answer to a marked request says nothing of the probe as it usually is."""
        request = result.request or ""
        if (size_bytes := marked_size_bytes(request)) is not None:
            self._sized.append((probe, size_bytes, result))
            return True
        if not request.endswith(TRAIN_MARK):
            return False
        if result.error is None:
            self._trains.append(len(self._results))
        else:
            self._refused_trains.append(probe)
        return result.error is not None

    def _keep_notes(self, results: list[Result], probes: Indices) -> Mask:
        """Returns which results are errors."""
        for probe, result in zip(probes.tolist(), results, strict=True):
            if note := result.error or result.detail:
                self._notes[probe] = note[:_LONGEST_NOTE]
            elif probe in self._notes:
                del self._notes[probe]
        return np.array([result.error is not None for result in results], bool)

    def _clock_offset_s(self, now_s: float, agent: str, results: list[Result]) -> float:
        stamped = [result for result in results if result.time is not None]
        if not stamped:
            return 0.0
        if len(self._clocks) > _MOST_CLOCKS:
            self._clocks.clear()
        newest = max(stamped, key=lambda result: result.time or 0.0)
        sent_s = self._ids.sent_s(newest.request) if newest.request else None
        just_measured = sent_s is not None and now_s - sent_s <= self._timeout_s
        clock = self._clocks[hash(agent)]
        clock.observe(now_s, now_s - (newest.time or 0.0), just_measured)
        return clock.offset_s

    def _is_duplicate(self, probe: int, result: Result) -> bool:
        identity = hash((probe, result.time, result.request))
        if identity in self._seen or identity in self._seen_before:
            return True
        if len(self._seen) >= self._generation_size:
            self._seen, self._seen_before = set(), self._seen
        self._seen.add(identity)
        return False

    def _place(self, now_s: float, offset_s: float, probe: int, result: Result) -> float | None:
        """When the result was measured, or None if the probe already has a later one."""
        last_s = self._last_measured_s[probe]
        if result.request and (sent_s := self._ids.sent_s(result.request)) is not None:
            # The earliest that it can have been measured, whatever the agent's clock says.
            measured_s = min(sent_s, now_s)
            if measured_s < min(last_s, now_s - self._timeout_s):
                return None
        elif result.time is not None:
            measured_s = min(result.time + offset_s, now_s)
            out_of_order = result.time < self._last_stamp[probe]
            if measured_s < last_s and (out_of_order or measured_s < last_s - self._timeout_s):
                return None
        else:
            measured_s = now_s
        if result.time is not None:
            self._last_stamp[probe] = result.time
        return max(measured_s, last_s)


def _quoted(result: Result) -> str:
    return f"probe {result.probe[:_LONGEST_QUOTE]!r}"
