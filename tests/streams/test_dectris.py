"""dectrissrc, in both protocols."""

import numpy as np
import pytest
from wire import V2, Legacy, bslz4, cbor2, noise

both = pytest.mark.parametrize("wire", [V2, Legacy])
SHOW_BUFFERS = "tee name=t ! stacksink location=out.npy t. ! fakesink silent=false async=false"


def series(wire, frames, number=1, encoding="bslz4"):
    images = [wire.image(i, frame, encoding, number) for i, frame in enumerate(frames)]
    return [wire.start(len(frames), number), *images, wire.end(number)]


@both
def test_every_encoding_type_and_size(wire, sender, receive):
    """Each series has a new size, and so starts a new file."""
    stacks, detector = [], sender()
    run = receive(f"{wire.source} num-series=12", "stacksink location=%d.npy", "-mv")
    for dtype in ("uint8", "uint16", "uint32", "float32"):
        for encoding in ("bslz4", "lz4", "none"):
            stacks.append(noise(3, 101, 91 + len(stacks), dtype))
            stacks[-1][:, :50] //= 200
            detector.send(*series(wire, stacks[-1], len(stacks), encoding))
    assert run.finish().series == [(3, 0, 0, 0)] * 12
    assert run.counts("gpufft-stats") == [(36, 0, 0, 0)]
    assert not run.warnings
    for index, frames in enumerate(stacks):
        np.testing.assert_array_equal(run.saved(f"{index}.npy"), frames, strict=True)
    for field in ("254", "65534", "4294967294"):
        assert f"max-valid=(double){field}" in run.output
    assert "pixel-size-y=(double)0.000172" in run.output


def test_real_v2_messages(data, sender, receive):
    messages = [[data(f"dectris/{name}.cbor").read_bytes()] for name in ("start", "image", "end")]
    run = receive("dectrissrc num-series=1", options="-mv")
    sender().send(*messages)
    (frame,) = run.finish().saved()
    assert (frame.shape, frame.dtype) == ((4362, 4148), np.uint16)
    assert (frame.sum(dtype=np.uint64), (frame == 65535).sum()) == (82120283837, 1253075)
    assert run.series == [(1, 0, 0, 0)]
    assert "max-valid=(double)21517" in run.output
    assert "pixel_mask is not applied" in run.warnings[0]  # it was cut to a stub
    for field in ("series_id=(gint64)15614", "incident_energy=(double)13500.29", "omega"):
        assert field in run.output
    assert "arm_date=(string)2023-10-03T17:47:48" in run.output.replace('"', "").replace("\\", "")


def test_real_legacy_image(data, sender, receive):
    payload = data("dectris/frame_sample").read_bytes()
    shape = np.broadcast_to(np.uint16(0), (4362, 4148))
    run = receive("dectrissrc protocol=legacy num-series=1")
    sender().send(Legacy.start(1), Legacy.image(0, shape, payload=payload), Legacy.end())
    assert run.finish().saved().shape == (1, 4362, 4148)
    assert run.saved().sum(dtype=np.uint64) == 82120214466


@pytest.mark.parametrize("grouping", ["messages", "one message", "single parts"])
def test_legacy_headers_and_appendices(grouping, sender, receive):
    frames, messages = noise(3), []
    for number, detail in enumerate(("none", "basic", "all")):
        messages.append([*Legacy.start(1, number, detail), b'{"sample": "lysozyme"}'])
        messages.append([*Legacy.image(0, frames[number], series=number), b"an appendix"])
        messages += [Legacy.end(number)]
    parts = [part for message in messages for part in message]
    groups = {"messages": messages, "one message": [parts], "single parts": [[p] for p in parts]}
    run = receive("dectrissrc protocol=legacy num-series=3")
    sender().send(*groups[grouping])
    assert run.finish().series == [(1, 0, 0, 0)] * 3
    np.testing.assert_array_equal(run.saved(), frames)


@both
def test_buffers_hold_consecutive_frames(wire, sender, receive):
    frames = noise(14)
    messages = series(wire, frames)
    damaged = bytearray(bslz4(frames[5]))
    damaged[16:40] = b"\xff" * 24
    messages[1 + 5] = wire.image(5, frames[5], payload=bytes(damaged))
    del messages[1 + 13], messages[1 + 9], messages[1 + 0]
    run = receive(f"{wire.source} num-series=1 frames-per-buffer=3", SHOW_BUFFERS, "-mv")
    sender().send(*messages)
    assert run.finish().series == [(10, 4, 0, 1)]
    assert run.buffers == [(1, 4, True), (4, 5, False), (6, 7, True), (7, 9, False), (10, 13, True)]
    np.testing.assert_array_equal(run.saved(), np.delete(frames, [0, 5, 9, 13], axis=0))
    assert "image 5: an LZ4 block is damaged" in run.warnings[0]
    assert "4 missing" in run.warnings[1]


@both
def test_late_and_repeated_images_are_counted_once(wire, sender, receive):
    frames, order = noise(6), [0, 3, 0, 2, 1, 1, 5]
    run = receive(f"{wire.source} num-series=1")
    sender().send(wire.start(6), *(wire.image(i, frames[i]) for i in order), wire.end())
    assert run.finish().series == [(5, 1, 0, 2)]
    np.testing.assert_array_equal(run.saved(), frames[[0, 3, 2, 1, 5]])
    assert "image 0 came twice" in run.warnings[0]


