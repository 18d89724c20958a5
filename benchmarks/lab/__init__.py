"""Benchmarks with real packets, in the lab of tests/lab. They need root."""

import signal
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.lab.lab import Lab
from tests.lab.namespaces import why_not_possible
from tests.lab.plan import OSPF


@contextmanager
def running_lab(plan=OSPF):
    if reason := why_not_possible():
        sys.exit(reason)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the namespaces are removed
    with (
        tempfile.TemporaryDirectory(prefix="faultd-lab-") as folder,
        Lab(Path(folder), plan) as lab,
    ):
        yield lab
