"""A topology from its file."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from faultd.files import read_text
from faultd.formats.documents import read_document
from faultd.topology.build import build_topology
from faultd.topology.model import Topology


def load_topology(path: str | os.PathLike[str]) -> Topology:
    """Read a YAML or JSON topology. A wrong one raises `InputError`, with the place and the fix."""
    with collector_paused():
        return build_topology(read_document(read_text(path), str(path)))


@contextmanager
def collector_paused() -> Iterator[None]:
    """Loading makes millions of objects and no garbage; searching them would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
