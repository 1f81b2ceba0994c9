"""dectrissrc against simulators that others wrote."""

import json
import socket
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from wire import cbor2, from_bslz4

TICKIT = """
- type: tickit_devices.eiger.Eiger
  name: eiger
  inputs: {{}}
  host: 127.0.0.1
  port: {control}
  stream_host: 127.0.0.1
  stream_legacy_port: {legacy}
  stream_cbor_port: {v2}
"""
# Left alone, its PUSH sockets also connect to themselves, and at times deal themselves frames.
RUN_TICKIT = """
import aiozmq, tickit.cli
create = aiozmq.create_zmq_stream
aiozmq.create_zmq_stream = lambda kind, bind, connect: create(kind, bind=bind)
tickit.cli.main()
"""


def tickit_frame(tickit, protocol, shape, dtype):
    """The one that its package holds, as the bitshuffle library decodes it."""
    h5py, plugins = pytest.importorskip("h5py"), pytest.importorskip("hdf5plugin")
    folder = Path(tickit.__file__).parent / "eiger" / "data"
    chunk = (folder / "frame_sample").read_bytes()
    if protocol == "v2":
        (array,) = cbor2.loads((folder / "stream2" / "image.cbor").read_bytes())["data"].values()
        chunk = array.value[1].value.value[2]
    with h5py.File("frame", "w", driver="core", backing_store=False) as file:
        file.create_dataset("frame", shape, dtype, chunks=shape, **plugins.Bitshuffle())
        file["frame"].id.write_direct_chunk((0, 0), chunk)
        return file["frame"][...]


@pytest.mark.parametrize(("protocol", "total"), [("v2", 82120283837), ("legacy", 82120214466)])
def test_tickit(protocol, total, background, receive, port, tmp_path):
    """Its EIGER is driven through SIMPLON, and sends real frames."""
    tickit = pytest.importorskip("tickit_devices")
    ports = {"control": port + 1, "v2": port + 2, "legacy": port + 2} | {protocol: port}
    (tmp_path / "eiger.yaml").write_text(TICKIT.format(**ports))
    eiger = background([sys.executable, "-c", RUN_TICKIT, "all", "eiger.yaml"])
    run = receive(f"dectrissrc protocol={protocol} num-series=2")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ports["control"])) == 0

    def put(module, path, value=None):
        url = f"http://127.0.0.1:{ports['control']}/{module}/api/1.8.0/{path}"
        body = json.dumps({"value": value}).encode() if value else None
        request = urllib.request.Request(url, body, method="PUT")
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        without_proxy.open(request, timeout=60).close()

    eiger.wait_until(listens)
    put("detector", "command/initialize")
    put("stream", "config/format", "cbor" if protocol == "v2" else "legacy")
    put("detector", "config/trigger_mode", "ints")
    for count in (2, 1):
        put("detector", "config/nimages", count)
        put("detector", "command/arm")
        put("detector", "command/trigger")
        put("detector", "command/disarm")
    assert run.finish().series == [(2, 0, 0, 0), (1, 0, 0, 0)]
    frames = run.saved()
    assert frames.sum(axis=(1, 2), dtype=np.uint64).tolist() == [total] * 3
    assert (frames == tickit_frame(tickit, protocol, frames.shape[1:], frames.dtype)).all()


def libertem_frames(libertem, count):
    """What its mock sends to a plain client."""
    zmq = pytest.importorskip("zmq")
    mock = libertem.DectrisSim.new_mocked("tcp://127.0.0.1", count, random_port=True)
    with zmq.Context() as context, context.socket(zmq.PULL) as client:
        client.connect(mock.get_uri())
        mock.send_headers()
        mock.send_frames()
        images = [client.recv_multipart() for _ in range(2 + count)][2:]
    return np.stack([from_bslz4(parts[2], np.uint16).reshape(512, 512) for parts in images])


def test_libertem(receive, port):
    libertem = pytest.importorskip("libertem_dectris")
    detector = libertem.DectrisSim.new_mocked(f"tcp://127.0.0.1:{port}", 20)
    run = receive("dectrissrc protocol=legacy num-series=1")
    detector.send_headers()
    detector.send_frames()
    detector.send_footer()
    assert run.finish().series == [(20, 0, 0, 0)]
    assert run.saved().any()
    np.testing.assert_array_equal(run.saved(), libertem_frames(libertem, 20))
