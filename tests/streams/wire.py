"""Detector messages, written from the protocols' descriptions with libraries that we do not use."""

import json
import struct

import numpy as np
import pytest

cbor2 = pytest.importorskip("cbor2")
lz4 = pytest.importorskip("lz4.block")

TAGS = {"uint8": 64, "uint16": 69, "uint32": 70, "float32": 85}
BLOCK_BYTES = 8192


def noise(count, height=24, width=40, dtype="uint16", seed=0):
    top = 1000 if dtype == "float32" else np.iinfo(dtype).max
    return np.random.default_rng(seed).integers(0, top, (count, height, width)).astype(dtype)


def bare_lz4(data):
    return lz4.compress(data, store_size=False)


def framed(size, blocks):
    lengths_and_blocks = (struct.pack(">I", len(block)) + block for block in blocks)
    return struct.pack(">QI", size, BLOCK_BYTES) + b"".join(lengths_and_blocks)


def split(data):
    return [data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES)]


def bslz4(frame):
    def shuffled(block):
        samples = np.frombuffer(block, np.uint8).reshape(-1, frame.itemsize)
        bits = np.unpackbits(samples, axis=1, bitorder="little")
        return np.packbits(bits.T, axis=1, bitorder="little").tobytes()

    data, cut = frame.tobytes(), frame.size // 8 * 8 * frame.itemsize
    return framed(len(data), (bare_lz4(shuffled(b)) for b in split(data[:cut]))) + data[cut:]


def from_bslz4(data, dtype):
    """Of whole blocks."""
    at, samples = 12, []
    while at < len(data):
        end = at + 4 + int.from_bytes(data[at : at + 4], "big")
        block = np.frombuffer(lz4.decompress(data[at + 4 : end], BLOCK_BYTES), np.uint8)
        bits = np.unpackbits(block.reshape(8 * dtype().itemsize, -1), axis=1, bitorder="little")
        samples.append(np.packbits(bits.T, axis=1, bitorder="little").tobytes())
        at = end
    return np.frombuffer(b"".join(samples), dtype)


def framed_lz4(frame):
    return framed(frame.nbytes, (min(b, bare_lz4(b), key=len) for b in split(frame.tobytes())))


def as_json(**fields):
    return json.dumps(fields).encode()


class V2:
    """Each function gives the parts of one message."""

    source = "dectrissrc"

    @staticmethod
    def start(count, series=1, **more):
        fields = {"series_id": series, "number_of_images": count}
        sizes = {"pixel_size_x": 75e-6, "pixel_size_y": 172e-6}
        return [cbor2.dumps({"type": "start"} | fields | sizes | more)]

    @staticmethod
    def array(frame, encoding="bslz4", payload=None):
        if encoding == "none":
            data = frame.tobytes()
        elif encoding == "lz4":
            data = cbor2.CBORTag(56500, ["lz4", 0, framed_lz4(frame)])
        else:
            data = cbor2.CBORTag(56500, ["bslz4", frame.itemsize, payload or bslz4(frame)])
        return cbor2.CBORTag(40, [frame.shape, cbor2.CBORTag(TAGS[frame.dtype.name], data)])

    @staticmethod
    def image(number, frame, encoding="bslz4", series=1, payload=None, **more):
        fields = {"type": "image", "series_id": series, "image_id": number}
        data = {"data": {"threshold_1": V2.array(frame, encoding, payload)}}
        return [cbor2.dumps(cbor2.CBORTag(55799, fields | data | more))]

    @staticmethod
    def end(series=1):
        return [cbor2.dumps({"type": "end", "series_id": series})]


class Legacy:
    source = "dectrissrc protocol=legacy"

    @staticmethod
    def start(count, series=1, detail="basic", mask=None, **more):
        parts = [as_json(htype="dheader-1.0", series=series, header_detail=detail)]
        if detail != "none":
            sizes = {"x_pixel_size": 75e-6, "y_pixel_size": 172e-6}
            parts.append(as_json(nimages=count, ntrigger=1, **sizes, **more))
        if detail == "all":
            for table in ("dflatfield-1.0", "dpixelmask-1.0", "dcountrate_table-1.0"):
                values = mask if "mask" in table and mask is not None else np.zeros((2, 2), "u4")
                layout = {"shape": values.shape[::-1], "type": values.dtype.name}
                parts += [as_json(htype=table, **layout), values.tobytes()]
        return parts

    @staticmethod
    def image(number, frame, encoding="bslz4", series=1, payload=None):
        name, encode = {
            "none": ("<", np.ndarray.tobytes),
            "lz4": ("lz4<", lambda pixels: bare_lz4(pixels.tobytes())),
            "bslz4": (f"bs{8 * frame.itemsize}-lz4<", bslz4),
        }[encoding]
        data = payload or encode(frame)
        layout = {"shape": frame.shape[::-1], "type": frame.dtype.name, "size": len(data)}
        return [
            as_json(htype="dimage-1.0", series=series, frame=number, hash=""),
            as_json(htype="dimage_d-1.0", encoding=name, **layout),
            data,
            as_json(htype="dconfig-1.0", start_time=0, stop_time=1, real_time=1),
        ]

    @staticmethod
    def end(series=1):
        return [as_json(htype="dseries_end-1.0", series=series)]


SLS_END = [as_json(jsonversion=4, bitmode=0, shape=[0, 0], size=0, frameNumber=0, data=0)]


def sls_ports(number, frame, grid=(1, 2), flipped_rows=(), **more):
    """A message for each port. `grid` is columns and rows."""
    messages = []
    for row, band in enumerate(np.split(frame, grid[1])):
        for column, tile in enumerate(np.split(band, grid[0], axis=1)):
            flips = row in flipped_rows
            header = {
                "jsonversion": 4,
                "bitmode": 8 * frame.itemsize,
                "detshape": grid,
                "shape": tile.shape[::-1],
                "size": tile.nbytes,
                "frameIndex": number - 1,
                "frameNumber": number,
                "data": 1,
                "completeImage": 1,
                "row": row,
                "column": column,
                "flipRows": int(flips),
            }
            messages.append([as_json(**header | more), (tile[::-1] if flips else tile).tobytes()])
    return messages
