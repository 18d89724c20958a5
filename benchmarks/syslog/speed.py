"""Lines that `faultd syslog` takes in a CPU second, by TCP and through to Mosquitto."""

import socket
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.report import print_table
from tests.support.broker import Mosquitto
from tests.support.processes import FAULTD, Process, free_port, wait_for_port

LINES = 200_000
CHANGES = [
    "<189>{n}: r{r}: *Mar  3 10:00:00.123: %LINK-3-UPDOWN: Interface Gi{p}, changed state to down",
    "<187>{n}: r{r} RP/0/RP0/CPU0:Mar  3 10:00:00.123 : isis[9]: %ROUTING-ISIS-5-ADJCHANGE : "
    "Adjacency to r1 (TenGigE0/0/0/{p}) (L2) Up, New adjacency",
    "<28>Mar  3 10:00:00 r{r} mib2d[24]: SNMP_TRAP_LINK_DOWN: ifIndex 502, ifAdminStatus up(1), "
    "ifOperStatus down(2), ifName xe-0/0/{p}",
    "<29>Mar  3 10:00:00 r{r} ospfd[7]: [Y05P2-YJVXY] AdjChg: Nbr 10.0.0.2, NbrIP 10.1.0.2 "
    "(default) on eth{p}:10.1.0.1: Full -> Deleted (InactivityTimer)",
]
OTHER = (
    "<190>{n}: r{r} RP/0/RP0/CPU0:Mar  3 10:00:00.123 : acl[10]: %ACL-IPV4_ACL-6-IPACCESSLOGP : "
    "access-list edge (20) deny tcp 10.1.0.{p}(5123) -> 10.2.0.1(22), 1 packet"
)


def measure(folder, broker, one_change_in):
    forms = (
        OTHER if n % one_change_in else CHANGES[n // one_change_in % len(CHANGES)]
        for n in range(LINES)
    )
    text = "".join(form.format(n=n, r=n % 1999, p=n % 47) + "\n" for n, form in enumerate(forms))
    port = free_port()
    command = [*FAULTD, "syslog", "--listen", port, "--broker", broker.url]
    with Process(command, folder / "log") as process:
        wait_for_port(port)
        time.sleep(1)
        watched = psutil.Process(process.popen.pid)
        before_s = sum(watched.cpu_times()[:2])
        with socket.create_connection(("127.0.0.1", port)) as sender:
            sender.sendall(text.encode())
            sender.shutdown(socket.SHUT_WR)
            sender.recv(1)  # it closes when it has read the last line
        cpu_s = sum(watched.cpu_times()[:2]) - before_s
        return f"{LINES / cpu_s:,.0f}", f"{watched.memory_info().rss / 1e6:.0f} MB"


def main():
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        rows = [[f"1 in {n}", *measure(Path(name), broker, n)] for n in (20, 1)]
    print_table(["Lines that are reports", "Lines a CPU second", "Memory"], rows)


if __name__ == "__main__":
    main()
