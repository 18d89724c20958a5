"""What real routers do to the packets that their own CPU has to answer, and brief congestion."""

from collections import Counter

from faultd.simulation.forwarding import Flow
from faultd.simulation.packets import Medium

_HEADER_BYTES = 28
_LINUX_ERRORS_PER_S, _LINUX_ERROR_BURST_S = 1, 6  # to each host: icmp_ratelimit's default


class Policer:
    """A token bucket, kept as the time by which all that it has let through is paid for."""

    def __init__(self, per_s, burst_s=1.0, in_bytes=False):
        self._per_s, self._burst_s, self._in_bytes = per_s, burst_s, in_bytes
        self._paid_s = 0.0

    def admits(self, size_bytes, asked_s, at_s):
        """Trains are played one after another, so each is charged from when it was asked for."""
        cost_s = (size_bytes + _HEADER_BYTES if self._in_bytes else 1) / self._per_s
        paid_s = max(self._paid_s, asked_s) + cost_s
        if paid_s > at_s + self._burst_s + 1e-9:
            return False
        self._paid_s = paid_s
        return True


def nexus_policer():
    """A Nexus 7000's default: 130 kbit/s, with a burst of 310 ms."""
    return Policer(130_000 / 8, burst_s=0.31, in_bytes=True)


class RealRouters(Medium):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.policers = {}  # by router
        self.busy_ms = {}  # by router, the mean wait for its CPU
        self.limits_errors = False  # as Linux does, on every router and host
        self.answering_by_exit = set()  # from the port by which the error leaves, as Linux does
        self.congestion = {}  # by link, when it begins and ends to drop everything
        self.refused_pings = Counter()  # by router
        self._error_limits = {}

    def answers_ping(self, host, packet, at_s):
        policer = None if host.agent else self.policers.get(host.node)
        if policer and not policer.admits(packet.size_bytes, self.forwarding.now_s, at_s):
            self.refused_pings[host.node] += 1
            return False
        return super().answers_ping(host, packet, at_s)

    def answer_delay_ms(self, host):
        mean_ms = None if host.agent else self.busy_ms.get(host.node)
        return self.random.expovariate(1 / mean_ms) if mean_ms else 0.0

    def error_sender(self, host, to, at_s):
        if not super().error_sender(host, to, at_s):
            return None
        if self.limits_errors:
            limit = self._error_limits.setdefault(
                (host.agent or host.node, to.address),
                Policer(_LINUX_ERRORS_PER_S, _LINUX_ERROR_BURST_S),
            )
            if not limit.admits(0, self.forwarding.now_s, at_s):
                return None
        if host.node in self.answering_by_exit and not host.agent:
            back = self.forwarding.way(Flow(self.wiring.router(host.node, to.is_ipv6), to))
            if back.links:
                return self.wiring.at_port(host.node, back.links[0], to.is_ipv6)
        return host

    def survives(self, passage, at_s):
        for component, _, _ in passage.bursts:
            begins_s, ends_s = self.congestion.get(component, (0, 0))
            if begins_s <= at_s < ends_s:
                return False
        return Medium.survives(self, passage, at_s)
