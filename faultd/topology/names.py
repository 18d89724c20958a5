"""The ids that faultd gives to components, and ids that are probably slips of the hand."""

import unicodedata
from collections.abc import Iterable, Sequence


def agent_component(agent: str) -> str:
    return f"agent:{agent}"


def default_link_id(ends: Sequence[str], ports: Sequence[str] | None = None) -> str:
    if ports is None:
        return "--".join(sorted(ends))
    return "--".join(f"{end}:{port}" for end, port in sorted(zip(ends, ports, strict=True)))


def lookalikes(names: Iterable[str]) -> list[str]:
    """`'a' and 'A'` for each name that differs from an earlier one only in how it was typed."""
    first: dict[str, str] = {}
    pairs = []
    for name in names:
        earlier = first.setdefault(unicodedata.normalize("NFKC", name).casefold().strip(" ."), name)
        if earlier != name:
            pairs.append(f"{earlier!r} and {name!r}")
    return pairs
