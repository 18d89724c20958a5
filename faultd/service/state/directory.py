"""Where the state is kept, and the session at the broker that goes with it."""

import contextlib
import fcntl
import os
import re
import secrets
from collections.abc import Iterator
from hashlib import blake2b
from itertools import count
from pathlib import Path

import pydantic

from faultd.errors import InputError
from faultd.service.settings import Settings
from faultd.transport.link import Session

# After a longer absence the broker's backlog is too old to act on, and has probably overflowed.
LONGEST_ABSENCE_S = 3600.0


@contextlib.contextmanager
def named_directory(folder: Path) -> Iterator[Path]:
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_locked(folder))
        except BlockingIOError:
            raise InputError(
                f"{folder}: is in use by another faultd; give each its own state directory"
            ) from None
        except OSError as problem:
            raise InputError(
                f"{folder}: cannot be the state directory: {problem.strerror}"
            ) from None
        yield folder


@contextlib.contextmanager
def usual_directory(topology: Path, prefix: str) -> Iterator[Path]:
    """One for each topology file and prefix. Further daemons on both take the next that is free.

    Raises OSError if this user has no home to write in.
    """
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    if not home.is_absolute():  # as the specification says
        home = Path(os.path.expanduser("~/.local/state"))  # noqa: PTH111 (it does not raise)
    if not home.is_absolute():
        raise FileNotFoundError(0, "this user has no home directory", "~")
    # Links are not resolved, as a deployment may point one at each new copy of the file.
    identity = os.fsencode(f"{os.path.abspath(topology)}\n{prefix}")  # noqa: PTH100
    stem = re.sub(r"[^\w-]", "_", topology.stem, flags=re.ASCII)[:40]
    name = f"{stem}-{blake2b(identity, digest_size=4).hexdigest()}"
    with contextlib.ExitStack() as stack:
        for number in count(1):
            folder = home / "faultd" / (name if number == 1 else f"{name}-{number}")
            with contextlib.suppress(BlockingIOError):
                stack.enter_context(_locked(folder))
                break
        yield folder


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is on the directory itself: it needs no disk space, and dies with the process."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


class _StoredSession(pydantic.BaseModel):
    seed: str = pydantic.Field(default_factory=lambda: secrets.token_hex(8))
    topics: list[str] = []


class KeptSession(Session):
    """A copy of the directory gets a client id of its own, or the two would evict each other."""

    def __init__(self, folder: Path, settings: Settings, stored: bytes, away_s: float) -> None:
        before = _StoredSession.model_validate_json(stored or b"{}")
        self._seed = before.seed
        owner = f"{before.seed} {folder.stat().st_ino} {settings.replica_name}"
        super().__init__(
            client_id=f"faultd{blake2b(owner.encode(), digest_size=8).hexdigest()}",
            longest_absence_s=LONGEST_ABSENCE_S,
            absent_s=away_s,
            topics=set(before.topics),
        )

    def document(self) -> bytes:
        stored = _StoredSession(seed=self._seed, topics=sorted(self.topics))
        return stored.model_dump_json().encode()
