"""The two kinds of failure that reach a user as a message and not as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MOST_NAMES_COMPARED = 20_000  # keeps a typo's message quick in the largest topology


class InputError(ValueError):
    """Something that the user gave is wrong. The message has the place and the fix."""


class OperationError(RuntimeError):
    """The input was right, but the job could not be done: a port in use, a daemon away."""


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    """A clause that offers the nearest valid name, or nothing if none is near."""
    nearest = nearest_name(name, valid)
    return "" if nearest is None else f"; did you mean {nearest!r}?"


def nearest_name(name: str, valid: Iterable[str]) -> str | None:
    by_folded = {known.casefold(): known for known in islice(valid, _MOST_NAMES_COMPARED)}
    typed = name[:200].casefold()
    with_unit = [known for known in by_folded if known.rpartition("_")[0] == typed]
    nearest = get_close_matches(typed, with_unit or by_folded, n=1, cutoff=0.5)
    return by_folded[nearest[0]] if nearest else None
