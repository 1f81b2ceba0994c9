"""Pictures that Pillow does not write, made from their formats' descriptions."""

import struct
import zlib

import numpy as np

# Each pass's first column and row, and its steps.
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]
PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_of(height, width, bits, channels, data, interlaced=False, extra=b""):
    header = struct.pack(
        ">IIBBBBB", width, height, bits, PNG_COLOUR_TYPES[channels], 0, 0, interlaced
    )
    chunks = [png_chunk(b"IHDR", header), extra, *(png_chunk(b"IDAT", piece) for piece in data)]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks) + png_chunk(b"IEND", b"")


def png_rows(array, bits, passes=((0, 0, 1, 1),)):
    rows = [row for x, y, across, down in passes for row in array[y::down, x::across]]
    unpacked = (row.reshape(-1, 1) >> np.arange(bits)[::-1] & 1 for row in rows)
    return zlib.compress(b"".join(b"\0" + np.packbits(row).tobytes() for row in unpacked))


def png(array, bits, interlaced=False, extra=b""):
    """`array` has rows, columns and channels."""
    data = png_rows(array, bits, ADAM7) if interlaced else png_rows(array, bits)
    return png_of(*array.shape[:2], bits, array.shape[2], [data], interlaced, extra)


def bmp(height, width, bits, data):
    """A negative height puts the top row first."""
    palette = b"".join(bytes([i, i, i, 0]) for i in range(256)) if bits == 8 else b""
    start = 54 + len(palette)
    header = struct.pack("<IHHIIiiHH", start + len(data), 0, 0, start, 40, width, height, 1, bits)
    return b"BM" + header + bytes(24) + palette + data


def jpeg_segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def jpeg_of(frame_marker, bits, height, width, tables, scan, data):
    frame = jpeg_segment(frame_marker, struct.pack(">BHH", bits, height, width) + b"\1\1\x11\0")
    return b"\xff\xd8" + frame + tables + jpeg_segment(0xDA, b"\1\1\0" + scan) + data + b"\xff\xd9"


def lossless_jpeg(array, bits):
    """Each sample is predicted by the one to its left. A difference's length takes 5 bits."""
    values = array.astype(int)
    above = np.append(1 << bits - 1, values[:-1, 0])
    text = ""
    for wide in (values - np.column_stack([above, values[:, :-1]])).flat:
        difference = (int(wide) + 32767) % 65536 - 32767
        length = abs(difference).bit_length()
        digits = f"{(difference - (difference < 0)) % (1 << length):0{length}b}"
        text += f"{length:05b}" + (digits if 0 < length < 16 else "")
    text += "1" * (-len(text) % 8)
    data = int(text, 2).to_bytes(len(text) // 8, "big").replace(b"\xff", b"\xff\0")
    table = jpeg_segment(0xC4, bytes(5) + b"\x11" + bytes(11) + bytes(range(17)))
    return jpeg_of(0xC3, bits, *array.shape, table, b"\1\0\0", data)


def claim(kind, height, width):
    """A header, and next to no samples."""
    if kind == "png":
        return png_of(height, width, 8, 1, [zlib.compress(bytes(9))])
    if kind == "jpeg":
        return jpeg_of(
            0xC0, 8, height, width, jpeg_segment(0xDB, b"\0" + b"\1" * 64), b"\0?\0", b""
        )
    return bmp(height, width, 8, bytes(9)) if kind == "bmp" else b"P5 %d %d 255 1" % (width, height)
