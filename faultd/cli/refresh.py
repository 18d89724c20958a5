"""`faultd refresh`"""

import argparse
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from faultd.cli.import_ import report_of
from faultd.cli.terminal import printable
from faultd.errors import InputError, OperationError
from faultd.files import read_text, refresh_marks, write_text
from faultd.inputs.importers.importing import Files, update_text

_OUTPUT = "standard output"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout-s", type=float, default=600, metavar="S", help="for the command (default 600)"
    )
    parser.add_argument(
        "--prune", action="store_true", help="remove what the routers no longer list"
    )
    parser.add_argument("topology", metavar="TOPOLOGY", help="the file to update in place")
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        metavar="COMMAND",
        help="prints what `faultd import` reads, or leaves such files in its working directory",
    )


def run(arguments: argparse.Namespace) -> int:
    if not arguments.command:
        raise InputError("give the command that fetches the routers' output, after the topology")
    if not 0 < arguments.timeout_s <= 86400:
        raise InputError("--timeout-s should be above 0, and at most a day")
    path = Path(os.path.realpath(arguments.topology))
    succeeded, failed = refresh_marks(path)
    try:
        files = _fetch(arguments.command, arguments.timeout_s)
        old = read_text(path)  # only now, since someone may have edited it meanwhile
        updated = update_text((arguments.topology, old), files, prune=arguments.prune)
        if updated.text != old:
            if read_text(path) != old:
                raise OperationError(f"{arguments.topology}: was edited during the refresh")
            write_text(path, updated.text)
    except BaseException as problem:
        with suppress(OperationError):
            write_text(failed, printable(str(problem) or type(problem).__name__) + "\n")
        raise
    write_text(succeeded, "")
    failed.unlink(missing_ok=True)
    print(*map(printable, report_of(updated)), sep="\n", file=sys.stderr)
    return 0


def _fetch(command: list[str], timeout_s: float) -> Files:
    name = command[0]
    program = str(Path(name).absolute()) if os.sep in name else name  # it runs in another folder
    with TemporaryDirectory(prefix="faultd-refresh-") as folder, TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [program, *command[1:]],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                process_group=0,
            )
        except OSError as problem:
            raise InputError(f"{name}: cannot be run: {problem.strerror}") from problem
        try:
            status = process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise OperationError(f"{name}: did not finish in {timeout_s:g} s") from None
        finally:
            with suppress(ProcessLookupError):  # nor may an ssh that it started hang on
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if status:
            raise OperationError(f"{name}: failed with the status {status}")
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        if paths:  # what it printed is then only its progress
            return [(str(path.relative_to(folder)), read_text(path)) for path in paths]
        return [(_OUTPUT, read_text(f"/dev/fd/{output.fileno()}"))]
