"""slsDetectorPackage's virtual detectors, receivers and client, in a private namespace."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import sls_relay

BUILT = Path(__file__).resolve().parents[2] / ".tools" / "slsdet"
TOOLS = Path(os.environ.get("GST_GPUFFT_TEST_SLS", BUILT))
# ZeroMQ's greeting and READY command. What follows them is the subscription.
HANDSHAKE_BYTES = 64 + 27


class VirtualDetector:
    """One module. An Eiger's is two halves, each with a server, a receiver and two ports."""

    def __init__(self, namespace, name, ports):
        self.namespace, self.name, self.ports = namespace, name, ports
        self.is_busy = False
        self.halves = range(2 if name == "eiger" else 1)
        self.ports_each = ports // len(self.halves)
        for half in self.halves:
            # As a bottom half, the virtual Eiger would not swap its ports as the real one does.
            role = ["--ignore-config", "--master", 1 - half, "--top", 1] if name == "eiger" else []
            program = TOOLS / "bin" / f"{name}DetectorServer_virtual"
            self.server = namespace.start(program, "-p", 1952 + 10 * half, *role)
            namespace.start(TOOLS / "bin" / "slsReceiver", "-t", 1954 + 10 * half)
        wanted = [port + 10 * half for half in self.halves for port in (1952, 1953, 1954)]
        self.server.wait_until(lambda: namespace.has_ports("tcp", *wanted))

        hosts = "+".join(f"127.0.0.1:{1952 + 10 * half}" for half in self.halves)
        lines = [f"hostname {hosts}"]
        if name != "eiger":
            lines += [f"numinterfaces {ports}"]
        for half in self.halves:
            lines += [f"{half}:rx_tcpport {1954 + 10 * half}"]
            lines += self.destinations(half, sls_relay.FIRST_RECEIVER_PORT)
        lines += ["rx_hostname 127.0.0.1", "rx_fifodepth 50", "udp_dstip 127.0.0.1"]
        if name == "eiger":
            lines += ["trimen 4500 5400 6400", f"settingspath {TOOLS}/settingsdir/eiger"]
            lines += ["threshold 4500 standard", "tengiga 1"]
        else:
            lines += ["udp_srcip 127.0.0.1", "powerchip 1"]
            lines += ["udp_dstip2 127.0.0.1", "udp_srcip2 127.0.0.1"] if ports == 2 else []
        lines += ["rx_zmqport 30001", "rx_zmqstream 1", "exptime 1ms"]
        self.put(*lines, "fwrite 0", "fwrite 1", command="config")
        self.put(f"hostname {hosts}", command="1-config")

    def reset(self, folder):
        """Undoes all that the tests set, since it takes seconds to start another."""
        rows = {"jungfrau": 512, "moench": 400, "eiger": 256}[self.name]
        lines = [f"readnrows {rows}", "period 20ms", "rx_clearroi", "rx_zmqfreq 1"]
        if self.name == "eiger":
            lines += ["activate 1", "datastream right 1", "fliprows 0", "dr 16"]
        self.put(*lines, "rx_discardpolicy nodiscard", f"fpath {folder}")
        self.send_to(sls_relay.FIRST_PORT)

    def destinations(self, half, first_port):
        port = first_port + self.ports_each * half
        return [f"{half}:udp_dstport {port}", f"{half}:udp_dstport2 {port + 1}"][: self.ports_each]

    def put(self, *lines, command="parameters"):
        (self.namespace.folder / "commands.txt").write_text("\n".join(lines) + "\n")
        self.namespace.run(TOOLS / "bin" / "sls_detector_put", command, "commands.txt")

    def is_idle(self):
        status = self.namespace.run(TOOLS / "bin" / "sls_detector_get", "status")
        return not re.search("running|waiting|transmitting", status)

    def send_to(self, first_port):
        """A second client, which knows of no receiver, tells the detector alone."""
        lines = [line for half in self.halves for line in self.destinations(half, first_port)]
        self.put(*lines, command="1-parameters")

    def listen(self, line):
        """Starts gst-launch-1.0, and waits until its source has subscribed to every port."""
        run = self.namespace.start("gst-launch-1.0", "--no-fault", "-mv", *line.split())

        def has_subscribed():
            told = self.namespace.run("ss", "-Htni", "sport >= :30001 and sport <= :30004")
            heard = map(int, re.findall(r"^ESTAB +0 .*\n.*bytes_received:(\d+)", told, re.M))
            return sum(count > HANDSHAKE_BYTES for count in heard) == self.ports

        run.wait_until(has_subscribed)
        return run

    def acquire(self, lost=(), stop_after=None):
        """The frames are numbered from 1. `lost` is as for the relay."""
        relay = self.namespace.command(
            sys.executable, "-I", sls_relay.__file__, self.ports, json.dumps(lost)
        )
        with subprocess.Popen(relay, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cable:
            assert cable.stdout.readline() == b"ready\n"
            self.put("nextframenumber 1", "rx_start", "start")
            if stop_after:
                while int(cable.stdout.readline()) <= stop_after:
                    pass
                self.put("stop")
            self.server.wait_until(self.is_idle)
            cable.communicate()
        self.server.wait_until(lambda: not any(n for _, n in self.namespace.sockets("udp")))
        self.put("rx_stop")
