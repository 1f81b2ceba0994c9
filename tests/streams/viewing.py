"""A running `gpufft view`, as its page sees it."""

import http.client
import io
import json
import re
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from process import WAIT_SECONDS

# Periodic, as `propagated` is.
OPTICS = ["wavelength=532nm", "pixel-size=3.45um", "padding=none"]
OPTICS += ["focus-min=-6mm", "focus-max=-0.5mm"]
FOCUS = -2e-3


def hologram(side=128):
    """Two opaque discs, sharp at FOCUS."""
    y, x = np.indices((side, side))
    opaque = (np.hypot(x - 50, y - 70) < 4) | (np.hypot(x - 85, y - 45) < 3)
    return (8000 * abs(propagated(1.0 - opaque, -FOCUS)) ** 2).astype(np.uint16)


def propagated(field, distance):
    f = np.fft.fftfreq(len(field), 3.45e-6)
    transfer = np.exp(-1j * np.pi * 532e-9 * distance * (f**2 + f[:, None] ** 2))
    return np.fft.ifft2(np.fft.fft2(field) * transfer)


def grey(file):
    picture = pytest.importorskip("PIL.Image").open(io.BytesIO(file))
    return np.asarray(picture.convert("L"), float)


def likeness(picture, expected):
    return np.corrcoef(picture.ravel(), expected.ravel())[0, 1]


class View:
    def __init__(self, process):
        self.process = process
        process.wait_for("Ctrl-C")
        self.url = re.search(r"^http://\S+", process.output, re.M)[0]
        parts = urlsplit(self.url)
        self.address, self.root = (parts.hostname, parts.port), parts.path

    def send(self, method, path, headers=None):
        """The status, the headers and the body."""
        connection = http.client.HTTPConnection(*self.address, timeout=WAIT_SECONDS)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            return response.status, response.headers, response.read()
        finally:
            connection.close()

    def order(self, action, **query):
        """The refusal, or "" if there is none."""
        status, _, body = self.send("POST", f"{self.root}{action}?{urlencode(query)}")
        assert status == (422 if body else 204), body
        return body.decode()

    def set(self, control, value):
        return self.order("set", control=control, value=value)

    def panel(self, name, after=0):
        """Its bytes and its edition, as soon as there is one."""
        answer = []

        def has_come():
            answer[:] = self.send("GET", f"{self.root}{name}?after={after}")
            return answer[0] != 204

        self.process.wait_until(has_come)
        assert answer[0] == 200, answer[2]
        return answer[2], int(answer[1]["Edition"])

    def snapshot(self):
        return grey(self.panel("snapshot")[0])

    @property
    def state(self):
        return json.loads(self.send("GET", f"{self.root}state")[2])

    @property
    def values(self):
        return {control["id"]: control["value"] for control in self.state["controls"]}

    def wait_for_fact(self, name, value):
        self.process.wait_until(lambda: self.state["facts"].get(name) == value)
