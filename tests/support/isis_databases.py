"""IS-IS databases in the forms that routers print them."""

from collections import defaultdict
from ipaddress import ip_interface


class Level:
    """One level's database. With `te`, links have their addresses."""

    def __init__(self, number=2, area="49.0001", te=True):
        self.number, self.area, self.te = number, area, te
        self.neighbours = defaultdict(list)  # node: (node, metric, own address, far address)
        self.prefixes = defaultdict(list)
        self.addresses = defaultdict(list)  # the loopback first
        self.overloaded, self.purged = set(), set()
        self.sequence = 17

    def router(self, name, *loopbacks):
        for address in loopbacks:
            self.prefix(name, ip_interface(address).network, 10)
            self.addresses[f"{name}.00"].append(address)
        return self

    def prefix(self, name, prefix, metric):
        self.prefixes[f"{name}.00"].append((str(prefix), metric))
        return self

    def _port(self, end, to, far=None):
        name, address, metric = end
        own, far = (each and each.partition("/")[0] for each in (address, far))
        self.neighbours[f"{name}.00"].append(
            (to, metric, *((own, far) if self.te else (None, None)))
        )
        if address:
            self.prefix(name, ip_interface(address).network, metric)
            self.addresses[f"{name}.00"].append(own)

    def link(self, one, other):
        """Each end is a router's name, its address or None, and its metric."""
        for near, far in ((one, other), (other, one)):
            self._port(near, f"{far[0]}.00", far[1])
        return self

    def lan(self, *ends):
        pseudonode = f"{ends[0][0]}.{len(self.neighbours[f'{ends[0][0]}.00']) % 255 + 1:02x}"
        for end in ends:
            self._port(end, pseudonode)
            self.neighbours[pseudonode].append((f"{end[0]}.00", 0, None, None))
        return self

    def lsps(self):
        """A router's last link is in a second fragment."""
        for node in sorted(self.neighbours):
            name, listed = node[:-3], self.neighbours[node]
            life, bit = 0 if name in self.purged else 1100, int(name in self.overloaded)
            if not node.endswith(".00"):
                yield f"{node}-00", life, 0, None, listed, []
                continue
            yield f"{node}-00", life, bit, name, listed[:-1], self.prefixes[node]
            yield f"{node}-01", life, 0, None, listed[-1:], []

    def loopback(self, name):
        return self.addresses[f"{name}.00"][0]


def _under(label_own, label_far, own, far):
    return [f"{label}{a}" for label, a in ((label_own, own), (label_far, far)) if a]


def ios(*levels, xr=False):
    lines = [] if xr else ["Tag core:"]
    for level in levels:
        n = level.number
        lines.append(
            f"IS-IS core (Level-{n}) Link State Database"
            if xr
            else f"IS-IS Level-{n} Link State Database:"
        )
        lines.append("LSPID                 LSP Seq Num  LSP Checksum  LSP Holdtime/Rcvd  ATT/P/OL")
        for lsp, life, bit, name, neighbours, prefixes in level.lsps():
            lines.append(
                f"{lsp:21} {level.sequence:#010x}   0x1a2b   {life}{' ' * xr}/1200   0/0/{bit}"
            )
            if name:
                lines += [f"  Area Address: {level.area}", f"  Hostname: {name}"]
            for node, metric, own, far in neighbours:
                lines.append(f"  Metric: {metric:<10} IS-Extended {node}")
                lines += _under("    Interface IP Address: ", "    Neighbor IP Address: ", own, far)
                other = "MT (IPv6 Unicast) IS-Extended" if xr else "IS (MT-IPv6)"
                lines.append(f"  Metric: {metric:<10} {other} {node}")
            lines += [f"  IP Address:   {level.loopback(name)}"] if name else []
            for prefix, metric in prefixes:
                kind = "IPv6" if ":" in prefix else "IP-Extended" if xr else "IP"
                lines.append(f"  Metric: {metric:<10} {kind} {prefix}")
        lines += [f" Total Level-{n} LSP count: {len(list(level.lsps()))}     Local: 1"] * xr
    return "\n".join(lines) + "\n"


def xr(*levels):
    return ios(*levels, xr=True)


def nxos(*levels):
    lines = ["IS-IS Process: core LSP database VRF: default"]
    for level in levels:
        lines.append(f"IS-IS Level-{level.number} Link State Database")
        for lsp, life, bit, name, neighbours, prefixes in level.lsps():
            lines.append(f"  {lsp:21} {level.sequence:#010x}   0x1A2B    {life}       0/0/{bit}/3")
            if name:
                lines += [
                    f"    Area Address  :  {level.area}",
                    f"    Hostname      :  {name}  Length : 5",
                ]
                lines.append(f"    Router ID     :  {level.loopback(name)}")
            for node, metric, own, far in neighbours:
                lines.append(f"    Extended IS   :  {node:18} Metric : {metric}")
                lines += _under(
                    "      Interface IP Address :  ", "      IP Neighbor Address :  ", own, far
                )
            for number, (node, metric, *_) in enumerate(neighbours):
                lines.append(
                    f"{'' if number else '    MtExtend IS   :':21}{node:18} Metric : {metric}"
                )
            for prefix, metric in prefixes:
                label = "" if ":" in prefix else "    Extended IP   :"
                lines.append(f"{label:21}{prefix:>18}  Metric : {metric}          (U)")
    return "\n".join(lines) + "\n"


