"""BGP neighbours in detail, as FRR, EOS, IOS, IOS XR, NX-OS and Junos print them."""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple

from faultd.errors import InputError
from faultd.formats.pasted import json_values
from faultd.inputs.importers.neighbours.records import Output, Record, first, json_records
from faultd.topology.spelling import as_address

COMMANDS = "`show ip bgp neighbors`, or on Junos `show bgp neighbor`"
WHY_NO_SUMMARY = f"a BGP summary, which does not say which sessions run over a link; use {COMMANDS}"
# Each thing's keys in JSON, squeezed, and its pattern in text.
_FIELDS = {
    "peer": (
        "hostforeign bgpneighboraddr peeraddress neighbor ipv6neighbor",
        r"(?:bgp neighbor (?:is|on \S+)|^ *peer:) ([^\s,]+)",
    ),
    "local": (
        "hostlocal localaddress localaddr localipv6addr updatesource",
        r"(?:local host:|local tcp address is| local:) ([^\s,]+)",
    ),
    "port": (
        "connectedif localinterfacename ifname",
        r"(?:bgp neighbor on|directly attached, interface|interface associated:|local interface:)"
        r" ([^\s,(]*[^\s,(:])",
    ),
    "peer_as": ("remoteas peeras asn", r"(?:remote|peer: \S+) as ([\d.]+)"),
    "local_as": ("localas localasn", r"local(?:: \S+)? as(?: is)? ([\d.]+)"),
    "peer_id": (
        "remoterouterid remoteid peerid routerid",
        r"(?:remote router id|peer id:) ([\d.]+)",
    ),
    "local_id": ("localrouterid localid", r"local (?:router id|id:) ([\d.]+)"),
    "peer_name": ("hostname", r"^ *hostname: (\S+)"),
    "local_name": ("advhostname", r"hostname capability:\s+advertised \(name: ([^\s,]+)"),
    "state": ("bgpstate peerstate state", r"(?:bgp state (?:=|is)|type: \w+ state:) (\w+)"),
    "vrf": (
        "vrf peercfgrti",
        r"(?:(?:bgp neighbor is|bgp version) .*, vrf|routing-instance:) ([^\s,]+)",
    ),
    "kind": ("link linktype peertype nbrexternallink", r"(\w+(?= link\b)|(?<=type: )\w+ternal)"),
    "hops": (
        "externalbgpnbrmaxhopsaway ttllimit maxttlhops ttl",
        r"(\d+(?= hops away)|(?<=^ttl is )\d+$|(?<=^ttl is )\d+(?=, (?!.*hops)))",
    ),
    "reach": (
        "bgpconnection sourceif bgpoptions",
        r"((?:non )?shared network|not in same link|using loopback|(?<=<)multihop)",
    ),
    "port_ipv4": ("nexthop", r"^ *nexthop: (\S+)"),
}
_PATTERNS = {field: re.compile(text, re.I | re.M) for field, (_, text) in _FIELDS.items()}
_PEER = re.compile(r"^[ \t]*+(?=BGP neighbor (?:is|on) |Peer: \S+ AS \d)", re.MULTILINE)
_JSON = re.compile(r'"(?:bgpState|bgp-peer|peerList|ROW_neighbor)"\s*+:')
SUMMARY = re.compile(
    r'bgp router identifier|bgp summary information|"(?:pfxRcd|prefixReceived|prefixreceived)"'
    r'|peer +as +inpkt|"peer-count"',
    re.IGNORECASE,
)
_VRF_HEADING = re.compile(r"^[ \t]*+Instance (\S+):$", re.MULTILINE)  # FRR's


class Session(NamedTuple):
    output: Output
    peer: str
    local: str
    port: str
    peer_as: str
    local_as: str
    peer_id: str
    local_id: str
    peer_name: str
    local_name: str
    vrf: str
    port_ipv4: str  # FRR gives it for a session over IPv6 too
    is_up: bool
    is_external: bool
    is_direct: bool  # over one link, and not between loopbacks


def looks_like_bgp(text: str) -> bool:
    return bool(_PEER.search(text) or _JSON.search(text))


def read_sessions(output: Output) -> list[Session]:
    records = list(_from_json(output) if _JSON.search(output.text) else _from_text(output.text))
    if not any(each["peer_id"] for each in records) and SUMMARY.search(output.text):
        raise InputError(f"{output.source}: {WHY_NO_SUMMARY}")
    return [_session(output, fields) for fields in records]


def _from_json(output: Output) -> Iterator[dict[str, str]]:
    def fields(record: Record) -> dict[str, str]:
        return {field: first(record, keys.split()) for field, (keys, _) in _FIELDS.items()}

    for value in json_values(output.text, output.source):
        for path, record in json_records(value, {"bgpstate", "peeraddress", "remoteas"}):
            found = fields(record)
            if "bgpstate" in record and path:  # FRR lists a peer by its address or port, by VRF
                found["vrf"] = "".join(path[-2:-1])
                found["peer"] = as_address(found["peer"]) or path[-1]
                found["port"] = "" if as_address(path[-1]) else path[-1]
            yield found


def _from_text(text: str) -> Iterator[dict[str, str]]:
    vrf = ""
    for number, paragraph in enumerate(_PEER.split(re.sub(r"[ \t]+", " ", text))):
        if number:
            found = {field: pattern.search(paragraph) for field, pattern in _PATTERNS.items()}
            fields = {field: match[1] if match else "" for field, match in found.items()}
            yield fields | {"vrf": fields["vrf"] or vrf}
        vrf = [vrf, *_VRF_HEADING.findall(paragraph)][-1]


def _session(output: Output, fields: dict[str, str]) -> Session:
    # Junos adds the TCP port, and an unnumbered peer's address may have the router's port.
    peer, _, port = fields["peer"].partition("+")[0].partition("%")
    local = re.split("[+%]", fields["local"])[0]
    is_up = fields["state"].casefold() == "established"
    if not fields["state"] or (
        is_up and not all(map(as_address, (peer, local, fields["peer_id"])))
    ):
        raise InputError(
            f"{output.source}: the BGP neighbour {fields['peer'][:80]} lacks its state, its router "
            f"id or an address, so the file is cut short or edited; copy all of {COMMANDS}"
        )
    fields = fields | {"peer": as_address(peer) or peer, "local": as_address(local) or ""}
    fields["port"] = "" if fields["port"].casefold().startswith("lo") else fields["port"] or port
    is_external = fields["kind"].casefold() in ("external", "ebgp", "true")
    is_direct = is_up and _is_direct(fields, is_external)
    texts = (fields[name] for name in Session._fields if name in fields)
    return Session._make([output, *texts, is_up, is_external, is_direct])


def _is_direct(fields: dict[str, str], is_external: bool) -> bool:
    reach = fields["reach"].casefold().replace(" ", "")
    peer, local = ip_address(fields["peer"]), ip_address(fields["local"])
    if re.search("nonshared|notinsame|loopback", reach):
        return bool(peer.is_link_local)
    if fields["port"] or peer.is_link_local or reach == "sharednetwork":
        return True
    are_ids = [fields["peer"] == fields["peer_id"], fields["local"] == fields["local_id"]]
    if is_external and fields["hops"] in ("", "0", "1") and "multihop" not in reach:
        return not all(are_ids)
    # Otherwise only the two ends of a /31, or between two ASes of a /30, are taken for a link's.
    return not any(are_ids) and int(peer) ^ int(local) in ((1, 3) if is_external else (1,))
