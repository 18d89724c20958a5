"""LLDP and CDP neighbours, as routers, lldpd and NAPALM print them."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from textfsm import TextFSM  # type: ignore[import-untyped]

from faultd.errors import InputError
from faultd.formats.pasted import has_json, json_values
from faultd.inputs.importers.inventories.draft import composed
from faultd.inputs.importers.inventories.link_columns import is_link_header
from faultd.inputs.importers.neighbours.records import (
    Output,
    Record,
    first,
    json_records,
    squeezed,
)
from faultd.inputs.importers.neighbours.tables import Column, columns_of, rows_under
from faultd.topology.spelling import is_mac_address

# What vendors call each thing, in tables, JSON and templates alike. The first that is there counts.
_NAMES = {
    "local": "localinterface localintf localintrfce lldplocalinterface lldplocalport localport "
    "lclport locportid lportid intfid localportid lldplocalportid interface",
    "host": "remotesystemname lldpremotesystemname neighborsystemname remotesysname systemname "
    "sysname "
    "neighborname neighbordeviceid neighbordevice neighbordev remotedevice remotehost remhostname "
    "hostname host deviceid neighbor",
    "port": "neighborportid neighborport remoteportid lldpremoteportid remoteport remportid portid "
    "portinfo interfaceidv2 interfaceid neighborintf neighborinterface",
    "description": "portdescription portdescr portdesc remoteportdescr remoteportdescription "
    "lldpremoteportdescription interfacedescription neighborportdescription "
    "neighborinterfacedescription neighborinterface",
    "chassis": "remotechassisid lldpremotechassisid neighborchassisid remchassisid chassisid",
    "addresses": "mgmtip mgmtaddr mgmtaddress managementip v4mgmtaddr v4addr address "
    "lldpremotemanagementaddress remotemgmtipv4address",
    "seconds": "holdtime holdtme hldtme ttl exptime",
}
_FIELDS = {field: names.split() for field, names in _NAMES.items()}
_TITLES = {*" ".join(_NAMES.values()).split(), "parentinterface"}
# Those of ntc-templates for the forms with a paragraph, or a box, for each neighbour.
_TEMPLATES = """
    cisco_ios_show_lldp_neighbors_detail cisco_nxos_show_lldp_neighbors_detail
    cisco_xr_show_lldp_neighbors_detail arista_eos_show_lldp_neighbors_detail
    cisco_ios_show_cdp_neighbors_detail cisco_nxos_show_cdp_neighbors_detail
    cisco_xr_show_cdp_neighbors_detail aruba_aoscx_show_lldp_neighbors-info_detail
    hp_procurve_show_lldp_info_remote-device_detail huawei_vrp_display_lldp_neighbor
    hp_comware_display_lldp_neighbor-information_verbose ciena_saos_lldp_show_neighbors
    brocade_fastiron_show_lldp_neighbors_detail alcatel_aos_show_lldp_remote-system
    allied_telesis_awplus_show_lldp_neighbors_detail paloalto_panos_show_lldp_neighbors_all
