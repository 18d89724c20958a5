"""Users' files as text, and back."""

import os
import shutil
from pathlib import Path

from bs4.dammit import UnicodeDammit

from faultd.errors import InputError, OperationError

MAX_FILE_BYTES = 256 * 2**20  # a million probes with ten hops each fit


def read_text(path: str | os.PathLike[str], max_bytes: int = MAX_FILE_BYTES) -> str:
    """Read UTF-8, UTF-16 with its byte-order mark, or Windows-1252."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as problem:
        raise InputError(f"{path}: cannot be read: {problem.strerror}") from problem
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes / 2**20:g} MiB")
    if not data:
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return text


def refresh_marks(topology: Path) -> tuple[Path, Path]:
    """Beside the topology: a file as old as its last refresh, and one with why the next failed."""
    path = os.path.realpath(topology)
    return Path(f"{path}.refreshed"), Path(f"{path}.refresh-failed")


def write_text(path: Path, text: str) -> None:
    """Replace the file whole or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as problem:
        draft.unlink(missing_ok=True)
        raise OperationError(f"{path}: cannot be written: {problem.strerror}") from problem
