"""A fresh inventory merged into a topology that someone has edited."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

from faultd.formats.editing import REMOVED, flow_text
from faultd.inputs.importers.combining.matching import (
    each_way,
    facing,
    match_links,
    match_nodes,
    transit_networks,
)
from faultd.inputs.importers.network import (
    ADDRESS_KEYS,
    Entry,
    Network,
    add_aliases,
    given,
    in_order,
    link_name,
    port_addresses,
    shared_addresses,
    with_ids,
)
from faultd.inputs.importers.notes import Notes
from faultd.topology.names import default_link_id
from faultd.topology.spelling import as_address, port_key


class Update:
    """What the routers know is replaced; what only a person can know is at most added to."""

    def __init__(self, document: Entry, link_ids: Sequence[str], notes: Notes) -> None:
        self.changes: list[str] = []
        self._document, self._notes = document, notes
        self._nodes: list[Any] = deepcopy(document.get("nodes", []))
        self._links: list[Any] = deepcopy(document.get("links", []))
        self._link_ids = link_ids

    def known(self) -> Network:
        links = [
            link | {"id": name} for link, name in zip(self._links, self._link_ids, strict=True)
        ]
        return deepcopy(Network(self._nodes, links))

    def merged(self, fresh: Network, prune: bool) -> Entry:
        """The document, with `REMOVED` in the place of what was pruned."""
        known = self.known()
        ids = match_nodes(known, fresh)
        links = _onto_known_lans(known, fresh, ids)
        on_links = {address for link in links for address in port_addresses(link)}
        by_id = {node["id"]: node for node in self._nodes}
        for node in fresh.nodes:
            if node["id"] in ids:
                self._change_node(
                    by_id[ids[node["id"]]], node, on_links, fresh.are_addresses_guessed
                )
        found = match_links(known.links, links)
        for position, other in sorted(found.fresh_of.items()):
            self._change_link(position, facing(links[other], self._links[position]["ends"]))
        self._notes.add(
            "cannot tell which of the topology's parallel links these are, so they change nothing; "
            "give those their `ports` or `addresses`",
            *(link_name(links[position]) for position in found.unsure),
        )
        present = {*ids.values(), *(end for link in links for end in link["ends"])}
        self._report_missing(sorted(found.missing), by_id.keys() - present, prune)
        self._release_moved_addresses(links)
        self._keep_link_ids()
        self._add([n for n in fresh.nodes if n["id"] not in ids], [links[i] for i in found.new])
        lists = {"nodes": self._nodes, "links": self._links}
        return self._document | {key: entries for key, entries in lists.items() if entries}

    def _change_node(
        self, node: Entry, fresh: Entry, on_links: Collection[str], is_guess: bool
    ) -> None:
        before = deepcopy(node)
        names = [fresh["id"], *fresh.get("aliases", ())]
        for key in ("address", "address6"):
            old, new = node.get(key), fresh.get(key)
            # A host name, or another of the node's addresses, was someone's choice.
            is_chosen = not as_address(old) or old in fresh.get("aliases", ()) or old in on_links
            if new and (not old or not (is_chosen or is_guess or new in on_links)):
                node[key] = new
            names.append(None if new in on_links else new)
        # An overload bit comes and goes. Which routers of a fabric are leaves does not.
        transit = node.get("transit", True)
        if self._document.get("routing") != "bgp" and fresh.get("transit", transit) != transit:
            node["transit"] = fresh["transit"]
        if fresh.get("probe") is not False:  # a transit network's name is of our own making
            add_aliases(node, names)
        if node.get("lat") is None and "lat" in fresh:
            node |= {"lat": fresh["lat"], "lon": fresh["lon"]}
        _add_labels(node, fresh)
        self._report("node", node["id"], before, node)

    def _change_link(self, position: int, fresh: Entry) -> None:
        link = self._links[position]
        before = deepcopy(link)
        if ports := fresh.get("ports"):
            pairs = zip(link.get("ports") or ports, ports, strict=True)
            link["ports"] = [old if port_key(old) == port_key(new) else new for old, new in pairs]
        for key in ADDRESS_KEYS:
            if (addresses := fresh.get(key)) and addresses != link.get("addresses"):
                pairs = zip(link.get(key) or addresses, addresses, strict=True)
                link[key] = [new or old for old, new in pairs]
        if (cost := fresh.get("cost")) and each_way(cost) != link.get("cost", [1, 1]):
            link["cost"] = cost
        if "area" in fresh:
            link["area"] = fresh["area"]
        if risks := fresh.get("shared_risks"):
            old = link.get("shared_risks", [])
            link["shared_risks"] = old + [risk for risk in risks if risk not in old]
        _add_labels(link, fresh)
        self._report("link", self._link_ids[position], before, link)

    def _report(self, noun: str, name: str, before: Entry, after: Entry) -> None:
        parts = [
            f"{key} {_shown(value)}" + (f" (was {_shown(before[key])})" if before.get(key) else "")
            for key, value in after.items()
            if value != before.get(key)
        ]
        if parts:
            self.changes.append(f"changed {noun} {name}: {', '.join(parts)}")

    def _report_missing(self, links: Sequence[int], nodes: set[str], prune: bool) -> None:
        """An agent's node always stays. So do its links, unless they have an area: no inventory of
        routers has the hosts that agents run on."""
        hosts = nodes & {agent["node"] for agent in self._document.get("agents", ())}
        self._notes.add(
            "kept nodes that the inventory lacks, since they have agents", *sorted(hosts)
        )
        gone = [
            (self._links, i, "link", self._link_ids[i])
            for i in links
            if self._links[i].get("area") or hosts.isdisjoint(self._links[i]["ends"])
        ]
        gone += [
            (self._nodes, position, "node", node["id"])
            for position, node in enumerate(self._nodes)
            if node["id"] in nodes and node["id"] not in hosts
        ]
        if prune:  # but not a node that such a host still hangs on
            doomed = {position for _, position, noun, _ in gone if noun == "link"}
            used = {
                e for i, link in enumerate(self._links) if i not in doomed for e in link["ends"]
            }
            gone = [each for each in gone if each[2] == "link" or each[3] not in used]
        for entries, position, noun, name in gone:
            if prune:
                entries[position] = REMOVED
            verdict = "removed {}" if prune else "kept {}, which is missing and may only be down"
            self.changes.append(verdict.format(f"{noun} {name}"))
        if gone and not prune:
            self._notes.add("to remove what is missing, add", "--prune")

    def _release_moved_addresses(self, fresh: Sequence[Entry]) -> None:
        """A link that is kept gives up an address that the routers now have on another."""
        kept = {i: link for i, link in enumerate(self._links) if link is not REMOVED}
        moved = shared_addresses([*kept.values(), *fresh])
        ends_of = {a: set(link["ends"]) for link in fresh for a in port_addresses(link)}
        for (position, link), key in product(kept.items(), ADDRESS_KEYS):
            if moved.intersection(addresses := link.get(key) or ()):
                before, ends = deepcopy(link), set(link["ends"])
                link[key] = [
                    None if a in moved and ends_of.get(a) != ends else a for a in addresses
                ]
                self._report("link", self._link_ids[position], before, link)

    def _keep_link_ids(self) -> None:
        """A link without an `id` is named by its ports, or by its place among parallel ones."""
        unnamed: Counter[str] = Counter()
        for position, (link, name) in enumerate(zip(self._links, self._link_ids, strict=True)):
            if link is REMOVED:
                continue
            default = default_link_id(link["ends"], link.get("ports"))
            number = f"#{unnamed[default] + 1}" if unnamed[default] else ""
            if not link.get("id") and name == default + number:
                unnamed[default] += 1
            else:
                link["id"] = name
            self._links[position] = in_order(link)

    def _add(self, nodes: Sequence[Entry], links: Sequence[Entry]) -> None:
        # Where a fabric's file marks no leaf, the cabling shows them all. One mark would end that.
        is_unmarked = not any(n is not REMOVED and "transit" in n for n in self._nodes)
        unsaid = {"transit": None} if is_unmarked and self._document.get("routing") == "bgp" else {}
        self._nodes += (in_order(given(node | unsaid)) for node in nodes)
        listed = [each["id"] for each in self._document.get("components", ())]
        ids = [node["id"] for node in self._nodes if node is not REMOVED]
        links = with_ids(links, [*ids, *listed, *self._link_ids])
        self._links += links
        self.changes += [f"added node {node['id']}" for node in nodes]
        self.changes += [f"added link {link_name(link)}" for link in links]


def _onto_known_lans(known: Network, fresh: Network, ids: dict[str, str]) -> list[Entry]:
    """The fresh links under the known ids. A transit network with all but two of its routers down
    shows as a link between those, and is still that network."""
    lans = transit_networks(known)
    spokes: dict[str | None, dict[str, Entry]] = defaultdict(dict)
    for link in known.links:
        for lan in lans.intersection(link["ends"]):
            for address in filter(None, link.get("addresses") or ()):
                spokes[address][lan] = link

    def translated(link: Entry) -> Iterator[Entry]:
        near, far = link.get("addresses") or (None, None)
        if shared := spokes[near].keys() & spokes[far].keys():
            yield from (spokes[address][min(shared)] for address in (near, far))
        else:
            yield link | {"ends": [ids.get(end, end) for end in link["ends"]]}

    return [each for link in fresh.links for each in translated(link)]


def _add_labels(entry: Entry, fresh: Entry) -> None:
    if labels := fresh.get("labels"):
        old = entry.get("labels") or {}
        entry["labels"] = old | {key: value for key, value in labels.items() if key not in old}


def _shown(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, float) for each in value):  # costs
        value = [int(each) if each.is_integer() else each for each in value]
        value = value[0] if len(set(value)) == 1 else value
    return flow_text(value)
