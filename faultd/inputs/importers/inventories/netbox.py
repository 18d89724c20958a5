"""What is particular to NetBox's cables: power and consoles, breakouts and circuits."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from faultd.inputs.importers.inventories.cables import End
from faultd.inputs.importers.inventories.draft import Draft
from faultd.inputs.importers.network import BRACKETED, add_aliases, without_label

_CIRCUIT = re.compile(r"(.+): Termination ([AZ])", re.IGNORECASE)
_NO_TRAFFIC_TYPE = re.compile(r"power|console|usb|rs-?232", re.IGNORECASE)
# An export need not have the types, and a cable need not have one, so the ports' names count too.
_NO_TRAFFIC_PORT = re.compile(
    r"(?:psu?|pem|pwr|power|(?:power[ _-]?)?(?:outlet|inlet|feed|supply|socket|receptacle)"
    r"|power[ _-]?port|con|console|console[ _-]?(?:server[ _-]?)?port|aux|tty(?:s|usb)?)"
    r"(?:[ _#-]*\d[\d/.-]*|[ _-][a-z]\d*| \(.*\))?",
    re.IGNORECASE,
)
_PANEL_TYPE = re.compile(r"(front|rear) ?port", re.IGNORECASE)


Names = dict[tuple[str, str], str]


class Side(NamedTuple):
    """The cells of one side of a row."""

    device: str
    port: str
    site: str
    type: str


def without_asset_tags(shown: Iterable[tuple[str, str]]) -> Names:
    """By site and displayed name. NetBox displays a device as `NAME (ASSET TAG)`, and the tag stays
    only where nothing else tells two devices apart."""
    plain = {(site, name): without_label(name) for site, name in shown}
    uses = Counter((site, name) for (site, _), name in plain.items())
    return {key: name if uses[key[0], name] == 1 else key[1] for key, name in plain.items()}


def devices_on(side: Side) -> list[tuple[str, str]]:
    """Each one's site and name. With one termination, a comma is part of the device's name."""
    names = _listed(side.device) if len(_listed(side.port)) > 1 else [side.device]
    if len(names) < 2 or len(sites := _listed(side.site)) != len(names):
        sites = [side.site if len(names) < 2 or len(_listed(side.site)) < 2 else ""] * len(names)
    return list(zip(sites, names, strict=True))


def carries_no_traffic(sides: Sequence[Side], cable_type: str) -> bool:
    types = [cable_type, *(side.type for side in sides)]
    if any(map(_NO_TRAFFIC_TYPE.search, types)):
        return True
    if all(side.type for side in sides):
        return False
    return any(_NO_TRAFFIC_PORT.fullmatch(port) for side in sides for port in _listed(side.port))


def cable_ends(
    sides: Sequence[Side], names: Names, line: int, draft: Draft
) -> list[tuple[End, End]]:
    """A cable may have several terminations on a side, which a cell lists with commas."""
    if not all(side.device or _CIRCUIT.fullmatch(side.port) for side in sides):
        draft.note("skipped cables without a device at each end", f"line {line}")
        return []
    near, far = (_terminations(side, names, line, draft) for side in sides)
    if min(len(near), len(far)) == 1:
        return [(one, other) for one in near for other in far]
    if len(near) != len(far) or len({end.node for end in near + far}) > 2:
        draft.note("skipped cables that do not say which of their ends are joined", f"line {line}")
        return []
    draft.note("paired a cable's terminations in the order listed", f"line {line}")
    return list(zip(near, far, strict=True))


def _terminations(side: Side, names: Names, line: int, draft: Draft) -> list[End]:
    if not side.device and (circuit := _CIRCUIT.fullmatch(side.port)):
        return [End(circuit[1], circuit[2].upper(), is_circuit=True)]
    ports, nodes = _listed(side.port), []
    for site, shown in devices_on(side):
        nodes.append(draft.device(names.get((site, shown), shown), site, is_host=True))
        add_aliases(draft.nodes[nodes[-1]], [shown] if shown != without_label(shown) else [])
    if _PANEL_TYPE.search(side.type):
        draft.note("patch panels are nodes, so routes may cross from any port to any", side.device)
    if len(nodes) == 1:
        return [End(nodes[0], port) for port in ports or [""]]
    if len(set(ports)) > 1 or len(nodes) != len(ports):
        draft.note("a breakout does not say which port is on which device", f"line {line}")
    if len(nodes) != len(ports):
        return list(map(End, nodes))
    return list(map(End, nodes, ports))


def _listed(cell: str) -> list[str]:
    """A comma in an asset tag separates nothing."""
    return [name for part in re.findall(f"(?:{BRACKETED}|[^,])+", cell) if (name := part.strip())]
