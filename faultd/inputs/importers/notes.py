"""What an import skipped, renamed or assumed."""

from collections.abc import Collection
from itertools import islice

_MOST_NAMES_IN_A_NOTE = 8


class Notes:
    """One line for all the names to which the same thing happened."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def add(self, what: str, *names: str) -> None:
        if names:
            self._names.setdefault(what, {}).update(dict.fromkeys(names))

    def lines(self) -> list[str]:
        return [f"{what}: {some(names)}" for what, names in self._names.items()]


def some(names: Collection[str], most: int = _MOST_NAMES_IN_A_NOTE) -> str:
    rest = len(names) - most
    return ", ".join(islice(names, most)) + (f" and {rest:,} more" if rest > 0 else "")
