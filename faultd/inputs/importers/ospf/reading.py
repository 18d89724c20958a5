"""Recognises an OSPF database, and hands it to the reader of its form."""

import re

from faultd.errors import InputError
from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.ospf.database import Database
from faultd.inputs.importers.ospf.frr_json import read_ospf_json
from faultd.inputs.importers.ospf.text import read_ospf_text

COMMANDS = (
    "`show ip ospf database router` (add `detail` on NX-OS), "
    "or on Junos `show ospf database router extensive`"
)

_JSON = re.compile(r'"(?:router|network)LinkStates"\s*:')
_TEXT = re.compile(
    r"^[ \t]*+(?:ospf(?:v3)? router with id|ospf3? (?:link state )?database, +area"
    r"|link state id: *\d|(?:router|net) link states \(area|bits 0x\w+, link count)",
    re.IGNORECASE | re.MULTILINE,
)
_VERSION_3 = re.compile(r"ospfv3 router with id|ospf3 database|area scoped link state", re.I)


def looks_like_ospf(text: str) -> bool:
    return bool(_TEXT.search(text) or _JSON.search(text) or _VERSION_3.search(text))


def read_ospf(text: str, source: str, database: Database, notes: Notes) -> None:
    if _VERSION_3.search(text):
        raise InputError(f"{source}: OSPFv3 does not give links' addresses; import OSPFv2's")
    count = read_ospf_json(text, source, database) if _JSON.search(text) else 0
    if _TEXT.search(text):
        count += read_ospf_text(text, source, database, notes)
    database.sources.append(source)
    if not count:  # as a network without transit networks prints for `network`
        notes.add("has no router or network LSA in full", source)
