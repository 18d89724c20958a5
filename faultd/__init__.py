"""Names the link, router or service that is broken. Only what is exported here is public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from faultd.core.detection.model import Model as Model
    from faultd.core.detection.sprt import KernelSPRT as KernelSPRT
    from faultd.core.diagnosis.method import Method as Method
    from faultd.core.engine.engine import Engine as Engine
    from faultd.errors import InputError as InputError
    from faultd.loading import load_topology as load_topology
    from faultd.offline.diagnosis import Diagnosis as Diagnosis
    from faultd.offline.diagnosis import Explanation as Explanation
    from faultd.offline.diagnosis import Fault as Fault
    from faultd.offline.diagnosis import Suspect as Suspect
    from faultd.offline.stream import Detector as Detector
    from faultd.offline.train import train as train
    from faultd.offline.verdicts import load_model as load_model
    from faultd.topology.model import Topology as Topology

# Loaded on first use: scipy and networkx would cost every command half a second.
_HOMES = {
    "Detector": "faultd.offline.stream",
    "Diagnosis": "faultd.offline.diagnosis",
    "Engine": "faultd.core.engine.engine",
    "Explanation": "faultd.offline.diagnosis",
    "Fault": "faultd.offline.diagnosis",
    "InputError": "faultd.errors",
    "KernelSPRT": "faultd.core.detection.sprt",
    "Method": "faultd.core.diagnosis.method",
    "Model": "faultd.core.detection.model",
    "Suspect": "faultd.offline.diagnosis",
    "Topology": "faultd.topology.model",
    "load_model": "faultd.offline.verdicts",
    "load_topology": "faultd.loading",
    "train": "faultd.offline.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'faultd' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
