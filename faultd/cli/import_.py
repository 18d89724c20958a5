"""`faultd import`"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from faultd.cli.terminal import counted, printable
from faultd.errors import InputError
from faultd.files import read_text
from faultd.formats.editing import flow_text
from faultd.inputs.importers.importing import Files, Updated, import_texts, update_text
from faultd.inputs.importers.network import Entry, prefixes_of
from faultd.inputs.importers.notes import some
from faultd.inputs.importers.traced import agent_id
from faultd.inputs.importers.writing import to_yaml

_MOST_NOTES_SHOWN = 40


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="an OSPF or IS-IS database; BGP, LLDP or CDP neighbours; GraphML, GML, containerlab, "
        "CSV of links, NetBox "
        "cables or addresses; or the output of traceroute, tracepath or mtr, or RIPE Atlas results",
    )
    parser.add_argument(
        "--agents", type=int, metavar="N", help="place N agents where they tell most apart"
    )
    parser.add_argument(
        "--from",
        dest="origin",
        metavar="NAME",
        help="the agent where a trace ran, or the device whose neighbours these are",
    )
    parser.add_argument(
        "--update", metavar="TOPOLOGY", help="print this topology with the changes merged in"
    )
    parser.add_argument(
        "--prune", action="store_true", help="with --update, remove what the files no longer have"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.agents is not None and arguments.agents < 1:
        raise InputError("--agents should be 1 or more")
    if (agent := arguments.origin) is not None and (not agent or agent != agent_id(agent)):
        raise InputError("--from needs an agent's id, with no /, +, # or control character")
    if arguments.update is not None and arguments.agents:
        raise InputError("--update keeps the agents; `faultd check` says where one more would help")
    if arguments.prune and arguments.update is None:
        raise InputError("--prune goes with --update")
    files = [(path, read_text(path)) for path in arguments.files]
    text, report = (_import if arguments.update is None else _update)(files, arguments)
    # The topology is read back as UTF-8, whatever this terminal's encoding.
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    print(*map(printable, report), sep="\n", file=sys.stderr)
    return 0


def _import(files: Files, arguments: argparse.Namespace) -> tuple[str, list[str]]:
    document, notes = import_texts(files, arguments.agents or 0, arguments.origin)
    names = some([Path(path).name for path in arguments.files])
    counts = [
        counted(len(entries), key.removesuffix("s"))
        for key, entries in document.items()
        if isinstance(entries, list) and key != "mesh"
    ]
    text = to_yaml(document, [f"Imported from {names}."])
    return text, [*_shown(notes), *_allowing(document), f"imported {', '.join(counts)}"]


def _update(files: Files, arguments: argparse.Namespace) -> tuple[str, list[str]]:
    topology = (arguments.update, read_text(arguments.update))
    updated = update_text(topology, files, arguments.origin, arguments.prune)
    return updated.text, report_of(updated)


def report_of(updated: Updated) -> list[str]:
    verbs = Counter(change.partition(" ")[0] for change in updated.changes)
    summary = ", ".join(f"{verb} {count:,}" for verb, count in verbs.items())
    notes = [*_shown(updated.notes), *_allowing(updated.document)]
    return [*updated.changes, *notes, summary or "nothing has changed"]


def _allowing(document: Entry) -> list[str]:
    allow = flow_text(prefixes := prefixes_of(document))
    what = "with this in their settings, agents need no new file for a new link in these prefixes"
    return [f"{what}: allow: {allow}"] if prefixes else []


def _shown(notes: list[str]) -> list[str]:
    if (hidden := len(notes) - _MOST_NOTES_SHOWN) > 1:
        return [*notes[:_MOST_NOTES_SHOWN], f"and {hidden:,} more notes"]
    return notes
