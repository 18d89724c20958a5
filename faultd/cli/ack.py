"""`faultd ack`."""

import argparse
import json

from faultd.cli.status_client import add_client_flags, author, client_from, find_incident
from faultd.cli.terminal import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "incident",
        nargs="?",
        metavar="INCIDENT",
        help="Its id, its page's URL or its component. Default: the only open one.",
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="Kept with the incident.")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--note-only", action="store_true", help="Do not acknowledge it.")
    instead.add_argument(
        "--accept", action="store_true", help="Close it, and take its new delay as normal."
    )
    parser.add_argument("--by", metavar="NAME", help="Default: your user name.")
    parser.add_argument("--json", action="store_true", help="Print the incident as JSON.")
    add_client_flags(parser, with_token=True)


def run(arguments: argparse.Namespace) -> int:
    client = client_from(arguments)
    note = {"by": author(arguments), "text": arguments.note}
    name = find_incident(client, arguments.incident)
    if arguments.accept:
        route, done = "incident/accept", "Accepted the new level of"
    else:
        route, note["acknowledge"] = "incident/notes", not arguments.note_only
        done = "Added the note to" if arguments.note_only else "Acknowledged"
    incident = client.send("POST", route, "id", body=note, id=name)
    state = "" if incident["closed"] is None else " (closed)"
    line = printable(f"{done} {incident['id']}{state}: {incident['description']}.")
    print(json.dumps(incident) if arguments.json else line)
    return 0
