"""check_focused.py HOLOGRAM.npy PICTURE.png: fails unless the demo's picture is NumPy's."""

import sys

import numpy as np
from PIL import Image

(hologram,) = np.load(sys.argv[1])
picture = np.asarray(Image.open(sys.argv[2]).convert("L"), float)
padded = np.pad(hologram, 512, "edge")
fy, fx = (np.fft.fftfreq(side, 3.45e-6) for side in padded.shape)
transfer = np.exp(-1j * np.pi * 532e-9 * -10e-3 * (fy[:, None] ** 2 + fx**2))
amplitude = np.abs(np.fft.ifft2(np.fft.fft2(padded) * transfer))[512:-512, 512:-512]
# gpurender chooses its own range, which leaves out a few pixels at either end.
in_range = (picture > 0) & (picture < 255)
line = np.polyfit(amplitude[in_range], picture[in_range], 1)
error = np.abs(picture - np.clip(np.polyval(line, amplitude), 0, 255)).max()
print(f"The picture is within {error:.2f} grey levels of NumPy's")
sys.exit(0 if error < 1 and line[0] > 0 and 0.99 < in_range.mean() < 1 else 1)
