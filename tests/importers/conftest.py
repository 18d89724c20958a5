from types import SimpleNamespace

import pytest

from faultd import load_topology
from faultd.cli.main import main


@pytest.fixture
def run_import(tmp_path, capsys):
    def run(texts, flags):
        """A text may be a pair, with its file's name."""
        named = [t if isinstance(t, tuple) else (f"file{n}.txt", t) for n, t in enumerate(texts)]
        files = [tmp_path / name for name, _ in named]
        for file, (_, text) in zip(files, named, strict=True):
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(["import", *map(str, files), *flags]), capsys.readouterr()

    return run


@pytest.fixture
def imported(run_import, tmp_path):
    """Run the command, and load what it printed."""

    def run(*texts, flags=()):
        status, shown = run_import(texts, flags)
        assert status == 0, shown.err
        (tmp_path / "out.yaml").write_bytes(shown.out.encode())
        topology = load_topology(tmp_path / "out.yaml")
        ids = [component.id for component in topology.components]
        return SimpleNamespace(
            topology=topology,
            text=shown.out,
            notes=shown.err,
            nodes=[node.id for node in topology.nodes],
            links=[link.id for link in topology.links],
            paths={
                probe.id: {name: share for name, share in zip(ids, row, strict=True) if share}
                for probe, row in zip(topology.probes, topology.shares.toarray(), strict=True)
            },
        )

    return run


@pytest.fixture
def refused(run_import):
    def run(*texts, flags=()):
        status, shown = run_import(texts, flags)
        assert (status, shown.out) == (2, "")
        return shown.err

    return run
