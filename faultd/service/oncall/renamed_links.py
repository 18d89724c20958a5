"""Remembers the links of the last topology, so that history follows a link to its new id."""

from dataclasses import dataclass, field

import pydantic

from faultd.topology.model import Link, Topology
from faultd.topology.renames import renamed_links


@dataclass
class _Stored:
    links: tuple[Link, ...] = ()
    present_ids: dict[str, str] = field(default_factory=dict)


_STORED = pydantic.TypeAdapter(_Stored)


class RenamedLinks:
    def __init__(self, stored: bytes = b"") -> None:
        self._known = _STORED.validate_json(stored or b"{}")
        self.present_ids = self._known.present_ids  # by each earlier id
        self.document = stored

    def follow(self, topology: Topology) -> dict[str, str]:
        """Returns the renames since the topology before."""
        if topology.links == self._known.links:
            return {}
        renames = renamed_links(self._known.links, topology.links)
        chained = {old: renames.get(new, new) for old, new in self.present_ids.items()} | renames
        self.present_ids.clear()
        known = topology.component_index
        self.present_ids.update({o: n for o, n in chained.items() if o not in known and n in known})
        self._known.links = topology.links
        self.document = _STORED.dump_json(self._known)
        return renames
