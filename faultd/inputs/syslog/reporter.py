"""Changes as reports. A router logs one event in several messages, which this reconciles."""

from collections import OrderedDict
from typing import NamedTuple

from faultd.inputs.syslog.messages import Change
from faultd.protocol.devices import DeviceReport

_SAME_EVENT_S = 5.0  # IOS logs the line protocol a second or two after the port
_MOST_REMEMBERED = 10_000

_Subject = tuple[str | None, str | None, str | None, str | None]  # node, port, address, neighbour


class _Said(NamedTuple):
    tag: str
    up: bool
    admin: bool
    time_s: float


class Reporter:
    def __init__(self) -> None:
        self._said: OrderedDict[_Subject, _Said] = OrderedDict()

    def report(self, change: Change, node: str | None, time_s: float | None) -> DeviceReport | None:
        """None if another message has just said the same."""
        subject = (node, change.port, change.address, change.neighbor)
        at_s = time_s or 0.0
        admin = change.admin or (not change.up and self._was_just_shut(node, change.port, at_s))
        last = self._recent(subject, at_s)
        if last and last.tag != change.tag and (last.up, last.admin) == (change.up, admin):
            return None
        self._said[subject] = _Said(change.tag, change.up, admin, at_s)
        self._said.move_to_end(subject)
        if len(self._said) > _MOST_REMEMBERED:
            self._said.popitem(last=False)
        return DeviceReport(
            node=node,
            port=change.port,
            address=change.address,
            neighbor=change.neighbor,
            up=change.up,
            admin=admin,
            time=time_s,
            detail=change.text,
        )

    def _recent(self, subject: _Subject, at_s: float) -> _Said | None:
        said = self._said.get(subject)
        return said if said and abs(at_s - said.time_s) <= _SAME_EVENT_S else None

    def _was_just_shut(self, node: str | None, port: str | None, at_s: float) -> bool:
        """Its line protocol, its units and its adjacencies then log ordinary failures."""
        names = {port, port.partition(".")[0]} if port else ()
        said = (self._recent((node, name, None, None), at_s) for name in names)
        return any(each and each.admin for each in said)
