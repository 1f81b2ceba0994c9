"""Writes a fuzzer's first inputs into a folder, and prints a dictionary of the words in them.

    seeds.py TARGET FOLDER

The inputs are small and sound. Each program's source says how its input is laid out.
"""

import io
import json
import re
import struct
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "streams"))
import wire

MARK = b"\n--\n"
HAS_MORE = 4
NUMBERS = [0, -1, 65535, 65536, 65537, 2**28, 2**31, 2**32 - 1, 2**60 - 1, 2**63 - 1, 2**64, 1e300]
OME_IN_PARTS = (
    '<OME UUID="a"><Image><Pixels DimensionOrder="XYTCZ" SizeC="3" SizeZ="2" SizeT="2">'
    '<Channel SamplesPerPixel="3"/><TiffData IFD="0"><UUID FileName="input">a</UUID></TiffData>'
    '<TiffData FirstT="1" FirstZ="1" PlaneCount="1"><UUID FileName="b">b</UUID></TiffData>'
    '</Pixels></Image><BinaryOnly MetadataFil="input"/></OME>'
)


def small(count, dtype="uint16", height=4, width=6):
    return (wire.noise(count, height, width) % 5).astype(dtype)


def npy():
    for index, dtype in enumerate(["?", "i1", ">u2", "<u4", ">i8", "u8", "f2", ">f8", ">c8"]):
        for array in (
            small(4, dtype).reshape(2, 2, 4, 6),
            small(3, dtype).T,
            small(1, dtype)[0, 0],
        ):
            file = io.BytesIO()
            np.lib.format.write_array(file, array, (1 + index % 3, 0))
            yield file.getvalue()


def tiff():
    import tifffile

    grey, colour = small(3, height=20), small(3, "uint8").reshape(4, 6, 3)
    planes = small(4).reshape(2, 2, 4, 6)
    for array, options in [
        (grey, {"rowsperstrip": 7, "byteorder": ">"}),
        (grey.astype("f2"), {"tile": (16, 16), "compression": "zlib", "bigtiff": True}),
        (grey, {"compression": "zlib", "predictor": True}),
        (grey, {"imagej": True, "truncate": True}),
        (grey.astype("c8"), {"truncate": True}),
        (grey > 2, {}),
        (planes, {"imagej": True, "metadata": {"axes": "TCYX"}}),
        (planes, {"metadata": {"axes": "CTYX"}}),
        (planes, {"ome": True, "metadata": {"axes": "ZCYX", "Channel": {"Name": ["a", "b"]}}}),
        (grey[0], {"description": OME_IN_PARTS, "metadata": None}),
        (grey, {"truncate": True, "extratags": [(33629, 5, 3, (1,) * 6, True)]}),
        (colour, {"photometric": "rgb"}),
        (colour.T, {"photometric": "rgb", "planarconfig": "separate"}),
    ]:
        file = io.BytesIO()
        tifffile.imwrite(file, array, **{"photometric": "minisblack"} | options)
        yield file.getvalue()


def pictures():
    from PIL import Image

    grey, colour = small(1, "u1", 9, 11)[0], small(3, "u1", 9, 11).reshape(9, 11, 3)
    images = [Image.fromarray(array) for array in (grey, colour)]
    cases = [(image, kind, {}) for image in images for kind in ("PNG", "JPEG", "PPM", "BMP")]
    cases += [(Image.fromarray(grey.astype("u2") * 999), kind, {}) for kind in ("PNG", "PPM")]
    cases += [(images[1].quantize(4), kind, {}) for kind in ("PNG", "BMP")]
    cases += [(images[0].convert("1"), "BMP", {}), (images[1], "JPEG", {"progressive": True})]
    cases += [(images[1].convert("RGBA"), kind, {}) for kind in ("PNG", "BMP")]
    for image, kind, options in cases:
        file = io.BytesIO()
        image.save(file, kind, **options)
        yield file.getvalue()
    yield b"P2\n# plain\n2 1\n1000\n7 999\n"


