"""A network being put together from inventories, in which nothing is merged by accident."""

import math
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from faultd.topology.importers.writing import Imported
from faultd.topology.names import default_link_id, lookalikes
from faultd.topology.schema import MIN_COST, VERSION

NO_VALUE = ("", "\u2014", "-")  # NetBox shows an empty cell as a dash
_MOST_NAMES_IN_A_NOTE = 8


class End(NamedTuple):
    node: str
    port: str | None = None


class Draft:
    def __init__(self) -> None:
        self.nodes: dict[str, dict[str, Any]] = {}
        self.links: list[dict[str, Any]] = []
        self.source = ""  # the file being read
        self._cables: dict[tuple[End, End], dict[str, Any]] = {}
        self._copies: Counter[str] = Counter()
        self._notes: dict[str, list[str]] = {}

    def note(self, what: str, name: str) -> None:
        """Tell the user, in one line for all the names to which `what` happened."""
        self._notes.setdefault(f"{self.source}: {what}", []).append(name)

    def add_node(self, name: str, **keys: Any) -> str:
        """Add a node that is not any earlier one, and return its id."""
        node = name
        while node in self.nodes:
            self._copies[name] += 1
            node = f"{name}-{self._copies[name] + 1}"
        if node != name:
            self.note("renamed nodes whose name was taken", node)
        self.nodes[node] = {"id": node} | _given(keys)
        return node

    def device(self, name: str) -> str:
        """The node of that name, for formats in which a name says which device is meant."""
        return self.known(name) or self.add_node(_composed(name))

    def known(self, name: str) -> str | None:
        return next((each for each in (name, _composed(name)) if each in self.nodes), None)

    def add_address(self, node: str, cell: str) -> None:
        address = "" if cell in NO_VALUE else cell.partition("/")[0]
        if address and self.nodes[node].setdefault("address", address) != address:
            self.note("kept only a node's first address, and not", address)

    def add_link(self, first: End, second: End, name: str | None = None, **keys: Any) -> None:
        ends, ports = [first.node, second.node], [first.port or "", second.port or ""]
        if first.node == second.node:
            self.note("skipped links from a node to itself", first.node)
            return
        if all(ports):
            if (back := self._cables.get((second, first))) or (first, second) in self._cables:
                self.note("kept once the links listed twice", default_link_id(ends, ports))
                if back:
                    _add_way_back(back, keys.get("cost"))
                return
            keys = {"ports": ports} | keys
        elif any(ports):  # `ports` takes two, so a lone one is kept in the id
            sides = sorted(zip(ends, ports, strict=True))
            name = name or "--".join(f"{end}:{port}" if port else end for end, port in sides)
        self.links.append(_given({"id": name, "ends": ends} | keys))
        self._cables[first, second] = self.links[-1]

    def finish(self) -> Imported:
        """Write out the id of each parallel link, so that it does not depend on the order."""
        taken, copies, links = set(self.nodes), Counter[str](), []
        for link in self.links:
            default = default_link_id(link["ends"], link.get("ports"))
            name = wanted = link.get("id", default)
            while name in taken:
                copies[wanted] += 1
                name = f"{wanted}#{copies[wanted] + 1}"
            taken.add(name)
            links.append(link if name == default else {"id": name} | link | {"id": name})
        document = {"version": VERSION, "nodes": list(self.nodes.values()), "links": links}
        notes = [f"{what}: {_some(names)}" for what, names in self._notes.items()]
        costless = [default_link_id(link["ends"]) for link in links if "cost" not in link]
        if 0 < len(costless) < len(links):
            notes.append(f"links without a cost get 1, which may draw routes: {_some(costless)}")
        if pairs := lookalikes(self.nodes):
            notes.append(f"kept apart nodes whose names look alike: {_some(pairs)}")
        return Imported(document, notes)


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


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS spells an accent as a letter of its own


def _add_way_back(link: dict[str, Any], cost: Any) -> None:
    """Each router lists its own links, with the cost of leaving by them."""
    if cost and (there := link.setdefault("cost", cost)) != cost:
        link["cost"] = there if list in (type(there), type(cost)) else [there, cost]


def _given(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value not in (None, "", {}, [])}


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES_IN_A_NOTE
    return ", ".join(names[:_MOST_NAMES_IN_A_NOTE]) + (f" and {rest:,} more" if rest > 0 else "")
