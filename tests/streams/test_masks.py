"""The pixel mask and the saturation value of a DECTRIS start message."""

import numpy as np
import pytest
from wire import V2, Legacy, noise

FRAMES = noise(2) // 100
MASK = np.eye(24, 40, dtype="uint32") * 4
MASK[0, 1] = 1 << 31  # a remark, which takes no pixel away
WITHOUT_DIAGONAL = np.where(np.eye(24, 40), np.nan, FRAMES)
BRANCHES = (
    "tee name=t ! stacksink location=raw.npy "
    "t. ! gpuconvert format=float32 ! stacksink location=out.npy"
)


def start(kind, mask):
    if kind == "legacy":
        return Legacy.start(1, detail="all", mask=mask)
    return V2.start(1, pixel_mask={"threshold_1": V2.array(mask, kind)})


@pytest.fixture(params=["bslz4", "lz4", "none", "legacy"])
def play(request, sender, receive):
    """A series of one frame for each mask."""
    wire = Legacy if request.param == "legacy" else V2

    def run(*masks, settings=""):
        detector = sender()
        source = receive(f"{wire.source} num-series={len(masks)} {settings}", BRANCHES)
        for mask, frame in zip(masks, FRAMES, strict=False):
            first = wire.start(1) if mask is None else start(request.param, mask)
            detector.send(first, wire.image(0, frame), wire.end())
        np.testing.assert_array_equal(source.finish().saved("raw.npy"), FRAMES[: len(masks)])
        return source

    return run


def test_each_series_has_its_own_mask(play):
    run = play(MASK, MASK[::-1].copy())
    expected = [WITHOUT_DIAGONAL[0], np.where(np.eye(24, 40)[::-1], np.nan, FRAMES[1])]
    np.testing.assert_array_equal(run.saved(), expected)
    assert not run.warnings


def test_a_mask_ends_with_its_series(play):
    np.testing.assert_array_equal(play(MASK, None).saved(), [WITHOUT_DIAGONAL[0], FRAMES[1]])


def test_the_mask_can_be_turned_off(play):
    np.testing.assert_array_equal(play(MASK, settings="pixel-mask=false").saved(), FRAMES[:1])


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(MASK.T.copy(), "it is 24x40, and the frames are 40x24"), (MASK.astype("f4"), "not uint32")],
)
def test_a_mask_that_does_not_fit(play, mask, cause):
    run = play(mask)
    np.testing.assert_array_equal(run.saved(), FRAMES[:1])
    assert cause in run.warnings[0]


@pytest.mark.parametrize(("setting", "is_masked"), [("", False), ("channel=high", True)])
def test_the_mask_is_the_channels(setting, is_masked, sender, receive):
    masks = {"high": V2.array(MASK), "low": V2.array(0 * MASK)}
    images = {"low": V2.array(FRAMES[0]), "high": V2.array(FRAMES[0])}
    run = receive(f"dectrissrc num-series=1 {setting}", BRANCHES)
    first = V2.start(1, channels=["low", "high"], pixel_mask=masks)
    sender().send(first, V2.image(0, FRAMES[0], data=images), V2.end())
    expected = WITHOUT_DIAGONAL if is_masked else FRAMES
    np.testing.assert_array_equal(run.finish().saved(), expected[:1])


@pytest.mark.parametrize(
    ("wire", "field"), [(V2, "saturation_value"), (Legacy, "countrate_correction_count_cutoff")]
)
def test_the_saturation_value_is_max_valid(wire, field, sender, receive):
    detector = sender()
    run = receive(f"{wire.source} num-series=2", "fakesink", "-v")
    for value, frame in zip((300, 100_000), FRAMES, strict=True):
        detector.send(wire.start(1, **{field: value}), wire.image(0, frame), wire.end())
    output = run.finish().output
    assert 0 < output.find("max-valid=(double)300") < output.find("max-valid=(double)65534")


def test_a_new_saturation_value_does_not_end_a_recording(sender, receive):
    """The first series is joined late, so its value is unknown."""
    run = receive("dectrissrc num-series=2", BRANCHES)
    second = [V2.start(1, 2, saturation_value=300), V2.image(0, FRAMES[1], series=2), V2.end(2)]
    sender().send(V2.image(5, FRAMES[0]), V2.end(), *second)
    np.testing.assert_array_equal(run.finish().saved("raw.npy"), FRAMES)
    expected = [FRAMES[0], np.where(FRAMES[1] > 300, np.nan, FRAMES[1])]
    np.testing.assert_array_equal(run.saved(), expected)