def codecs():
    import h5py
    import hdf5plugin

    def filtered(frame, storage):
        with h5py.File(io.BytesIO(), "w") as file:
            dataset = file.create_dataset("data", data=frame, chunks=frame.shape, **storage)
            return dataset.id.read_direct_chunk((0,) * frame.ndim)[1]

    def case(codec, frame, data):
        return bytes([codec, frame.itemsize]) + (frame.nbytes - 1).to_bytes(3, "little") + data

    for dtype in ("u1", "u2", "u4", "u8", "c16"):
        for frame in (small(1, dtype, 3, 7), small(1, dtype, 9, 33), np.ones(9001, dtype)):
            yield case(1, frame, wire.bare_lz4(frame.tobytes()))
            yield case(2, frame, wire.framed_lz4(frame))
            yield case(3, frame, wire.bslz4(frame))
            yield case(4, frame, filtered(frame, hdf5plugin.Bitshuffle(cname="zstd")))
            yield case(5, frame, filtered(frame, hdf5plugin.Zstd()))
            yield case(6, frame, filtered(frame, hdf5plugin.Blosc()))
    large = np.zeros(300_000, "u2")
    yield case(3, large, wire.bslz4(large))
    yield case(7, np.zeros(24, "u1"), b"\x02abc\x40\x02\xe0\x08\x00")


def stream(settings, messages):
    """`messages` has a port and the parts of each."""
    pieces = [bytes([settings])]
    for port, parts in messages:
        more = [HAS_MORE] * (len(parts) - 1) + [0]
        pieces += [bytes([port | flag]) + part for flag, part in zip(more, parts, strict=True)]
    return MARK.join(pieces)


def dectris(protocol, starts):
    for index, dtype in enumerate(wire.TAGS):
        for encoding, start in zip(["bslz4", "lz4", "none"], starts, strict=True):
            images = [protocol.image(n, small(1, dtype)[0], encoding) for n in (0, 2, 1)]
            yield stream(4 * index, [(0, parts) for parts in (start, *images, protocol.end())])


def dectris_v2():
    more = {"channels": ["threshold_1"], "goniometer": {"omega": [0, -1.5, None, True, b"x"]}}
    more |= {"pixel_mask": {"threshold_1": wire.V2.array(small(1, "u4")[0])}, "saturation_value": 3}
    yield from dectris(wire.V2, [wire.V2.start(4), wire.V2.start(3, **more), wire.V2.end()])
    channels = {f"threshold_{n}": wire.V2.array(small(1)[0]) for n in (1, 2)}
    yield stream(1, [(0, wire.V2.image(0, small(1)[0], data=channels))])


def dectris_legacy():
    more = {"trigger_mode": "exte", "translation": [0, 1.5, {"a": None}], "mask": small(1, "u4")[0]}
    starts = [wire.Legacy.start(4, detail=detail, **more) for detail in ("basic", "all", "none")]
    yield from dectris(wire.Legacy, starts)


