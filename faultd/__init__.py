"""Names the link, router or service that is broken. Only what is exported here is public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from faultd.diagnosis.diagnosis import Diagnosis as Diagnosis
    from faultd.errors import InputError as InputError
    from faultd.loading import load_topology as load_topology
    from faultd.topology.model import Topology as Topology

# Loaded on first use: scipy and networkx would cost every command half a second.
_HOMES = {
    "Diagnosis": "faultd.diagnosis.diagnosis",
    "InputError": "faultd.errors",
    "Topology": "faultd.topology.model",
    "load_topology": "faultd.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'faultd' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