def test_a_sender_that_counts_afresh_repeats_nothing(sender, receive):
    frames = noise(6)
    run = receive("dectrissrc num-series=1")
    sender().send(V2.start(3), *(V2.image(i % 3, f) for i, f in enumerate(frames)), V2.end())
    assert run.finish().series == [(6, 0, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames)


@both
def test_an_image_that_its_end_overtook_stays_in_its_series(wire, sender, receive):
    frames = noise(3)
    start, *images, end = series(wire, frames)
    run = receive(f"{wire.source} num-series=1")
    sender().send(start, images[0], images[2], end, images[1])
    assert run.finish().series == [(3, 0, 0, 0)]
    np.testing.assert_array_equal(run.saved(), frames[[0, 2, 1]])


@both
def test_an_image_of_the_series_before_stays_out_of_this_one(wire, sender, receive):
    frames = noise(3)
    first = [wire.start(2), wire.image(0, frames[0]), wire.end()]
    second = [wire.start(1, 2), wire.image(1, frames[1]), wire.image(0, frames[2], series=2)]
    run = receive(f"{wire.source} num-series=2")
    sender().send(*first, *second, wire.end(2))
    assert run.finish().series == [(1, 1, 0, 0), (1, 0, 0, 1)]
    np.testing.assert_array_equal(run.saved(), frames[[0, 2]])


@both
def test_frames_before_the_join_are_counted(wire, sender, receive):
    run = receive(f"{wire.source} num-series=1")
    sender().send(*series(wire, noise(6))[1 + 4 :])
    assert run.finish().series_counts("frames", "missing", "before") == [(2, 0, 4)]


def bad_v2_messages(frame):
    def shaped(*shape, tag=69):
        array = cbor2.CBORTag(40, [shape, cbor2.CBORTag(tag, frame.tobytes())])
        return V2.image(0, frame, data={"threshold_1": array})

    (good,) = V2.image(0, frame)
    claims_much = (1 << 29).to_bytes(8, "big") + bslz4(frame)[8:]
    huge = np.broadcast_to(np.uint16(0), (1 << 14, 1 << 14))
    raw = [b"", b"\xff", good[:-9], good + b"\0", b"\x81" * 100000 + b"\0", b"\x9b" + b"\xff" * 8]
    return [[message] for message in raw] + [
        [cbor2.dumps([1, 2])],
        V2.image(-1, frame),
        V2.image(0, frame, data={}),
        V2.image(0, huge, payload=claims_much),
        *(shaped(*shape) for shape in [(0, 0), (1 << 40, 1 << 40), (24, 41), (960,), (1, 24, 40)]),
        shaped(24, 40, tag=65),
    ]


def bad_legacy_messages(frame):
    good = Legacy.image(0, frame)
    changes = [(b"bs16", b"zstd"), (b"uint16", b"text"), (b"[40,", b"[41,"), (b"[40,", b"[-4,")]
    return [
        [b""],
        [b"{", *good[1:]],
        [b'{"a":' * 100000 + b"1" + b"}" * 100000],
        [b'{"htype": "dimage-1.0", "frame": "0"}', *good[1:]],
        good[:2],
        [*good[:2], good[2][:-5], good[3]],
        *([good[0], good[1].replace(*change), *good[2:]] for change in changes),
    ]


@pytest.mark.parametrize(("wire", "make"), [(V2, bad_v2_messages), (Legacy, bad_legacy_messages)])
def test_malformed_messages_are_counted_and_skipped(wire, make, sender, receive):
    frames = noise(2)
    bad, good = make(frames[0]), series(wire, frames)
    run = receive(f"{wire.source} num-series=1")
    sender().send(*good[:2], *bad, *good[2:])
    assert run.finish().series == [(2, 0, 0, len(bad))]
    np.testing.assert_array_equal(run.saved(), frames)
    assert len(run.warnings) == 1


def test_channels(sender, receive):
    frames, detector = noise(2), sender()
    image = V2.image(0, frames[0], data={"low": V2.array(frames[0]), "high": V2.array(frames[1])})
    run = receive("dectrissrc num-series=1 channel=high")
    detector.send(image, V2.end())
    np.testing.assert_array_equal(run.finish().saved(), frames[1:])


@pytest.mark.parametrize(
    ("source", "wire", "rest", "advice"),
    [
        ("dectrissrc channel=%s", V2, "", "channel=%s is not in the stream. Set it to one of: thr"),
        ("dectrissrc", Legacy, "", "Set protocol=legacy"),
        ("dectrissrc protocol=legacy", V2, "", "Set protocol=v2"),
        ("dectrissrc", V2, "video/x-sciframe,width=7 !", "but the next element takes"),
        ("dectrissrc frames-per-buffer=2000000000", V2, "", "frames-per-buffer=2000000000"),
    ],
)
def test_settings_that_do_not_suit_the_stream(source, wire, rest, advice, sender, receive):
    run = receive(source, f"{rest} fakesink")
    sender().send(wire.start(1), wire.image(0, noise(1)[0]))
    assert advice in run.finish(fails=True).output


def test_metadata_stays_text(sender, receive):
    user_data = {"a=(int)1, b": "%s%n ! fakesink;", "mixed": [1, 2.5], "ragged": [1, "a", None]}
    run = receive("dectrissrc num-series=1", "fakesink async=false")
    sender().send(V2.start(0, user_data=user_data), V2.end())
    printed = run.finish(fails=True).output.replace("\\", "")
    assert 'a__int_1__b=(string)"%s%n ! fakesink;"' in printed
    assert "mixed=(double)< 1, 2.5 >" in printed
