"""A network being put together from inventories, in which nothing is merged by accident."""

import math
import unicodedata
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from faultd.inputs.importers.inventories.cables import Cable, End, links_of, through_circuits
from faultd.inputs.importers.inventories.hosts import one_name_a_host
from faultd.inputs.importers.network import Entry, Network, add_aliases, given
from faultd.inputs.importers.notes import Notes
from faultd.topology.schema import MIN_COST

NO_VALUE = ("", "\u2014", "-")  # NetBox shows an empty cell as a dash


class AddressRow(NamedTuple):
    source: str
    name: str
    address: str
    site: str = ""
    port: str = ""
    is_router_id: bool = False  # which need not answer


class Draft:
    def __init__(self, notes: Notes) -> None:
        self.nodes: dict[str, Entry] = {}
        self.cables: list[Cable] = []
        self.address_rows: list[AddressRow] = []
        self.lldp_files: dict[str, str] = {}  # by the device that each is taken to be of
        self.source = ""  # the file being read
        self._notes = notes
        self._copies: Counter[str] = Counter()
        self._declared: set[str] = set()
        self._hosts: set[str] = set()
        self._at_sites: dict[str, set[str]] = defaultdict(set)

    def note(self, what: str, name: str) -> None:
        """Tell the user, in one line for all the names to which `what` happened."""
        self._notes.add(f"{self.source}: {what}", name)

    def add_node(self, name: str, **keys: Any) -> str:
        """Add a node that is not any declared earlier, and return its id."""
        node = name
        while node in self._declared:
            self._copies[name] += 1
            node = f"{name}-{self._copies[name] + 1}"
        if node != name:
            self.note("renamed nodes whose name was taken", node)
        self._declared.add(node)
        self.nodes.setdefault(node, {"id": node}).update(given(keys))
        return node

    def device(self, name: str, site: str = "", is_host: bool = False) -> str:
        """The node of that name, for formats in which a name says which device is meant.

        The name of a host, unlike a place's, is the same in any letter case.
        """
        node = name = name if name in self.nodes else composed(name)
        if site:
            self._at_sites[name].add(node := at_site(name, site))
        if is_host:
            self._hosts |= {name, node}
        self.nodes.setdefault(node, {"id": node})
        return node

    def add_address(self, node: str, cell: str) -> None:
        address = "" if cell in NO_VALUE else cell.partition("/")[0]
        if address and self.nodes[node].setdefault("address", address) != address:
            self.note("a node is probed at its first address, and not", address)
            add_aliases(self.nodes[node], [address])

    def add_link(self, first: End, second: End, name: str | None = None, **keys: Any) -> None:
        self.cables.append(Cable((first, second), self.source, given({"id": name} | keys)))

    def finish(self) -> Network:
        cables = self._rename(
            self._without_needless_sites(), through_circuits(self.cables, self._notes)
        )
        pairs = [(cable.ends[0].node, cable.ends[1].node) for cable in cables]
        renames = one_name_a_host(self.nodes, self._declared, self._hosts, pairs, self._notes)
        cables = self._rename(renames, cables)
        for spelling, name in renames.items():
            add_aliases(self.nodes[name], [spelling])
        self._note_unseen_devices(renames, cables)
        self._drop_shared_aliases()
        return Network(list(self.nodes.values()), links_of(cables, self._notes))

    def _note_unseen_devices(self, renames: dict[str, str], cables: list[Cable]) -> None:
        named = {cable.ends[1].node for cable in cables}
        named |= {cable.ends[0].node for cable in cables if not cable.is_hearsay}
        named |= {row.name for row in self.address_rows}
        for device, source in self.lldp_files.items():
            if renames.get(device, device) not in named:
                self._notes.add(
                    "no neighbour names these devices; each has the name of its file, "
                    "which must be its host name",
                    f"{device} ({source})",
                )

    def _drop_shared_aliases(self) -> None:
        """Such as the address of a container bridge, which many hosts announce."""
        uses = Counter(name for node in self.nodes.values() for name in node.get("aliases", ()))
        for node in self.nodes.values():
            add_aliases(node, [name for name in node.pop("aliases", ()) if uses[name] == 1])

    def _without_needless_sites(self) -> dict[str, str]:
        renames = {}
        for name, nodes in self._at_sites.items():
            if len(nodes) == 1:
                renames[min(nodes)] = name
            else:
                self._notes.add("kept apart devices of one name at several sites", *sorted(nodes))
        return renames

    def _rename(self, renames: dict[str, str], cables: list[Cable]) -> list[Cable]:
        nodes: dict[str, Entry] = {}
        for old, node in self.nodes.items():
            name = renames.get(old, old)
            earlier = nodes.get(name, {})
            nodes[name] = node | earlier | {"id": name}
            add_aliases(nodes[name], [node.get("address"), *node.get("aliases", ())])
        self.nodes = nodes
        return [cable.renamed(renames) for cable in cables]


def at_site(name: str, site: str) -> str:
    return f"{name}@{composed(site)}"


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS spells an accent as a letter of its own


def number_in(value: Any, lowest: float, highest: float) -> float | None:
    """The value as a number, whole where it can be, or None if it is none in that range."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    if math.isnan(number) or not lowest <= number <= highest:
        return None
    return int(number) if number.is_integer() else number


def usable_cost(value: Any) -> float | None:
    return number_in(value, MIN_COST, 10**12)