def eos(*levels):
    lines = ["IS-IS Instance: core VRF: default"]
    for level in levels:
        lines.append(f"  IS-IS Level {level.number} Link State Database")
        for lsp, life, bit, name, neighbours, prefixes in level.lsps():
            flags = "<DBOverload>" if bit else "<>"
            lines.append(
                f"    {lsp:24} {level.sequence}  20334  {life}  118 L{level.number}  {flags}"
            )
            if name:
                lines += [f"      Hostname: {name}", f"      Area addresses: {level.area}"]
                lines += [
                    f"      Interface address: {a}" for a in level.addresses[f"{name}.00"][::-1]
                ]
            for node, metric, own, far in neighbours:
                lines.append(f"      IS Neighbor          : {node:19} Metric: {metric}")
                lines += _under(
                    "        IPv4 Interface Address: ", "        IPv4 Neighbor Address: ", own, far
                )
            lines += [
                f"      Reachability         : {p} Metric: {m} Type: 1 Up" for p, m in prefixes
            ]
    return "\n".join(lines) + "\n"


def junos(*levels):
    lines = []
    for level in levels:
        lines += [f"IS-IS level {level.number} link-state database:", ""]
        for lsp, life, bit, name, neighbours, prefixes in level.lsps():
            lines.append(
                f"{lsp} Sequence: {level.sequence:#x}, Checksum: 0xc72a, Lifetime: {life} secs"
            )
            lines += [f"   IS neighbor: {n:28} Metric: {m:8}" for n, m, *_ in neighbours]
            lines += [
                f"  Header: LSP ID: {lsp}, Length: 122 bytes",
                f"    Remaining lifetime: {life} secs, Level: {level.number}, Interface: 331",
                f"    Checksum: 0x4c04, Sequence: 0x5, Attributes: 0x3 <L1 L2{' Overload' * bit}>",
                "  TLVs:",
            ]
            if name:
                lines += [f"    Area address: {level.area} (3)", f"    Hostname: {name}"]
            for node, metric, *_ in neighbours:
                lines.append(
                    f"    IS neighbor: {node}, Internal, Metric: default {min(metric, 63)}"
                )
            for node, metric, own, far in neighbours:
                lines.append(f"    IS extended neighbor: {node}, Metric: default {metric}")
                lines += _under("      IP address: ", "      Neighbor's IP address: ", own, far)
            lines += [f"    IP address: {level.loopback(name)}"] if name else []
            for prefix, metric in prefixes:
                kind = "IPv6" if ":" in prefix else "IP extended"
                lines.append(f"    {kind} prefix: {prefix} metric {metric} up")
            lines += ["  No queued transmissions", ""]
    return "\n".join(lines) + "\n"


def frr(*levels, hostnames=True):
    """It cuts names in the heads of LSPs, and gives a link's far address only."""
    names = dict.fromkeys(node[:-3] for level in levels for node in sorted(level.neighbours))
    ids = {name: f"0000.0000.{number:04x}" for number, name in enumerate(sorted(names), 1)}
    lines = ["Area core:"]
    for level in levels:
        lines.append(f"IS-IS Level-{level.number} link-state database:")
        for lsp, life, bit, name, neighbours, prefixes in level.lsps():
            head = lsp[:-6][:14] + lsp[-6:]
            lines.append(
                f"{head:24} 112   {level.sequence:#010x}  0x9fd7    {life or '(42)'}    0/0/{bit}"
            )
            if name:
                lines += [f"  Area Address: {level.area}", f"  Hostname: {name}"]
            for node, metric, _, far in neighbours:
                lines.append(
                    f"  Extended Reachability: {ids[node[:-3]]}{node[-3:]} (Metric: {metric})"
                )
                lines += _under("", "    Remote Interface IP Address(es): ", None, far)
            lines += [f"  IPv4 Interface Address: {level.loopback(name)}"] if name else []
            for prefix, metric in prefixes:
                kind = "IPv6" if ":" in prefix else "Extended IP"
                lines.append(f"  {kind} Reachability: {prefix} (Metric: {metric})")
        lines.append(f"    {len(list(level.lsps()))} LSPs")
    if hostnames:
        lines.append("Level  System ID      Dynamic Hostname")
        lines += [f"2      {system_id} {name}" for name, system_id in ids.items()]
    return "\n".join(lines) + "\n"


FORMS = [ios, xr, nxos, eos, junos, frr]
