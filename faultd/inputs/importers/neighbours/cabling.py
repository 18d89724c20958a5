"""All the devices' LLDP and CDP neighbours as cables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from faultd.inputs.importers.inventories.cables import End, are_for_management
from faultd.inputs.importers.inventories.draft import Draft, at_site
from faultd.inputs.importers.neighbours.lldp import Neighbour
from faultd.inputs.importers.neighbours.records import FACTORY_NAMES, Output, squeezed
from faultd.inputs.importers.network import add_aliases, routable
from faultd.inputs.importers.notes import Notes
from faultd.topology.spelling import host_labels, is_mac_address, port_key

_NO_NAME = (
    "",
    "-",
    "not advertised",
    "not received",
    "null",
    "(none)",
    "(empty)",
    "localhost.localdomain",
)
_NEXUS_PORT = re.compile(r"Eth(ernet)?\d+(/\d+)+|mgmt0")

Seen = Sequence[tuple[Output, list[Neighbour]]]


def add_cables(seen: Seen, draft: Draft, notes: Notes) -> None:
    everyone = [each for _, neighbours in seen for each in neighbours if _has_name(each)]
    names = _whole_names(everyone, [output.device for output, _ in seen], notes)
    names |= _namesakes(everyone, notes)
    for output, neighbours in seen:
        draft.source = output.source
        if not neighbours:
            notes.add("lists no LLDP or CDP neighbour", output.source)
        found: dict[tuple[End, End], Neighbour] = {}
        for each in neighbours:
            if not (host := names.get(each, each.host) if _has_name(each) else ""):
                what = "left out neighbours with a bare MAC address or no name, on"
                draft.note(what, each.local_port)
                continue
            if is_mac_address(each.port):
                draft.note("left out far ports that are a bare MAC address, from", each.local_port)
            far = End(host, None if is_mac_address(each.port) else each.port, is_hearsay=True)
            found[End(each.device or output.device, each.local_port), far] = each
        if not any(each.device for each in neighbours):
            device = draft.device(output.device, is_host=True)
            draft.lldp_files |= {} if output.stated_device else {device: output.source}
        for ends, is_for_management in zip(found, are_for_management(list(found)), strict=True):
            if is_for_management:
                draft.note("left out management ports", "--".join(map(str, ends)))
                continue
            near, far = (e._replace(node=draft.device(e.node, is_host=True)) for e in ends)
            draft.add_link(near, far)
            add_aliases(draft.nodes[far.node], map(routable, found[ends].addresses))


def _has_name(neighbour: Neighbour) -> bool:
    host = neighbour.host
    return not (is_mac_address(host) or host.casefold() in (*_NO_NAME, "localhost"))


def _whole_names(
    neighbours: Sequence[Neighbour], devices: Iterable[str], notes: Notes
) -> dict[Neighbour, str]:
    """IOS cuts a name to 20 characters. That does no harm if it only loses part of the domain."""
    whole = {*devices, *(each.host for each in neighbours if not each.is_cut)}
    names = {}
    for each in (each for each in neighbours if each.is_cut):
        fitting = [name for name in whole if name.casefold().startswith(each.host.casefold())]
        if len(fitting) == 1 or "." in each.host:
            names[each] = fitting[0] if len(fitting) == 1 else each.host.partition(".")[0]
        else:
            notes.add("names that may be cut, which `show lldp neighbors detail` has", each.host)
    return names


def _namesakes(neighbours: Sequence[Neighbour], notes: Notes) -> dict[Neighbour, str]:
    """A name of its own for each of several devices that announce one name, or else none."""
    by_name = defaultdict(list)
    for each in neighbours:
        by_name[host_labels(each.host)].append(each)
    names: dict[Neighbour, str] = {}
    for (name, *_), same in by_name.items():
        is_factory = name in FACTORY_NAMES
        # A MAC address in LLDP and a serial number in CDP may be of one device.
        chassis = {each: squeezed(each.chassis) for each in same if each.chassis != each.host}
        macs = {each: mark for each, mark in chassis.items() if is_mac_address(mark)}
        marks = macs or {each: mark for each, mark in chassis.items() if mark}
        if is_factory and not marks:
            marks = {each: min(each.addresses) for each in same if any(each.addresses)}
        if len(set(marks.values())) > 1 and not _are_ports_of_one(list(marks), is_factory):
            names |= {each: at_site(each.host, marks[each]) for each in marks}
            names |= {each: "" for each in same if each not in marks}
            notes.add("kept apart devices of one name", *(names[each] for each in marks))
        elif is_factory and not marks and len({(n.local_port, n.port) for n in same}) > 1:
            names |= dict.fromkeys(same, "")
            notes.add("left out neighbours that may be several, with the factory's name", name)
        elif len(set(marks.values())) > 1 and not all(any(each.addresses) for each in marks):
            notes.add("took for one Nexus, which has a chassis id for each port", same[0].host)
    return names


def _are_ports_of_one(same: Sequence[Neighbour], has_factory_name: bool) -> bool:
    """A Nexus announces each port's MAC address as its chassis id."""
    chassis_at = {(port_key(each.port), squeezed(each.chassis)) for each in same}
    if len(chassis_at) > len(dict(chassis_at)):
        return False
    if all(managed := [set(filter(routable, each.addresses)) for each in same]):
        return bool(set.intersection(*managed))
    return not has_factory_name and all(_NEXUS_PORT.fullmatch(each.port) for each in same)
