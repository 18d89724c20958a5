"""LLDP neighbours in the forms that `lldpcli show neighbors` and NAPALM give them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from faultd.errors import InputError
from faultd.formats.pasted import has_json, json_values

_LLDPCLI_TEXT = re.compile(r"^[ \t]*+(?:LLDP neighbors:|Interface: .{1,200}, via: )", re.I | re.M)
_JSON = re.compile(r'"(?:(?:get_)?lldp(?:_neighbors)?|remote_system_name)"\s*+:')
_NAPALM = re.compile(r'\[\s*+\{\s*+"(?:hostname|port)"\s*+:')
_MOST_WRAPPERS = 4  # such as Ansible's facts, or a host's name and then the getter's


class Neighbour(NamedTuple):
    local_port: str
    host: str  # either of these may be a MAC address, or empty
    port: str
    addresses: tuple[str, ...] = ()  # by which it is managed
    device: str = ""  # the one that sees it, if the file says


def looks_like_lldp(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_LLDPCLI_TEXT, _JSON, _NAPALM))


def read_neighbours(text: str, source: str) -> list[Neighbour]:
    try:
        if _LLDPCLI_TEXT.search(text):
            return list(_from_lldpcli_text(text, source))
        if not has_json(text):
            raise InputError(f"{source}: the JSON is cut short or broken: it has no beginning")
        return [each for value in json_values(text, source) for each in _from_json(value, [])]
    except TypeError as problem:
        raise InputError(
            f"{source}: not the neighbours that `lldpcli -f json0 show neighbors` "
            f"or NAPALM's get_lldp_neighbors gives: {problem}"
        ) from None


def _from_json(value: Any, wrappers: list[str]) -> Iterator[Neighbour]:
    for key, inner in _mapping(value).items():
        if key == "lldp":
            for section in _each(inner):
                yield from map(_from_lldpcli, _named(_mapping(section).get("interface"), "chassis"))
        elif isinstance(inner, list):
            names = [name for name in wrappers if not re.search("lldp|facts|^(out|result)$", name)]
            yield from (_from_napalm(key, _mapping(each), "".join(names[-1:])) for each in inner)
        elif isinstance(inner, dict) and len(wrappers) < _MOST_WRAPPERS:
            yield from _from_json(inner, [*wrappers, key])


def _from_napalm(port: str, found: dict[str, Any], device: str) -> Neighbour:
    if not found.keys() & {"hostname", "remote_system_name"}:
        raise TypeError(f"a neighbour on {port[:80]} has no `hostname`")
    host = found.get("hostname") or found.get("remote_system_name")
    far_port = found.get("port") or found.get("remote_port")
    host = _text(host or found.get("remote_chassis_id"))
    return Neighbour(port.strip(), host, _text(far_port), device=device)


def _from_lldpcli(interface: dict[str, Any]) -> Neighbour:
    chassis = next(_named(interface.get("chassis"), "id"), {})
    port = _first(interface.get("port"))
    host = _text(chassis.get("name")) or _text(chassis.get("id"))
    far_port = _port(
        _text(_first(port.get("id")).get("type")), *map(_text, map(port.get, ("id", "descr")))
    )
    addresses = tuple(map(_text, _each(chassis.get("mgmt-ip"))))
    return Neighbour(_text(interface.get("name")), host, far_port, addresses)


def _port(id_type: str, port_id: str, description: str) -> str:
    """lldpd announces a MAC address and Junos an index, with the port's name as its description."""
    is_unnamed = id_type == "mac" or (id_type == "local" and port_id.isdecimal())
    return description if is_unnamed and re.fullmatch(r"\S+", description) else port_id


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


def _first(value: Any) -> dict[str, Any]:
    return _mapping(next(iter(_each(value)), {}))


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"found {str(value)[:40]!r} in place of keys with values")
    return value


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        value = _first(value).get("value")
    if isinstance(value, list | dict):
        raise TypeError(f"found {str(value)[:40]!r} in place of text")
    return "" if value is None else str(value).strip()


def _from_lldpcli_text(text: str, source: str) -> Iterator[Neighbour]:
    blocks: list[dict[str, list[str]]] = []
    for line in text.split("\n"):
        label, _, value = line.partition(":")
        if (label := label.strip().casefold()) == "interface":
            blocks.append({})
        if blocks:
            blocks[-1].setdefault(label, []).append(value.strip())
    for block in blocks:
        first = {label: values[0] for label, values in block.items()}
        local_port = first["interface"].partition(",")[0]
        if "portid" not in first:
            raise InputError(f"{source}: cut short within the neighbour on {local_port[:80]}")
        id_type, _, port_id = first["portid"].partition(" ")
        host = first.get("sysname") or first.get("chassisid", "").partition(" ")[2]
        far_port = _port(id_type, port_id.strip(), first.get("portdescr", ""))
        yield Neighbour(local_port, host, far_port, tuple(block.get("mgmtip", ())))
