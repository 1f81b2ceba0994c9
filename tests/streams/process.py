"""A program that runs beside a test, and what gst-launch-1.0 prints of a live source."""

import re
import signal
import subprocess
import time

import numpy as np

WAIT_SECONDS = 120
COUNTS = ("frames", "missing", "incomplete", "malformed")


class Process:
    def __init__(self, command, folder, log):
        self.folder, self.log = folder, log
        with log.open("w") as file:
            self.process = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, condition):
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            is_running = self.process.poll() is None
            if condition():
                return
            assert is_running and time.monotonic() < deadline, self.output
            time.sleep(0.02)

    def wait_for(self, text):
        self.wait_until(lambda: text in self.output)

    def finish(self, fails=False):
        self.wait_until(lambda: self.process.poll() is not None)
        assert self.process.returncode in ((1, 255) if fails else (0,)), self.output
        assert "CRITICAL" not in self.output, self.output
        return self

    def interrupt(self, fails=False):
        self.process.send_signal(signal.SIGINT)
        return self.finish(fails)

    def counts(self, message, names=COUNTS):
        """Those counts, of each such message of the source."""
        lines = re.findall(rf'src0" \(element\): {message}, (.*)', self.output)
        return [tuple(int(re.search(rf"{n}=\S+?\)(\d+)", x)[1]) for n in names) for x in lines]

    @property
    def series(self):
        return self.counts("detector-series-end")

    def series_counts(self, *names):
        return self.counts("detector-series-end", names)

    @property
    def warnings(self):
        """But for the sink's, that .npy holds no mask or max-valid."""
        found = re.findall(r"^WARNING: from element \S+ (.*)", self.output, re.M)
        return [text for text in found if "This format cannot hold" not in text]

    @property
    def errors(self):
        return re.findall(r"^ERROR: from element \S+ (.*)", self.output, re.M)

    @property
    def buffers(self):
        """The first frame, the end and DISCONT, of each buffer at a fakesink silent=false."""
        found = re.findall(r"offset: (\d+), offset_end: (\d+), flags: (.*)", self.output)
        return [(int(first), int(end), "discont" in flags) for first, end, flags in found]

    def saved(self, name="out.npy"):
        return np.load(self.folder / name)
