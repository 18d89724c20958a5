"""One device's LLDP neighbours as cables."""

import re
from ipaddress import ip_address
from pathlib import PurePath

from faultd.inputs.importers.inventories.cables import End, are_for_management
from faultd.inputs.importers.inventories.draft import Draft
from faultd.inputs.importers.inventories.neighbours import Neighbour, read_neighbours
from faultd.inputs.importers.network import add_aliases
from faultd.topology.spelling import as_address, is_mac_address

_WORD = r"(?:show|get|lldp(?:cli|ctl)?|neighbou?rs?|napalm|json0?)"
_ROUND_A_NAME = re.compile(rf"^(?:{_WORD}[._ -])++|(?:[._ -]{_WORD})++$", re.IGNORECASE)
_NO_NAME = ("", "not advertised", "not received", "(none)", "localhost", "localhost.localdomain")


def read_lldp(text: str, draft: Draft, device: str | None) -> None:
    """Neither lldpcli nor NAPALM names the local device, so by default the file's name does."""
    own = device or _device_of(draft.source)
    found: dict[tuple[End, End], Neighbour] = {}
    neighbours = read_neighbours(text, draft.source)
    for each in neighbours:
        near = End(each.device or own, each.local_port)
        if is_mac_address(each.host) or each.host.casefold() in _NO_NAME:
            draft.note(
                "left out neighbours with a bare MAC address or no name, on", each.local_port
            )
            continue
        if is_mac_address(each.port):
            draft.note("left out far ports that are a bare MAC address, from", each.local_port)
        far = End(each.host, None if is_mac_address(each.port) else each.port, is_hearsay=True)
        found[near, far] = each
    if not any(each.device for each in neighbours):
        draft.lldp_files[draft.device(own, is_host=True)] = draft.source
    for ends, is_for_management in zip(found, are_for_management(list(found)), strict=True):
        if is_for_management:
            draft.note("left out management ports", "--".join(map(str, ends)))
            continue
        near, far = (e._replace(node=draft.device(e.node, is_host=True)) for e in ends)
        draft.add_link(near, far)
        add_aliases(draft.nodes[far.node], map(_routable, found[ends].addresses))


def _device_of(source: str) -> str:
    path = PurePath(source)
    name = _ROUND_A_NAME.sub("", path.name if as_address(path.name) else path.stem)
    return (path.parent.name or name) if re.fullmatch(_WORD, name, re.IGNORECASE) else name


def _routable(text: str) -> str | None:
    if address := as_address(text):
        parsed = ip_address(address)
        return None if parsed.is_link_local or parsed.is_loopback else address
    return None
