"""gpufft view, asked as its page asks. test_real_browser.py has the page itself."""

import json
import re
import socket
from pathlib import Path

import numpy as np
import pytest
from viewing import FOCUS, OPTICS, grey, hologram, likeness, propagated
from wire import noise


@pytest.fixture
def focusing(view, tmp_path):
    np.save(tmp_path / "hologram.npy", hologram())
    return view("focus", "hologram.npy", *OPTICS, "distance=-1mm")


def amplitude_at(distance):
    return abs(propagated(np.sqrt(hologram().astype(float)), distance))


def test_only_the_printed_url_from_its_own_page_has_access(focusing, view):
    root, (host, port) = focusing.root, focusing.address
    tables = "".join(table.read_text() for table in Path("/proc/net").glob("tcp*"))
    assert re.findall(rf"(\w+):{port:04X} 0+:0000 0A", tables) == ["0100007F"]  # it listens there
    other = view("hologram.npy")
    assert len(root) == len(other.root) == 34 and root != other.root

    change = "set?control=gpufresnel.distance&value=1"
    for start in "/", other.root, root[:-2] + "/", root[:-2] + "x/", root[:-1] + "0/":
        for method, name in ("GET", ""), ("GET", "state"), ("GET", "picture"), ("POST", change):
            status, _, body = focusing.send(method, start + name)
            assert status == 403 and root[1:-1].encode() not in body
    for headers in (
        {"Host": f"stranger.invalid:{port}"},
        {"Host": "localhost.stranger.invalid"},
        {"Origin": "http://stranger.invalid"},
        {"Origin": f"http://{host}:1"},
        {"Origin": "null"},
    ):
        assert focusing.send("POST", root + change, headers)[0] == 403, headers
    for name in change, "hologram.npy", "view.c":
        assert focusing.send("GET", root + name)[0] == 404
    assert focusing.values["gpufresnel.distance"] == -1e-3

    forwarded = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert focusing.send("POST", root + change, forwarded)[0] == 204
    assert focusing.values["gpufresnel.distance"] == 1
    other.process.interrupt()
    focusing.process.interrupt()


def test_clients_that_have_left_hold_no_descriptors(focusing):
    focusing.snapshot()
    descriptors = Path(f"/proc/{focusing.process.process.pid}/fd")
    before = len(list(descriptors.iterdir()))
    for path in ["/", f"{focusing.root}state"] * 25:
        focusing.send("GET", path)
    assert len(list(descriptors.iterdir())) <= before + 2
    focusing.process.interrupt()


def test_a_change_shows_and_a_wrong_one_is_taken_back(focusing):
    assert likeness(focusing.snapshot(), amplitude_at(-1e-3)) > 0.99
    assert focusing.set("gpufresnel.distance", "-3mm") == ""
    assert focusing.set("gpurender.min", "1") == ""
    before, values = focusing.snapshot(), focusing.values
    assert likeness(before, amplitude_at(-3e-3)) > 0.99 > likeness(before, amplitude_at(-1e-3))

    for control, value, cause in (
        ("gpufresnel.wavelength", "-1", "out of range"),
        ("gpufresnel.wavelength", "", "wavelength is required"),
        ("gpufresnel.distance", "nan", "not a number"),
        ("gpufresnel.method", "paganin", "needs delta-beta"),
        ("gpufresnel.output", "sharpness", "amplitude"),
        ("gpurender.max", "0", "must be under max"),
        ("gpufresnel.transfer-function", "hologram.npy", "no such control"),
        ("gpufresnel.device", "0", "no such control"),
        ("gpufresnel.planes", "65536", "no such control"),
        ("stacksrc.location", "other.npy", "no such control"),
    ):
        assert cause in focusing.set(control, value)
        assert focusing.values == values and focusing.state["problem"] is None
        np.testing.assert_array_equal(focusing.snapshot(), before)
    focusing.process.interrupt()


def test_autofocus_finds_the_object_each_time(focusing):
    for _ in range(2):
        focusing.set("gpufresnel.distance", "-5mm")
        assert focusing.order("focus", value="amplitude") == ""
        assert focusing.values["gpufresnel.distance"] == pytest.approx(FOCUS, abs=1e-4)
    assert likeness(focusing.snapshot(), amplitude_at(FOCUS)) > 0.98
    focusing.process.interrupt()