"""
_LINES_THAT_CHOOSE_A_TEMPLATE = 300

_JSON = re.compile(
    r'"(?:\w{0,20}lldp[\w-]{0,30}|remote_system_name|TABLE_(?:nbor|cdp)\w*)"\s*+:'
    r'|\[\s*+\{\s*+"(?:hostname|port)"\s*+:'
)
_LABELLED = re.compile(  # lldpcli's and Junos's paragraphs, for which there is no template
    r"^[ \t]*+(?:LLDP neighbors:|Interface: .{1,200}, via: |LLDP Neighbor Information:)", re.M
)
_PARAGRAPH = re.compile(
    r"^[ \t+-]*+(?:\|.{0,80}\| *)?"
    r"(?:(?:neighbor )?chassis[ -]?id(?: \(.{1,30}\))?|device id)[ .]*+:",
    re.I | re.M,
)
_TOTAL = re.compile(r"total (?:cdp )?entries displayed ?: *(\d{1,9})", re.IGNORECASE)
_AFTER_A_TABLE = re.compile(r"total |number of|capability codes|\S*[#>$]|\[.*\][#$]", re.I)
_CUT = re.compile(r"(\.\.\.|\*)$")  # as HP, Dell and Nokia end a cell that was too long
_MAYBE_HEADER = re.compile(r"port|intf|interface", re.IGNORECASE)
COMMANDS = "`show lldp neighbors`, `lldpcli -f json0 show neighbors` or NAPALM's get_lldp_neighbors"


class Neighbour(NamedTuple):
    local_port: str
    host: str  # either of these may be a MAC address, or empty
    port: str
    chassis: str = ""
    addresses: tuple[str, ...] = ()  # by which it is managed
    device: str = ""  # the one that sees it, if the file says
    is_cut: bool = False  # `host` filled its column


def looks_like_lldp(text: str) -> bool:
    patterns = (_JSON, _LABELLED, _PARAGRAPH, _TOTAL)
    return any(p.search(text) for p in patterns) or any(map(_header, text.split("\n", 200)[:200]))


def read_neighbours(output: Output) -> list[Neighbour]:
    text, source = output.text, output.source
    if _LABELLED.search(text):
        return list(_from_labels(text, source))
    if _JSON.search(text):
        if not has_json(text):
            raise InputError(f"{source}: the JSON is cut short or broken: it has no beginning")
        try:
            return [each for value in json_values(text, source) for each in _from_json(value)]
        except TypeError as problem:
            raise InputError(f"{source}: not the JSON of {COMMANDS}: {problem}") from None
    stated = sum(map(int, _TOTAL.findall(text)))
    if paragraphs := len(_PARAGRAPH.findall(text)):
        found, stated = _from_paragraphs(text), max(stated, paragraphs)
    else:
        found = list(_from_tables(text.split("\n"), source))
    if len(found) < stated:
        raise InputError(
            f"{source}: lists {stated} LLDP or CDP neighbours, of which {len(found)} can be read "
            f"with both their ports; it is cut short, or in an unknown form. Use {COMMANDS}"
        )
    return found


def _neighbour(record: Record, local_port: str = "") -> Neighbour:
    local, host, port, description, chassis = (
        first(record, _FIELDS[field]).strip('"')
        for field in ("local", "host", "port", "description", "chassis")
    )
    if port or description:  # a bare `port` is whichever end has no other name
        local = local or first(record, ["port", "name"])
    else:
        port = first(record, ["port"])
    port = re.sub(r"^([\dc/]+), .*", r"\1", port)  # SR OS adds the port's description
    port = "" if _CUT.search(port) else port
    # lldpd announces a MAC address and Junos an index, with the port's name as its description.
    is_unnamed = not port or is_mac_address(port) or (port.isdecimal() and int(port[:9]) > 99)
    if is_unnamed and re.fullmatch(r"\S*[^\s.]", description):
        port = description
    if serial := re.fullmatch(r"(.+)\((\w{6,})\)", host or chassis):  # NX-OS's name in CDP
        host, chassis = serial.groups()
    addresses = tuple(each for name in _FIELDS["addresses"] for each in record.get(name, ()))
    local, port = (
        re.sub(r"^([A-Za-z-]+) (?=\d\S*$)", r"\1", p) for p in (local or local_port, port)
    )
    name = composed(host or chassis)
    return Neighbour(
        local, _CUT.sub("", name), port, chassis, addresses, "", bool(_CUT.search(name))
    )


def _header(line: str) -> list[Column]:
    columns = columns_of(line, _TITLES) if _MAYBE_HEADER.search(line) and "," not in line else []
    titles = {column.title for column in columns}
    wanted = ([*_FIELDS["local"], "port", "name"], _FIELDS["host"], _FIELDS["port"])
    if not all(titles.intersection(names) for names in wanted):
        return []
    # A table with a column for each end's device is one of links.
    return [] if is_link_header(list(map(squeezed, re.split(r"[\t|]", line)))) else columns


def _from_tables(lines: Sequence[str], source: str) -> Iterator[Neighbour]:
    """The templates for these tables pass over rows that they do not expect, in silence."""

    def fits(record: Record) -> bool:
        seconds = [record[name][0] for name in _FIELDS["seconds"] if name in record]
        each = _neighbour(record)
        is_port = re.fullmatch(r"(?=.*\d|[a-z])[^\s#>$@]+", each.local_port)
        return bool(is_port and (each.host or each.port)) and all(map(str.isdecimal, seconds))

    headers = {n: columns for n, line in enumerate(lines) if (columns := _header(line))}
    for (start, columns), end in zip(headers.items(), [*headers, len(lines)][1:], strict=True):
        is_host_first = columns[0].title in _FIELDS["host"]
        for row in rows_under(lines[start], lines[start + 1 : end], columns, fits):
            if row.cells:
                each = _neighbour(row.cells)
                yield each._replace(is_cut=each.is_cut or (row.is_cut and is_host_first))
            elif _AFTER_A_TABLE.match(row.text):
                break
            elif re.search(r"\d[/:]\w|^\S*\d  ", row.text):  # a port or a MAC address
                raise InputError(f"{source}: this row is cut short, or askew: {row.text[:120]}")


def _from_paragraphs(text: str) -> list[Neighbour]:
    """By the template that makes the most of them, since the text does not name its vendor."""

    def read(template: TextFSM, text: str) -> list[Neighbour]:
        template.Reset()
        records = (
            {squeezed(k): v if isinstance(v, list) else [v.strip()] for k, v in row.items()}
            for row in template.ParseTextToDicts(text)
        )
        return [each for each in map(_neighbour, records) if each.local_port and each.port]

    def merit(template: TextFSM) -> tuple[int, int]:
        found = read(template, beginning)
        return len(found), sum(len(set(filter(None, each[:5]))) for each in found)

    text += "\n\n" + "-" * 48 + "\n"  # which ends the last paragraph
    beginning = "\n".join(text.split("\n")[:_LINES_THAT_CHOOSE_A_TEMPLATE])
    return read(max(_templates(), key=merit), text)


@cache
def _templates() -> list[TextFSM]:
    """They are made to pass over prompts, and the spaces that a pager leaves before a line."""
    folder = files("ntc_templates") / "templates"
    texts = ((folder / f"{name}.textfsm").read_text() for name in _TEMPLATES.split())
    texts = (re.sub(r"(?m)^.*-> Error.*\n?", "", text) for text in texts)
    return [
        TextFSM(io.StringIO(re.sub(r"(?m)^( +\^)(?=[\w[-]|\\[|+]|\$\$)", r"\1\\s*", t)))
        for t in texts
    ]


def _from_labels(text: str, source: str) -> Iterator[Neighbour]:
    records: list[Record] = []
    for line in text.split("\n"):
        label, _, value = line.partition(":")
        if (label := squeezed(label[:80])) in ("interface", "localinterface"):
            records.append({})
            value = value.partition(",")[0]
        if records:
            value = re.sub(r"^(mac|ifname|ifalias|local|ip) ", "", value.strip())
            records[-1].setdefault(label, []).append(value)
    for record in records:
        if "portid" not in record:
            port = _neighbour(record).local_port[:80]
            raise InputError(f"{source}: cut short within the neighbour on {port}")
        yield _neighbour(record)


def _from_json(value: Any) -> Iterator[Neighbour]:
    if isinstance(value, dict) and "lldp" in value:
        sections = [_mapping(section) for section in _each(value["lldp"])]
        if all(section.keys() <= {"interface"} for section in sections):
            for section in sections:
                yield from map(_from_lldpcli, _named(section.get("interface"), "chassis"))
            return
    for path, record in json_records(value, {*_FIELDS["host"], *_FIELDS["chassis"], "port"}):
        # NAPALM and EOS list neighbours under their port, and Ansible all that under the device.
        names = [key for key in path if not re.search("lldp|facts|^(out|result|ansible)", key)]
        each = _neighbour(record)
        if not each.local_port and names:
            each = _neighbour(record, names[-1].strip())._replace(device="".join(names[-2:-1]))
        if not (each.local_port and record.keys() & {*_FIELDS["host"], *_FIELDS["chassis"]}):
            raise TypeError(f"a neighbour under {'.'.join(path)[:80]} has no name or no port")
        yield each


def _from_lldpcli(interface: dict[str, Any]) -> Neighbour:
    chassis = next(_named(interface.get("chassis"), "id"), {})
    port = _mapping(next(iter(_each(interface.get("port"))), {}))
    fields = {"interface": interface.get("name"), "mgmtip": chassis.get("mgmt-ip")}
    fields |= {"sysname": chassis.get("name"), "chassisid": chassis.get("id")}
    fields |= {"portid": port.get("id"), "portdescr": port.get("descr")}
    return _neighbour({name: list(map(_text, _each(value))) for name, value in fields.items()})


def _named(value: Any, own_key: str) -> Iterator[dict[str, Any]]:
    """`-f json` makes a key of a thing's name, if it has one, where `json0` has `name`."""
    for each in map(_mapping, _each(value)):
        if own_key in each:
            yield each
        else:
            yield from ({"name": name} | _mapping(inner) for name, inner in each.items())


def _each(value: Any) -> list[Any]:
    """`-f json` has no list round a single item."""
    return [] if value is None else value if isinstance(value, list) else [value]


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"found {str(value)[:40]!r} in place of keys with values")
    return value


def _text(value: Any) -> str:
    value = value.get("value") if isinstance(value, dict) else value
    if isinstance(value, list | dict):
        raise TypeError(f"found {str(value)[:40]!r} in place of text")
    return "" if value is None else str(value).strip()
