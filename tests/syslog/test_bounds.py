import pytest

from faultd.inputs.syslog.framing import Framer
from faultd.inputs.syslog.messages import MAX_LINE_LENGTH
from faultd.inputs.syslog.publisher import MOST_WAITING, Backlog
from faultd.protocol.devices import DeviceReport


@pytest.mark.parametrize("chunk_bytes", [1, 7, 5000, 10**6])
def test_frames_do_not_depend_on_how_the_bytes_arrive(chunk_bytes):
    long = "<1>" + "x" * 3 * MAX_LINE_LENGTH
    stream = f"<1>é\n6 <2>a\nb2026 Mar\0{long}\n{len(long)} {long}5 <3>cdlast".encode()
    framer, lines = Framer(), []
    for start in range(0, len(stream), chunk_bytes):
        lines += framer.feed(stream[start : start + chunk_bytes])
    cut = long[:MAX_LINE_LENGTH]
    assert lines + framer.finish() == ["<1>é", "<2>a\nb", "2026 Mar", cut, cut, "<3>cd", "last"]


def test_of_a_flapping_port_the_last_fall_and_rise_wait_in_their_order():
    backlog = Backlog()
    for time in range(1001):
        backlog.add(DeviceReport(node="ams", port="et-1", up=bool(time % 2), time=time))
    assert [(report.time, report.up) for report in backlog.take(9)] == [(999, True), (1000, False)]


def test_a_storm_from_one_router_neither_delays_nor_drops_anothers_report():
    backlog, quiet = Backlog(), DeviceReport(node="fra", port="et-1", up=False)
    storm = [DeviceReport(node="ams", port=n, up=False) for n in range(MOST_WAITING + 100)]
    kept = [backlog.add(report) for report in [*storm[:-50], quiet, *storm[-50:]]]
    assert (len(backlog), kept.count(False)) == (MOST_WAITING, 101)
    assert quiet in backlog.take(2)
