"""The cable between a virtual slsDetector and its receiver. The detector's test pattern is the
same in every frame and port, so this fills each packet with noise of its own. It can lose some.

    sls_relay.py PORTS LOST     LOST is JSON: a list of [frame, row, column, packet or null]

It prints the number of each frame, and ends with its input.
"""

import contextlib
import json
import random
import select
import socket
import struct
import sys

FIRST_PORT, FIRST_RECEIVER_PORT = 40001, 50001
HEADER = struct.Struct("<Q4xI18xHH10x")
BUFFER_BYTES = 16 << 20
SO_RCVBUFFORCE = 33


def noise(frame, row, column, packet, size):
    return random.Random(f"{frame} {row} {column} {packet}").randbytes(size)


def widen(listener):
    """Whether it now holds the frames of a test. Past net.core.rmem_max, only root may."""
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    with contextlib.suppress(PermissionError):
        listener.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
    return listener.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) >= BUFFER_BYTES


def main():
    lost = json.loads(sys.argv[2])
    listeners = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(int(sys.argv[1]))]
    for index, listener in enumerate(listeners):
        widen(listener)
        listener.bind(("127.0.0.1", FIRST_PORT + index))
    last = 0
    print("ready", flush=True)
    while (ready := select.select([*listeners, sys.stdin], [], [])[0]) != [sys.stdin]:
        for listener in set(ready) - {sys.stdin}:
            data = listener.recv(65536)
            frame, packet, row, column = HEADER.unpack_from(data)
            if frame > last:
                print(last := frame, flush=True)
            if [frame, row, column, packet] in lost or [frame, row, column, None] in lost:
                continue
            pixels = noise(frame, row, column, packet, len(data) - HEADER.size)
            receiver = ("127.0.0.1", FIRST_RECEIVER_PORT + listeners.index(listener))
            listener.sendto(data[: HEADER.size] + pixels, receiver)


if __name__ == "__main__":
    main()
