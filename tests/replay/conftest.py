import csv

import numpy as np
import pytest

from faultd.cli.main import main


@pytest.fixture
def write_csv(tmp_path):
    """Columns, or single values for every row, as a file. Rows are a minute apart unless told."""

    def write(name="results.csv", **columns):
        count = max(np.size(values) for values in columns.values())
        columns = {"time": 1_767_225_600 + 60 * np.arange(count), "probe": "a"} | columns
        given = {k: np.broadcast_to(v, count).tolist() for k, v in columns.items() if v is not None}
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([given, *zip(*given.values(), strict=True)])
        return tmp_path / name

    return write


@pytest.fixture
def faultd(capsys):
    """Runs a command, and gives its exit code, output and errors."""

    def run(*words):
        return main(list(map(str, words))), *capsys.readouterr()

    return run
