import json
import subprocess
import sys

import pytest
from structlog.testing import capture_logs

from faultd.transport import logs

SCRIPT = """
import logging, sys, structlog
from faultd.transport.logs import set_up_logging
set_up_logging("info", sys.argv[1])
structlog.get_logger().debug("hidden")
structlog.get_logger().info("ours", detail="\\x1b[2J\\n" + "x" * 9000)
logging.getLogger("library").warning("theirs %d", 1)
"""


def logged_lines(log_format):
    command = [sys.executable, "-c", SCRIPT, log_format]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()


def test_away_from_a_terminal_every_line_is_json():
    assert [json.loads(line)["event"] for line in logged_lines("auto")] == ["ours", "theirs 1"]


def test_a_peers_text_stays_text_and_short():
    ours, _ = logged_lines("text")
    assert ours.isprintable()
    assert len(ours) < 1000


def test_the_limiter_counts_what_it_left_out(monkeypatch):
    limiter, times_s = logs.LogLimiter(30), iter([0, 1, 2, 3, 31])
    monkeypatch.setattr(logs, "time", type("Clock", (), {"monotonic": lambda: next(times_s)}))
    with capture_logs() as entries:
        for reason in "aaaba":
            limiter.warning("refused", reason=reason)
    assert [(e["reason"], e.get("left_out")) for e in entries] == [
        ("a", None),
        ("b", None),
        ("a", 2),
    ]


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_no_urls_secret_reaches_the_log(log_format):
    url = "https://host/a/s3cr3t https://host?k=s3cr3t mqtt://u:s3cr3t@host x://u:a@s3cr3t@host"
    program = (
        "import logging, structlog; from faultd.transport.logs import set_up_logging\n"
        f"set_up_logging('debug', {log_format!r})\n"
        f"structlog.get_logger().info('ours', detail='target {url!s} is refused')\n"
        f"logging.error('theirs %s', {url!r}, exc_info=OSError({url!r}))"
    )
    log = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert (log.count("://host"), "s3cr3t" in log) == (12, False)
