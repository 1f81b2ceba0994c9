"""The manual's line for a GigE Vision camera, with Aravis's fake one."""

import contextlib
import shutil

import numpy as np
import pytest
from manual_blocks import PAGES, read_blocks
from manual_runner import has_element
from namespace import Namespace

FAKE_CAMERA = "arv-fake-gv-camera-0.8"
CONTROL_PORT = 3956


def shows_stripes_and_spectrum(view):
    """The camera's stripes run along one diagonal, so their spectrum lies along the other."""
    picture, spectrum = view[:, :640], view[:, 640:]
    along, across = picture[1:, :-1] - picture[:-1, 1:], picture[1:, 1:] - picture[:-1, :-1]
    contrast = np.diagonal(spectrum).mean() - np.diagonal(spectrum[::-1]).mean()
    return np.abs(along).mean() < np.abs(across).mean() / 2 and contrast > 10


@pytest.fixture
def namespace(tmp_path):
    with contextlib.closing(Namespace(tmp_path)) as made:
        yield made


@pytest.mark.parametrize(("pixel_format", "dtype"), [("GRAY8", "u1"), ("GRAY16_LE", "u2")])
def test_aravissrc(pixel_format, dtype, namespace, tmp_path):
    if not (shutil.which(FAKE_CAMERA) and has_element("aravissrc") and has_element("compositor")):
        pytest.skip("no Aravis: on Debian, install aravis-tools-cli")
    (line,) = (block.code for block in read_blocks(PAGES["recipes.md"]) if "v4l2src" in block.code)
    line = line.replace("v4l2src ! videoconvert", "aravissrc num-buffers=3")
    # On a busy machine, the compositor would give up waiting for each of so few frames.
    line = line.replace("compositor", "compositor latency=10000000000")
    line = line.replace("GRAY8", pixel_format)
    line = line.replace("autovideosink", "video/x-raw,format=RGB ! multifilesink location=%d.rgb")
    line = line.strip() + " camera. ! queue ! stacksink location=frames.npy"
    line += " camera. ! queue ! filesink location=frames.raw"

    camera = namespace.start(FAKE_CAMERA, "--interface", "127.0.0.1")
    camera.wait_until(lambda: namespace.has_ports("udp", CONTROL_PORT))
    frames = namespace.start("sh", "-c", line).finish().saved("frames.npy")

    assert (frames.shape, frames.dtype) == ((3, 512, 512), dtype)
    np.testing.assert_array_equal(frames.ravel(), np.fromfile(tmp_path / "frames.raw", dtype))
    assert frames.std() > 0
    np.testing.assert_array_equal(frames[:, 1:, :-1], frames[:, :-1, 1:])
    # A live compositor also shows its background, in other sizes, while it waits for a frame.
    views = [np.fromfile(path, np.uint8) for path in tmp_path.glob("*.rgb")]
    views = [view.reshape(640, 1280, 3) for view in views if view.size == 640 * 1280 * 3]
    assert any(shows_stripes_and_spectrum(view[..., 1].astype(float)) for view in views)
