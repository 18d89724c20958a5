"""Names the link, router or service that is broken. Only what is exported here is public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from faultd.errors import InputError as InputError

# Loaded on first use: scipy and networkx would cost every command half a second.
_HOMES = {
    "InputError": "faultd.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'faultd' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
