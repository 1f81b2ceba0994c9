"""Focuses the frames of an EPICS areaDetector, which come as NTNDArrays over pvAccess.

It needs p4p. It serves a simulated camera itself, and both ends send only on loopback.
For a real one, call `watch` with your site's Context("pva") and a name such as "13SIM1:Pva1:Image".
"""

import queue
from collections.abc import Generator
from typing import Any

import numpy
from p4p.client.thread import Context
from p4p.nt import NTNDArray
from p4p.server import Server
from p4p.server.thread import SharedPV

import gstgpufft

NAME = "DEMO:Pva1:Image"
WAVELENGTH, PIXEL_SIZE, DISTANCE = 532e-9, 3.45e-6, 2e-3
SECONDS_TO_WAIT = 30
# No broadcast and no automatic address list. With the ports 0, the system picks free ones.
SERVER_ON_LOOPBACK = {
    "EPICS_PVAS_INTF_ADDR_LIST": "127.0.0.1",
    "EPICS_PVAS_AUTO_BEACON_ADDR_LIST": "NO",
    "EPICS_PVAS_BEACON_ADDR_LIST": "127.0.0.1",
    "EPICS_PVAS_SERVER_PORT": "0",
    "EPICS_PVAS_BROADCAST_PORT": "0",
}


def watch(context: Context, name: str) -> Generator[Any, None, None]:
    """The focused amplitude of each frame. Where frames come too fast, pvAccess skips some."""
    updates: queue.Queue[Any] = queue.Queue()
    with context.monitor(name, updates.put):
        while True:
            # p4p gives a NumPy array, which needs no conversion.
            yield gstgpufft.propagate(
                updates.get(timeout=SECONDS_TO_WAIT),
                wavelength=WAVELENGTH,
                pixel_size=PIXEL_SIZE,
                distance=-DISTANCE,
                input="intensity",
                output="amplitude",
            )


def expose(column: int) -> Any:
    """The hologram of a dark speck in row 60."""
    y, x = numpy.indices((128, 192))
    speck = 1 - 0.9 * numpy.exp(-((x - column) ** 2 + (y - 60) ** 2) / 8)
    f2 = numpy.fft.fftfreq(128, PIXEL_SIZE)[:, None] ** 2 + numpy.fft.fftfreq(192, PIXEL_SIZE) ** 2
    transfer = numpy.exp(-1j * numpy.pi * WAVELENGTH * DISTANCE * f2)
    return (2000 * abs(numpy.fft.ifft2(numpy.fft.fft2(speck) * transfer)) ** 2).astype("uint16")


def main() -> None:
    camera = SharedPV(nt=NTNDArray(), initial=expose(50))
    with Server([{NAME: camera}], conf=SERVER_ON_LOOPBACK, useenv=False) as server:
        # It asks that one server, over TCP, and searches nowhere else.
        client_on_loopback = {
            "EPICS_PVA_AUTO_ADDR_LIST": "NO",
            "EPICS_PVA_ADDR_LIST": "",
            "EPICS_PVA_NAME_SERVERS": f"127.0.0.1:{server.conf()['EPICS_PVAS_SERVER_PORT']}",
            "EPICS_PVA_BROADCAST_PORT": server.conf()["EPICS_PVAS_BROADCAST_PORT"],
        }
        with Context("pva", conf=client_on_loopback, useenv=False) as context:
            pictures = watch(context, NAME)
            for next_column in range(70, 170, 20):
                picture = next(pictures)
                y, x = numpy.unravel_index(picture.argmin(), picture.shape)
                print(f"The speck is at {x},{y}")
                camera.post(expose(next_column))
            pictures.close()


if __name__ == "__main__":
    main()
