#!/usr/bin/env python3
"""Fresnel propagation by a cuFFT callback, as gpufresnel padding=none does it. It needs a GPU.

fresnel.py FRAMES.npy FIELDS.npy
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

WAVELENGTH, PIXEL_SIZE, DISTANCE = 532e-9, 3.45e-6, 5e-3


def main(frames: str, fields: str) -> None:
    height, width = np.load(frames, mmap_mode="r").shape[-2:]
    fy, fx = np.fft.fftfreq(height, PIXEL_SIZE), np.fft.fftfreq(width, PIXEL_SIZE)
    kernel = np.exp(1j * np.pi * WAVELENGTH * DISTANCE * (fx**2 + fy[:, None] ** 2))
    source = Path(__file__).with_name("multiply-by-conjugate.cu")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "kernel.npy"
        np.save(data, (kernel / kernel.size).astype(np.complex64))
        stages = [
            ["stacksrc", f"location={frames}"],
            ["!", "gpufft", "precision=single"],
            [f"store-callback={source}", f"store-callback-data={data}"],
            ["!", "gpuifft", "norm=forward"],
            ["!", "stacksink", f"location={fields}"],
        ]
        subprocess.run(
            ["gst-launch-1.0", "-q", *(w for words in stages for w in words)], check=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
