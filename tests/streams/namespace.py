"""A private network for detectors' own programs, which bind every address and share memory."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from process import Process

AS_ROOT = os.geteuid() == 0
UNSHARE = ["unshare", "--net", "--ipc", "--mount", "--pid", "--fork", "--kill-child"]
UNSHARE += [] if AS_ROOT else ["--user", "--map-root-user"]
PREPARE = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up"
# Debian leaves ip off an ordinary user's PATH.
PATH = f"PATH={os.environ['PATH']}:/usr/sbin:/sbin"


@functools.cache
def obstacle():
    """Why no namespace can be made here, or None."""
    if not shutil.which("unshare") or not shutil.which("nsenter"):
        return "no private network namespace: unshare and nsenter are needed"
    done = subprocess.run(
        [*UNSHARE, "env", PATH, "sh", "-c", PREPARE], capture_output=True, text=True, check=False
    )
    return f"no private network namespace: {done.stderr.strip()}" if done.returncode else None


class Namespace:
    """It has nothing but loopback. All that runs in it ends with it, and it ends with us."""

    def __init__(self, folder):
        if obstacle():
            pytest.skip(obstacle())
        self.folder, self.started = folder, []
        self.holder = subprocess.Popen(
            [*UNSHARE, "env", PATH, "sh", "-c", f"{PREPARE} && echo ready && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"ready\n"
        self.proc = Path(f"/proc/{self.holder.pid}")
        assert (self.proc / "ns/net").readlink() != Path("/proc/self/ns/net").readlink()

    def command(self, *words):
        kinds = {"net": "net", "ipc": "ipc", "mount": "mnt", "pid": "pid_for_children"}
        entry = [f"--{option}={self.proc}/ns/{name}" for option, name in kinds.items()]
        entry += [] if AS_ROOT else [f"--user={self.proc}/ns/user", "--preserve-credentials"]
        return ["nsenter", *entry, "env", f"--chdir={self.folder}", PATH, *map(str, words)]

    def start(self, *words):
        log = self.folder / f"{len(self.started)}.log"
        self.started.append(Process(self.command(*words), self.folder, log))
        return self.started[-1]

    def run(self, *words):
        done = subprocess.run(
            self.command(*words), capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def sockets(self, protocol):
        """The local port, and the bytes that wait to be read, of each."""
        rows = map(str.split, (self.proc / "net" / protocol).read_text().splitlines()[1:])
        return [(int(row[1][-4:], 16), int(row[4][-8:], 16)) for row in rows]

    def has_ports(self, protocol, *ports):
        return set(ports) <= {port for port, _ in self.sockets(protocol)}

    def close(self):
        self.holder.communicate()
        for each in self.started:
            each.process.wait()


if __name__ == "__main__":
    sys.exit(obstacle())
