"""systemd as the first process of a machine made of namespaces.

Its root is a folder of the test's, with this host's /usr and /sys read-only. It has its own
processes, network and control group, and knows only the units that the test gives it.
"""

import os
import secrets
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest

from tests.support.processes import Process, program, wait_until

SOURCE = Path(__file__).parents[2]
# The units hide /home and /root, where Python and the checkout may be.
READ_ONLY = {
    "usr": "/usr",
    "opt/python": sys.base_prefix,
    "opt/packages": sysconfig.get_path("purelib"),
    "opt/source/faultd": SOURCE / "faultd",
}
LAUNCHER = f"""#!/bin/sh
export PYTHONHOME=/opt/python LD_LIBRARY_PATH=/opt/python/lib PYTHONPATH=/opt/source:/opt/packages
exec /opt/python/bin/python3.{sys.version_info.minor} -m faultd "$@"
"""
FILES = {
    "etc/passwd": "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/os-release": "ID=test\n",
    "etc/machine-id": f"{1:032x}\n",
    "etc/systemd/system/service.d/log.conf": "[Service]\nStandardOutput=append:/var/log/%n\n",
    **{
        f"etc/systemd/system/{name}.target": "[Unit]\nDefaultDependencies=no\n"
        for name in ("default", "sysinit", "basic", "shutdown")
    },
}
NAMESPACES = ["--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup", "--kill-child"]
BOOT = """
mount --bind . . && cd "$PWD"
for place in {read_only}; do mount --bind -o ro "${{place#*=}}" "${{place%%=*}}"; done
mount --bind opt/bin usr/local/bin
mount -t tmpfs -o mode=755 run run
mount -t tmpfs -o mode=755 dev dev
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts && ln -s pts/ptmx dev/ptmx
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev/
mount -t proc proc proc
ip link set lo up
sed -n "s/^net.ipv4.ping_group_range = //p" etc/sysctl.d/* > proc/sys/net/ipv4/ping_group_range
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
pivot_root . mnt && umount --lazy /mnt && mount --make-rshared /
exec setpriv --bounding-set -sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog env -i \
    container=test SYSTEMD_UNIT_PATH=/etc/systemd/system /lib/systemd/systemd --log-target=null
"""


def _own_control_group():
    """Skips the test where no machine can be made."""
    for name in ("systemctl", "ip", "setpriv"):
        program(name)
    trial = subprocess.run([program("unshare"), *NAMESPACES, "true"], capture_output=True)
    mounted = [each.mountpoint for each in psutil.disk_partitions(True) if each.fstype == "cgroup2"]
    if trial.returncode or not mounted or not os.access(mounted[0], os.W_OK):
        pytest.skip("running systemd needs root, namespaces and a writable cgroup2")
    return Path(mounted[0], Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip())


class Machine(Process):
    def __init__(self, folder):
        self._group = _own_control_group() / f"faultd-test-{secrets.token_hex(4)}"
        self.root = folder / "root"
        self._lay_out()
        read_only = shlex.join(f"{inside}={outside}" for inside, outside in READ_ONLY.items())
        unshare = ["setpriv", "--pdeathsig", "KILL", "unshare", *NAMESPACES]
        unshare += ["sh", "-ec", BOOT.format(read_only=read_only)]
        join_group = ["sh", "-ec", 'echo $$ > "$0"/cgroup.procs; exec "$@"', self._group]
        path = os.environ["PATH"] + ":/usr/sbin"
        super().__init__([*join_group, *unshare], folder / "log", cwd=self.root, env={"PATH": path})

    def _lay_out(self):
        for name in [*READ_ONLY, "dev", "mnt", "proc", "run", "sys", "tmp", "var/log", "var/tmp"]:
            (self.root / name).mkdir(parents=True)
        for name in ("bin", "lib", "lib64", "sbin"):
            (self.root / name).symlink_to(f"usr/{name}")
        for name, text in FILES.items():
            self.write(name, text)
        self.write("opt/bin/faultd", LAUNCHER).chmod(0o755)

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *words, **options):
        (init,) = psutil.Process(self.popen.pid).children()
        command = [program("nsenter"), "--target", str(init.pid), "--mount", "--pid", "--net"]
        command += map(str, words)
        return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)

    def logs(self):
        return self.log + "".join(path.read_text() for path in self.root.glob("var/log/*"))

    def __enter__(self):
        def is_up():
            assert self.popen.poll() is None, self.log
            children = psutil.Process(self.popen.pid).children()
            is_init = [child.name() for child in children] == ["systemd"]
            return is_init and self.run("systemctl", "is-system-running").returncode == 0

        self._group.mkdir()
        self.start()
        try:
            wait_until(is_up, "running systemd")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()  # and with it every process inside
        wait_until(lambda: "populated 0" in (self._group / "cgroup.events").read_text(), "end")
        for group, _, _ in os.walk(self._group, topdown=False):
            Path(group).rmdir()
