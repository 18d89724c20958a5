"""Which names are one host: with and without its domain, and in any letter case."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from faultd.inputs.importers.notes import Notes
from faultd.topology.spelling import host_labels


def one_name_a_host(
    names: Collection[str],
    declared: Collection[str],
    hosts: Collection[str],
    cabled: Iterable[tuple[str, str]],
    notes: Notes,
) -> dict[str, str]:
    """Each further spelling, with the name that stands for it: a declared one, or the shortest.

    Only `hosts` are the same in another letter case. Names with a cable between them differ.
    """
    groups = list(_spellings(names, notes))
    group_of = {name: number for number, group in enumerate(groups) for name in group}
    differ = {group_of[a] for a, b in cabled if a != b and group_of.get(a, -1) == group_of.get(b)}
    renames: dict[str, str] = {}
    for number, group in enumerate(groups):
        cases = {name.partition(".")[0] for name in group}
        if len(cases) > 1 and not any(name in hosts for name in group):
            continue
        if number in differ or sum(name in declared for name in group) > 1:
            continue
        name, *others = sorted(group, key=lambda n: (n not in declared, len(n), n != n.lower(), n))
        renames |= dict.fromkeys(others, name)
        notes.add("took for one host", " = ".join([name, *others]))
    return renames


def _spellings(names: Collection[str], notes: Notes) -> Iterator[list[str]]:
    """A short name goes with a long one only if there is no other that it could be short for."""
    labels = {name: host_labels(name) for name in names}
    shortened = {whole[:count] for whole in labels.values() for count in range(1, len(whole))}
    longest: dict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for whole in set(labels.values()) - shortened:
        for count in range(1, len(whole) + 1):
            longest[whole[:count]].add(whole)
    groups = defaultdict(list)
    for name, own in labels.items():
        groups[min(longest[own]) if len(longest[own]) == 1 else own].append(name)
        if len(longest[own[:1]]) > 1:
            notes.add("kept apart hosts whose names differ only in their domains", name)
    return (group for group in groups.values() if len(group) > 1)
