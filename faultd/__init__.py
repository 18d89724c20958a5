"""Names the link, router or service that is broken. Only what is exported here is public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from faultd.detection.model import Model as Model
    from faultd.detection.sprt import KernelSPRT as KernelSPRT
    from faultd.diagnosis.diagnosis import Diagnosis as Diagnosis
    from faultd.diagnosis.diagnosis import Explanation as Explanation
    from faultd.diagnosis.diagnosis import Fault as Fault
    from faultd.diagnosis.diagnosis import Suspect as Suspect
    from faultd.diagnosis.method import Method as Method
    from faultd.errors import InputError as InputError
    from faultd.loading import load_topology as load_topology
    from faultd.replay.stream import Detector as Detector
    from faultd.replay.train import train as train
    from faultd.replay.verdicts import load_model as load_model
    from faultd.topology.model import Topology as Topology

# Loaded on first use: scipy and networkx would cost every command half a second.
_HOMES = {
    "Detector": "faultd.replay.stream",
    "Diagnosis": "faultd.diagnosis.diagnosis",
    "Explanation": "faultd.diagnosis.diagnosis",
    "Fault": "faultd.diagnosis.diagnosis",
    "InputError": "faultd.errors",
    "KernelSPRT": "faultd.detection.sprt",
    "Method": "faultd.diagnosis.method",
    "Model": "faultd.detection.model",
    "Suspect": "faultd.diagnosis.diagnosis",
    "Topology": "faultd.topology.model",
    "load_model": "faultd.replay.verdicts",
    "load_topology": "faultd.loading",
    "train": "faultd.replay.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'faultd' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
