import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultd.errors import InputError
from faultd.formats.tables import read_table


def read(text):
    return read_table(text, "t.csv", lambda columns: "probe" in columns, "a `probe` column")


def values(text):
    table = read(text)
    return [(row.cells["probe"], table.number(row, "rtt_ms")) for row in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        "probe,rtt_ms\na,7.5\nb,\n",
        "\ufeffprobe,rtt_ms\r\na,7.5\r\nb,\r\n",
        "probe,rtt_ms\ra,7.5\rb\r",
        "Probe;RTT (ms)\na;7,5\nb;\n",
        "probe\trtt_ms\na\t7.5\nb\t\n",
        "sep=;\nprobe;rtt_ms\na;7,5\nb;\n",
        "Results, March\n\nprobe,rtt_ms\n\na,7.5\n,\nb,\n\n",
        ' probe , rtt_ms \n "a", "7,5"\n b , \n',
        ",probe,rtt_ms,\n0,a,7.5,\n1,b,,\n",
        "probe,rtt_ms\na,7.5\nprobe,rtt_ms\nb,\n",
        '\ufeffprobe,rtt_ms\na,7.5\n\ufeff"probe","rtt_ms"\nb,\n',
        "Probe,RTT (ms)\na,7.5\nprobe,rtt_ms\nb,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert values(text) == [("a", 7.5), ("b", None)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234"], [1.234]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["0,123", "1.234,5", "1 000", "\u22123"], [0.123, 1234.5, 1000, -3]),
        (["1,234,567.5", "1e3", ".5"], [1234567.5, 1000, 0.5]),
    ],
)
def test_the_column_settles_the_decimal_mark(cells, expected):
    text = "probe;rtt_ms\n" + "".join(f"a;{cell}\n" for cell in cells)
    assert [value for _, value in values(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("probe;rtt_ms\na;1,234\n", "line 2: rtt_ms '1,234' could be 1234 or 1.234"),
        ("probe,rtt_ms\n\na,NaN\n", "line 3: rtt_ms should be a number, not 'NaN'"),
        ("probe,rtt_ms\na,1e999\n", "should be a number"),
        ("probe,rtt_ms\na,7,5\n", "line 2: more cells than the header has"),
        ('probe,rtt_ms\n"a\nb",1\n"c,2\nd,3\n', "line 4: not valid CSV"),
        ("probe,RTT ms,rtt_ms\n", "line 1: two columns are called 'rtt_ms'"),
        ("name,rtt_ms\na,1\n", "t.csv: found no header row with a `probe` column"),
        ("", "found no header row"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(text, expected):
    with pytest.raises(InputError) as caught:
        values(text)
    assert expected in str(caught.value)


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*',;\t"\n\r .-e1', "234", "probe", "rtt_ms"]), max_size=14))
def test_any_text_is_read_or_refused_with_a_message(pieces):
    try:
        assert all(isinstance(n, float | None) for _, n in values("probe,rtt_ms" + "".join(pieces)))
    except InputError as problem:
        assert str(problem).startswith("t.csv")
