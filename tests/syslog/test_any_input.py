"""Whatever arrives gives a report that the daemon can read, or none, or one refusal."""

from hypothesis import given
from hypothesis import strategies as st

from faultd.errors import InputError
from faultd.inputs.syslog.framing import Framer
from faultd.inputs.syslog.log_files import LogReader
from faultd.protocol.devices import read_reports, write_reports
from tests.syslog.test_messages import MESSAGES
from tests.syslog.test_sessions import SESSIONS

STAMPS = st.from_regex(
    r"(\d{4}[-/][01]\d[-/][0-3]\dT|(20\d\d )?(Feb|DEC) [ 0-3]\d (\d{4} )?)"
    r"[0-2]?\d:[0-6]\d:[0-6]\d(\.\d{1,9})?(Z|[-+]\d\d:?\d\d| UTC)?",
    fullmatch=True,
)
PIECES = st.sampled_from([*" :,()[]%\0\x1b\r\u202e\u017f", "<189>", "7: ", "ams", "x" * 300])
HEADERS = st.lists(STAMPS | PIECES, max_size=5).map("".join)


@st.composite
def damaged_lines(draw):
    message = draw(st.sampled_from([*MESSAGES, *SESSIONS]))
    start = draw(st.integers(0, len(message)))
    end = start + draw(st.integers(0, 3))
    return f"{draw(HEADERS)} {message[:start]}{draw(PIECES | st.text(max_size=2))}{message[end:]}"


@given(st.lists(damaged_lines(), min_size=1, max_size=3), st.sampled_from(["ams", None]))
def test_damaged_lines(lines, node):
    try:
        reports = list(LogReader("log", node, None, is_live=False).read(lines))
    except InputError as problem:
        assert node is None and "--node" in str(problem)
        return
    assert read_reports(write_reports(reports)) == (reports, [])
    assert all(report.detail.isprintable() for report in reports)


FRAGMENTS = st.sampled_from([b"\n", b"\0", b"<", b" ", b"3", b"12 <", b"9000 <", b"x" * 5000])


@given(st.lists(FRAGMENTS | st.binary(max_size=3)))
def test_any_bytes_give_the_same_lines_in_pieces_as_whole(chunks):
    def lines_of(pieces):
        framer = Framer()
        return [line for piece in pieces for line in framer.feed(piece)] + framer.finish()

    assert lines_of(chunks) == lines_of([b"".join(chunks)])
