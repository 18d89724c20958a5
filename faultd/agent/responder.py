"""Answers the UDP echo of other agents, and counts what arrives of each train."""

import contextlib
import time
from collections import OrderedDict

from faultd.agent import linux
from faultd.agent.allow_list import AllowList
from faultd.agent.budget import Budget
from faultd.agent.channel import Channel, Datagram
from faultd.agent.echo import Echo, Purpose, read_echo, write_echo
from faultd.agent.settings import MAX_COUNT
from faultd.protocol.targets import Target, read_address

_MAX_REPLIES_PER_S = 10_000
_MAX_TRAINS = 8192  # 2 MB; a train is asked about for a few seconds


class Tallies:
    """Which packets of the latest trains have arrived. A duplicate counts once."""

    def __init__(self, now_s: float, max_trains: int = _MAX_TRAINS) -> None:
        # By train: when its first packet came, and a bit for each place.
        self._trains: OrderedDict[bytes, tuple[float, int]] = OrderedDict()
        self._max_trains = max_trains
        self._whole_since_s = now_s  # no train that began later has been missed or forgotten

    def count(self, request: Echo, now_s: float) -> int | None:
        """How many of its train have arrived, this one included. None if that is unknown."""
        began_s, places = self._trains.get(request.train, (now_s, 0))
        if request.purpose == Purpose.TALLY:
            is_whole = places or now_s - request.elapsed_ns / 1e9 > self._whole_since_s
            return places.bit_count() if is_whole else None
        if request.purpose != Purpose.COUNTED or request.place >= MAX_COUNT:
            return None
        places |= 1 << request.place
        self._trains[request.train] = (began_s, places)
        if len(self._trains) > self._max_trains:
            _, (self._whole_since_s, _) = self._trains.popitem(last=False)
        return places.bit_count()


class Responder:
    """Answers only its peers, only requests, and with as many bytes as it got."""

    def __init__(self, peers: AllowList) -> None:
        self.peers = peers
        self._budget, self._tallies = Budget(_MAX_REPLIES_PER_S), Tallies(time.monotonic())

    def answer(self, channel: Channel, datagram: Datagram) -> None:
        payload, control, sender = datagram
        request, peer, now_s = read_echo(payload), read_address(sender[0]), time.monotonic()
        if request is None or request.is_reply or not self.peers.allows(Target(peer)):
            return
        if self._budget.take(1, now_s) is None:
            return
        count = self._tallies.count(request, now_s)
        purpose = Purpose.PLAIN if count is None else request.purpose
        fields = linux.reply_from_destination(control) + linux.header_fields(peer, request.dscp)
        arrival_unix_ns = linux.arrival_unix_ns(control)
        held_ns = max(0, time.time_ns() - arrival_unix_ns) if arrival_unix_ns else 0
        reply = Echo(True, request.dscp, request.token, held_ns, purpose, count or 0)
        with contextlib.suppress(OSError):  # it has no route, which its prober will see
            channel.reply(Datagram(write_echo(reply, len(payload)), fields, sender))
