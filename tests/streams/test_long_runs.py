"""100,000 frames with faults among them, and memory with a slow consumer."""

import re
from pathlib import Path

import numpy as np
import pytest
from wire import SLS_END, V2, Legacy, as_json, bslz4, noise, sls_ports

COUNT = 100_000
WHOLE, WITHHELD, HALF_WITHHELD, BAD_HEADER, BAD_PIXELS = range(5)


def fates():
    fate = np.random.default_rng(1).choice(5, COUNT, p=[0.98, 0.005, 0.005, 0.005, 0.005])
    fate[[0, -1]] = WHOLE
    return fate, np.bincount(fate).tolist()


@pytest.mark.parametrize("wire", [V2, Legacy])
def test_dectris_accounts_for_every_frame(wire, sender, receive):
    (fate, counts), frames, detector = fates(), noise(COUNT, 4, 8), sender()
    run = receive(f"{wire.source} num-series=1 frames-per-buffer=16")
    detector.send(wire.start(COUNT))
    for number, frame in enumerate(frames):
        if fate[number] == WHOLE:
            detector.send(wire.image(number, frame, "lz4" if number % 16 else "bslz4"))
        elif fate[number] == BAD_HEADER:
            first, *rest = wire.image(number, frame)
            detector.send([first[:-3], *rest])
        elif fate[number] == BAD_PIXELS:
            payload = bslz4(frame)
            detector.send(
                wire.image(number, frame, payload=payload[:16].ljust(len(payload), b"\xff"))
            )
    detector.send(wire.end())
    malformed = counts[BAD_HEADER] + counts[BAD_PIXELS]
    assert run.finish().series == [(counts[WHOLE], COUNT - counts[WHOLE], 0, malformed)]
    np.testing.assert_array_equal(run.saved(), frames[fate == WHOLE])


def test_sls_accounts_for_every_frame(sender, receive):
    (fate, counts), frames, detector = fates(), noise(COUNT, 4, 8), sender(2, publishes=True)
    run = receive("slssrc ports=2 num-series=1 frames-per-buffer=16")
    layout = {"bitmode": 16, "shape": [8, 2], "detshape": [1, 2], "size": 32, "data": 1}

    def send(index, port):
        header = as_json(frameNumber=index + 1, frameIndex=index, row=port, column=0, **layout)
        pixels = frames[index, 2 * port : 2 * port + 2].tobytes()
        own_fate = fate[index] if fate[index] == WITHHELD or index % 2 == port else WHOLE
        if own_fate not in (WITHHELD, HALF_WITHHELD):
            header = header[:-3] if own_fate == BAD_HEADER else header
            detector.send([header, pixels[:-2] if own_fate == BAD_PIXELS else pixels], port=port)

    # The ports take turns at being up to 500 frames ahead.
    random, start = np.random.default_rng(2), 0
    while start < COUNT:
        end = min(start + int(random.integers(1, 500)), COUNT)
        for port in random.permutation(2).tolist():
            for index in range(start, end):
                send(index, port)
        start = end
    detector.send_to_ports([SLS_END] * 2)
    malformed = counts[BAD_HEADER] + counts[BAD_PIXELS]
    incomplete = counts[HALF_WITHHELD] + malformed
    assert run.finish().series == [(counts[WHOLE], counts[WITHHELD], incomplete, malformed)]
    np.testing.assert_array_equal(run.saved(), frames[fate == WHOLE])


def resident_mib(run):
    status = Path(f"/proc/{run.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


@pytest.mark.parametrize("source", ["dectrissrc", "slssrc ports=2"])
def test_memory_stays_flat_with_a_slow_consumer(source, sender, receive):
    """1 GiB is offered faster than it is taken."""
    count, (frame,), is_sls = 4096, noise(1, 256, 512), "sls" in source
    detector = sender(2, publishes=True, queued=8) if is_sls else sender(queued=8)
    run = receive(f"{source} num-series=2 queue-size=16", "identity sleep-time=1000 ! fakesink")
    sizes = []
    for index in range(count):
        ports = sls_ports(1 + index, frame) if is_sls else [V2.image(index, frame, "none")]
        detector.send_to_ports(ports)
        if index % 256 == 255:
            sizes.append(resident_mib(run))
    detector.send_to_ports([SLS_END] * 2 if is_sls else [V2.end()])
    run.wait_for("detector-series-end")
    assert run.series == [(count, 0, 0, 0)]
    assert max(sizes) - sizes[0] < 48, sizes
