"""`faultd import`"""

import argparse
import sys
from pathlib import Path

from faultd.cli.terminal import counted, printable
from faultd.errors import InputError
from faultd.files import read_text
from faultd.topology.importers.importing import import_texts
from faultd.topology.importers.traced import agent_id
from faultd.topology.importers.writing import to_yaml

_MOST_NOTES_SHOWN = 40


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="GraphML, GML, containerlab, CSV of links or NetBox cables; "
        "or the output of traceroute or mtr, or RIPE Atlas results",
    )
    parser.add_argument(
        "--agents", type=int, metavar="N", help="place N agents where they tell most apart"
    )
    parser.add_argument(
        "--from", dest="traced_from", metavar="AGENT", help="the agent where traceroute or mtr ran"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.agents is not None and arguments.agents < 1:
        raise InputError("--agents should be 1 or more")
    if (agent := arguments.traced_from) is not None and (not agent or agent != agent_id(agent)):
        raise InputError("--from needs an agent's id, with no /, +, # or control character")
    files = [(path, read_text(path)) for path in arguments.files]
    document, notes = import_texts(files, arguments.agents or 0, agent)
    names = ", ".join(Path(path).name for path in arguments.files)
    # The topology is read back as UTF-8, whatever this terminal's encoding.
    sys.stdout.buffer.write(to_yaml(document, [f"Imported from {names}."]).encode())
    sys.stdout.flush()
    if (hidden := len(notes) - _MOST_NOTES_SHOWN) > 1:
        notes = [*notes[:_MOST_NOTES_SHOWN], f"and {hidden:,} more notes"]
    counts = [
        counted(len(entries), key.removesuffix("s"))
        for key, entries in document.items()
        if isinstance(entries, list) and key != "mesh"
    ]
    print(*map(printable, notes), f"imported {', '.join(counts)}", sep="\n", file=sys.stderr)
    return 0
