"""Changes as reports. A router logs one event in several messages, which this reconciles."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

from faultd.inputs.syslog.messages import Cause, Change
from faultd.protocol.devices import DeviceReport
from faultd.topology.spelling import as_address

_SAME_EVENT_S = 5.0  # IOS logs the line protocol a second or two after the port
_MOST_REMEMBERED = 10_000

_Value = TypeVar("_Value")


class _Recent(Generic[_Value]):
    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, tuple[float, _Value | None]] = OrderedDict()

    def get(self, key: Hashable, at_s: float) -> _Value | None:
        time_s, value = self._kept.get(key, (at_s, None))
        return value if abs(at_s - time_s) <= _SAME_EVENT_S else None

    def put(self, key: Hashable, at_s: float, value: _Value | None) -> None:
        self._kept[key] = at_s, value
        self._kept.move_to_end(key)
        if len(self._kept) > _MOST_REMEMBERED:
            self._kept.popitem(last=False)


class Reporter:
    def __init__(self) -> None:
        self._said = _Recent[Change]()  # by node, port, address and neighbour
        self._causes, self._falls = _Recent[Cause](), _Recent[Change]()  # by node and peer

    def report(self, said: Change, node: str | None, time_s: float | None) -> DeviceReport | None:
        """None if another message has just said the same, or it says nothing of the link."""
        at_s = time_s or 0.0
        if not (change := self._explained(said, node, at_s) if said.protocol else said):
            return None
        if not change.up and self._was_just_shut(node, change.port, at_s):
            change = change._replace(admin=True)
        subject = (node, change.port, change.address, change.neighbor)
        last = self._said.get(subject, at_s)
        if last and last.tag != change.tag and (last.up, last.admin) == (change.up, change.admin):
            return None
        self._said.put(subject, at_s, change)
        return DeviceReport(
            node=node,
            port=change.port,
            address=change.address,
            neighbor=change.neighbor,
            session=change.protocol is not None,
            up=change.up,
            admin=change.admin,
            time=time_s,
            detail=change.text,
        )

    def _explained(self, change: Change, node: str | None, at_s: float) -> Change | None:
        """Why a session fell is often in another message, before or after."""
        peer = node, as_address(change.neighbor) or change.port
        earlier = None if change.up else self._causes.get(peer, at_s)
        cause = "shut" if earlier == "shut" else change.cause or earlier
        if change.up or change.cause:
            self._causes.put(peer, at_s, cause)
        if change.protocol == "notification":
            fall = self._falls.get(peer, at_s)
            if not fall or fall.admin or cause != "shut":
                return None
            change = fall._replace(tag=change.tag, text=change.text)
        elif cause == "other":
            return None
        change = change._replace(admin=cause == "shut")
        self._falls.put(peer, at_s, None if change.up else change)
        return change

    def _was_just_shut(self, node: str | None, port: str | None, at_s: float) -> bool:
        """Its line protocol, its units and its adjacencies then log ordinary failures."""
        names = {port, port.partition(".")[0]} if port else ()
        said = (self._said.get((node, name, None, None), at_s) for name in names)
        return any(each and each.admin for each in said)