def test_a_file_plays_in_a_loop_and_gives_a_pixels_histogram(view, tmp_path):
    frames = np.random.default_rng(1).poisson(20, (200, 16, 24)).astype(np.uint16)
    np.save(tmp_path / "frames.npy", frames)
    short, edition = view("frames.npy", "count=3", "min=0", "max=255"), 0
    for number in 0, 1, 2, 0, 1:
        picture, edition = short.panel("picture", edition)
        np.testing.assert_array_equal(grey(picture), frames[number])
    short.process.interrupt()

    whole, values = view("frames.npy"), frames[:, 5, 20]
    whole.order("pick", x=20, y=5)
    whole.wait_for_fact("has_ended", True)
    history = json.loads(whole.panel("history")[0])
    assert (history["frames"], history["step"]) == (200, 1)
    assert history["first"] == values.min() - 0.5
    assert history["counts"] == np.bincount(values)[values.min() :].tolist()
    assert (history["mean"], history["std"]) == pytest.approx((values.mean(), values.std()))
    whole.process.interrupt()


def test_sums_cover_the_file_once_also_after_a_change(view, tmp_path):
    frames = np.random.default_rng(2).integers(0, 50, (5, 16, 24), np.uint16)
    np.save(tmp_path / "frames.npy", frames)
    stats = view("stats", "frames.npy", "statistic=max", "min=0", "max=255")
    for statistic in "max", "sum":
        assert stats.set("pixelstats.statistic", statistic) == ""
        stats.wait_for_fact("has_ended", True)
        np.testing.assert_array_equal(stats.snapshot(), getattr(frames, statistic)(axis=0))
    stats.process.interrupt()


def test_neither_a_stalled_browser_nor_a_wrong_value_costs_the_recording_a_frame(
    view, simulator, background, port, cleanup, tmp_path
):
    frames = noise(8, 256, 256, "uint16")
    np.save(tmp_path / "sent.npy", frames)
    settings = ["wavelength=532nm", "distance=-1mm"]
    live = view("focus", f"dectris://127.0.0.1:{port}", *settings, "-o", "recording.npy")

    def send_series(rate):
        options = [f"--port={port}", f"--rate={rate}", "--frames=80", "sent.npy"]
        return background([simulator, *options])

    send_series(0).finish()
    live.wait_for_fact("received", 80)
    # It asks for far more than the sockets hold, and reads none of it.
    stalled = cleanup.enter_context(socket.socket())
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    stalled.connect(live.address)
    stalled.sendall(f"GET {live.root}picture HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 100)
    assert stalled.recv(12) == b"HTTP/1.1 200"
    # Another leaves while its answer is still to come.
    with socket.create_connection(live.address) as gone:
        gone.sendall(
            f"GET {live.root}picture?after=999 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        )

    detector = send_series(100)
    while detector.process.poll() is None:
        assert "needs delta-beta" in live.set("gpufresnel.method", "paganin")
        assert live.set("gpufresnel.distance", "-2mm") == ""
        live.panel("spectrum")
    live.wait_for_fact("received", 160)
    assert live.state["facts"]["missing"] == 0
    live.process.interrupt()
    recorded = live.process.saved("recording.npy")
    np.testing.assert_array_equal(recorded, np.tile(frames, (20, 1, 1)), strict=True)


def test_leaving_a_view_that_records_nothing_warns_of_no_loss(
    view, simulator, background, port, tmp_path
):
    np.save(tmp_path / "sent.npy", hologram())
    live = view(f"dectris://127.0.0.1:{port}", "frames-per-buffer=64")
    background([simulator, f"--port={port}", "--rate=2000", "--frames=1000000", "sent.npy"])
    live.process.wait_until(lambda: live.state["facts"].get("received"))
    assert "warning" not in live.process.interrupt().output


def test_a_recipe_that_fails_leaves_the_recording_alone(
    view, simulator, background, port, tmp_path
):
    np.save(tmp_path / "sent.npy", hologram())
    live = view(f"dectris://127.0.0.1:{port}", "roi=0,0,999,9", "-o", "recording.npy")
    background([simulator, f"--port={port}", "--rate=0", "--frames=5", "sent.npy"]).finish()
    live.wait_for_fact("received", 5)
    live.process.wait_for("warning: roi=0,0,999,9")
    assert "roi=0,0,999,9" in live.state["problem"]
    live.process.interrupt()
    np.testing.assert_array_equal(live.process.saved("recording.npy"), [hologram()] * 5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("focus frame.npy pixel-size=1um", "wavelength is required"),
        ("frame.npy -o frame.png", "-o records the raw frames"),
        ("frame.npy --listen 70000", "from 1 to 65535"),
    ],
)
def test_a_wrong_start_ends_with_its_cause(
    arguments, cause, gpufft_with_view, background, tmp_path
):
    np.save(tmp_path / "frame.npy", hologram())
    run = background([*gpufft_with_view, *arguments.split()])
    run.wait_until(lambda: run.process.poll() is not None)
    assert run.process.returncode == 2 and cause in run.output, run.output