def sls_stream():
    for grid in [(1, 1), (1, 2), (3, 1), (2, 2)]:
        ports = grid[0] * grid[1]
        for index, dtype in enumerate(["uint8", "uint16", "uint32"]):
            messages = []
            for number in (1, 3):
                more = {"progress": 25.0 * number, "detType": 1, "fileIndex": 0}
                messages += enumerate(wire.sls_ports(number, small(1, dtype)[0], grid, [0], **more))
            yield stream(ports - 1 + 4 * index, messages + list(enumerate([wire.SLS_END] * ports)))
    for code, bits, shape in [
        (1, 4, [16, 2]),
        (1, 12, [4, 2]),
        (3, 16, [4, 2]),
        (5, 8, [400, 200]),
    ]:
        fields = {"detType": code, "bitmode": bits, "shape": shape, "packetNumber": 1}
        pixels = b"\xff" * min(shape[0] * shape[1] * bits // 8, 16)
        images = [
            (
                0,
                [
                    wire.as_json(frameNumber=n, frameIndex=n - 1, completeImage=n % 2, **fields),
                    pixels,
                ],
            )
            for n in (1, 4, 7)
        ]
        yield stream(5, [(1, wire.SLS_END), *images, (0, wire.SLS_END)])


def sls_files():
    def record(number, row, column, code, size):
        packets = int(number != 2)
        fields = (number, 0, packets, 0, 0, 0, row, column, 0, 0, 0, code, 2, bytes([packets]))
        return struct.pack("<QIIQQHHHHIHBB64s", *fields) + bytes(size)

    for name, code, columns, rows, more in [
        ("Jungfrau", 3, 1, 2, {"Number of rows": 256}),
        ("Jungfrau", 3, 1, 1, {"Receiver Roi": {"xmin": 1, "xmax": 2, "ymin": 0, "ymax": 1}}),
        ("Eiger", 1, 2, 2, {"Ten Giga": 1, "Quad": 0}),
        ("Eiger", 1, 2, 2, {"Receiver Roi": {"xmin": 0, "xmax": 7, "ymin": 1, "ymax": 2}}),
        ("Eiger", 1, 2, 2, {"Dynamic Range": 4, "Pixels": [16, 2]}),
        ("Eiger", 1, 2, 1, {"Dynamic Range": 12, "Image Size": 12}),
        ("Mythen3", 6, 2, 1, {"Frames in File": 3}),
        ("Gotthard2", 7, 1, 1, {}),
    ]:
        size = 8 if "Receiver Roi" in more else more.get("Image Size", 16)
        files = [
            b"".join(record(n, *divmod(port, columns), code, size) for n in numbers)
            * (port < columns * rows)
            for numbers in ([1, 2], [4])
            for port in range(4)
        ]
        master = {"Version": 7.2, "Detector Type": name, "Image Size": 16, "Dynamic Range": 16}
        master |= {"Geometry": [columns, rows], "Pixels": [4, 2], "Total Frames": 4} | more
        text = "".join(f"{key} : {value}\n" for key, value in master.items()) + "#Frame Header\n"
        oldest = "Version : 3.0\nImage Size : 16 bytes\nrow : 4 pixels\ncol : 2 pixels\n"
        for each in (json.dumps(master), text, oldest):
            yield MARK.join([each.encode(), *files])


def poni():
    position = "Distance: 0.1\nPoni1: 0.02\nPoni2: 0.03\nRot1: 0.1\nRot2: -0.1\nRot3: 0\n"
    yield f"PixelSize1: 1e-4\nPixelSize2: 1e-4\nSplineFile: None\n{position}".encode()
    for version, name, config in [
        (2, "Detector", {"pixel1": 1e-4, "pixel2": 2e-4, "max_shape": [30, 40]}),
        (2.1, "Pilatus1M", {"orientation": 2, "module_size": [195, 487], "x_offset_file": None}),
        (2.1, "Eiger2_4M", {"pixel1": 150e-6, "pixel2": 75e-6, "orientation": 1}),
        (3, "Jungfrau", {"orientation": 4, "filename": None}),
    ]:
        head = f"# pyFAI\nponi_version: {version}\nDetector: {name}\nParallax: False\n"
        yield f"{head}Detector_config: {json.dumps(config)}\n{position}Wavelength: 1e-10\n".encode()


TARGETS = {
    make.__name__.replace("_", "-"): make
    for make in (npy, tiff, pictures, codecs, dectris_v2, dectris_legacy, sls_stream, sls_files)
} | {"poni": poni}

if __name__ == "__main__":
    words = {MARK, *(str(number).encode() for number in NUMBERS)}
    for index, seed in enumerate(TARGETS[sys.argv[1]]()):
        Path(sys.argv[2], f"seed-{index}").write_bytes(seed)
        words.update(re.findall(rb"[A-Za-z][\w .<-]{3,30}", seed))
    for word in sorted(words):
        print('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"')
