import numpy as np
import pytest

from faultd.core.detection.saved import pack_rows


@pytest.mark.parametrize("count", [0, 1, 4096, 10_001])
def test_every_value_reaches_its_row_with_its_type(count):
    columns = {
        "key": np.arange(count, dtype=np.uint64),
        "pair": np.random.default_rng(1).random((count, 2), np.float32),
    }
    rows = pack_rows(columns)
    assert rows.dtype.names == ("key", "pair")
    for name, column in columns.items():
        np.testing.assert_array_equal(rows[name], column, strict=True)
