"""A network's OSPF database, printed as each system prints it."""

import json
from dataclasses import dataclass, field
from ipaddress import ip_interface

_WORDS = {
    "p2p": ("another Router (point-to-point)", "Neighboring Router ID", "PointToPoint (1)"),
    "transit": ("a Transit Network", "Designated Router address", "Transit (2)"),
    "stub": ("a Stub Network", "Network/subnet number", "Stub (3)"),
    "virtual": ("a Virtual Link", "Neighboring Router ID", "Virtual (4)"),
}
_JSON_KEYS = {"transit": "designatedRouterAddress", "stub": "networkAddress"}


@dataclass
class Area:
    id: str = "0.0.0.0"
    entries: dict = field(default_factory=dict)  # by router: (type, id, data, cost)
    networks: dict = field(default_factory=dict)  # by designated address: (length, routers)
    ages: dict = field(default_factory=dict)
    borders: set = field(default_factory=set)
    sequence: int = 0x80000005

    def entry(self, router, *entry):
        self.entries.setdefault(router, []).append(entry)
        return self

    def stub(self, router, prefix, cost=1):
        network = ip_interface(prefix).network
        return self.entry(router, "stub", str(network[0]), str(network.netmask), cost)

    def loopbacks(self, *routers):
        for router in routers:
            self.stub(router, router)
        return self

    def link(self, near, far):
        """Each end is (router, its address with the prefix length or an index, cost)."""
        for (router, port, cost), other in ((near, far), (far, near)):
            self.entry(router, "p2p", other[0], port.partition("/")[0], cost)
            if "/" in port:
                self.stub(router, port, cost)
        return self

    def lan(self, *ends):
        """The first is the designated router."""
        designated, _, length = ends[0][1].partition("/")
        self.networks[designated] = (int(length), [router for router, _, _ in ends])
        for router, port, cost in ends:
            self.entry(router, "transit", designated, port.partition("/")[0], cost)
        return self


def _heading(area, name, lsa_id, length):
    return (
        f"  LS age: {area.ages.get(lsa_id, 40)}\n  Options: (No TOS-capability, DC)\n"
        f"  LS Type: {name}\n  Link State ID: {lsa_id}\n  Advertising Router: {lsa_id}\n"
        f"  LS Seq Number: {area.sequence:08X}\n  Checksum: 0x1A2B\n  Length: {length}"
    )


def cisco(*areas, networks=True):
    printer = next(iter(areas[0].entries))
    lines = [f"            OSPF Router with ID ({printer}) (Process ID 1)\n"]
    for area in areas:
        lines.append(f"\t\tRouter Link States (Area {int(ip_interface(area.id).ip)})\n")
        for router, entries in area.entries.items():
            lines += [
                _heading(area, "Router Links", router, 24 + 12 * len(entries)),
                *["  Area Border Router"] * (router in area.borders),
                f"  Number of Links: {len(entries)}\n",
            ]
            for kind, link_id, data, cost in entries:
                data_name = "Network Mask" if kind == "stub" else "Router Interface address"
                lines.append(
                    f"    Link connected to: {_WORDS[kind][0]}\n"
                    f"     (Link ID) {_WORDS[kind][1]}: {link_id}\n"
                    f"     (Link Data) {data_name}: {data}\n"
                    f"      Number of MTID metrics: 0\n       TOS 0 Metrics: {cost}\n"
                )
    for area in areas if networks else ():
        lines.append(f"\t\tNet Link States (Area {area.id})\n")
        for designated, (length, routers) in area.networks.items():
            lines += [
                _heading(area, "Network Links", designated, 24 + 4 * len(routers)),
                f"  Network Mask: /{length}",
            ]
            lines += [f"\tAttached Router: {router}" for router in routers]
    return "\n".join(lines) + "\n"


def frr(*areas):
    text = cisco(*areas).replace(" (Process ID 1)", "").replace("Metrics:", "Metric:")
    text = text.replace("Router Links", "router-LSA").replace("Network Links", "network-LSA")
    text = text.replace("Area Border Router", "Flags: 0x1 : ABR")
    return text.replace("a Stub", "Stub").replace("Network/subnet number", "Net")


def junos(*areas):
    lines, printer = [], next(iter(areas[0].entries))
    for area in areas:
        lines.append(f"\n    OSPF database, Area {area.id}\n Type  ID  Adv Rtr  Seq  Age  Opt  Len")
        for router, entries in area.entries.items():
            own, age = " *"[router == printer], area.ages.get(router, 40)
            lines.append(
                f"Router  {own}{router}  {router}  0x{area.sequence:08x}  {age}  0x22 0xa 48"
            )
            lines.append(f"  bits 0x{2 + (router in area.borders)}, link count {len(entries)}")
            for kind, link_id, data, cost in entries:
                lines.append(f"  id {link_id}, data {data}, Type {_WORDS[kind][2]}")
                lines.append(f"    Topology count: 0, Default metric: {cost}")
            lines.append("  Topology default (ID 0)\n      Metric: 999, Bidirectional")
        for designated, (length, routers) in area.networks.items():
            size = 24 + 4 * len(routers)
            lines.append(f"Network  {designated}  {routers[0]}  0x80000001  40  0x22 0xa {size}")
            lines.append(f"  mask {ip_interface(f'{designated}/{length}').netmask}")
            lines += [f"  attached router {router}" for router in routers]
    return "\n".join(lines) + "\n"


def _json_link(kind, link_id, data, cost):
    return {
        "linkType": _WORDS[kind][0],
        _JSON_KEYS.get(kind, "neighborRouterId"): link_id,
        "networkMask" if kind == "stub" else "routerInterfaceAddress": data,
        "tos0Metric": cost,
    }


def frr_json(*areas):
    routers, networks = {}, {}
    for area in areas:
        routers[area.id] = [
            {
                "lsaAge": area.ages.get(router, 40),
                "linkStateId": router,
                "lsaSeqNumber": f"{area.sequence:08x}",
                "flags": 2 + (router in area.borders),
                "numOfLinks": len(entries),
                "routerLinks": {f"link{n}": _json_link(*each) for n, each in enumerate(entries)},
            }
            for router, entries in area.entries.items()
        ]
        networks[area.id] = [
            {"linkStateId": key, "networkMask": length, "attchedRouters": dict.fromkeys(each, 1)}
            for key, (length, each) in area.networks.items()
        ]
    printer = {"routerId": next(iter(areas[0].entries))}
    outputs = [{"routerLinkStates": {"areas": routers}}, {"networkLinkStates": {"areas": networks}}]
    return "".join(json.dumps(printer | output, indent=2) + "\n" for output in outputs)


FORMS = [cisco, frr, junos, frr_json]
