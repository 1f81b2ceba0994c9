"""Fails unless the installed package retrieves an object from a hologram that NumPy has made."""

import sys

import numpy as np

import gstgpufft

WAVELENGTH, PIXEL_SIZE, DISTANCE = 532e-9, 3.45e-6, 2e-3

y, x = np.indices((256, 256))
specks = [(100, 90, 4), (150, 120, 3), (110, 160, 5)]
amplitude = 1 - 0.8 * sum(np.clip(r - np.hypot(x - a, y - b), 0, 1) for a, b, r in specks)
f = np.fft.fftfreq(256, PIXEL_SIZE)
transfer = np.exp(-1j * np.pi * WAVELENGTH * DISTANCE * (f[:, None] ** 2 + f**2))
beam = 3000 + 4 * x
hologram = np.rint(beam * abs(np.fft.ifft2(np.fft.fft2(amplitude) * transfer)) ** 2).astype(int)

optics = {"wavelength": WAVELENGTH, "pixel_size": PIXEL_SIZE, "flat": beam, "output": "amplitude"}
focused = gstgpufft.propagate(hologram, distance=-DISTANCE, input="intensity", **optics)
retrieved = gstgpufft.retrieve(hologram, distance=DISTANCE, **optics)
with_twin, error = (np.sqrt(np.mean((found - amplitude) ** 2)) for found in (focused, retrieved))
print(f"The amplitude is off by {error:.4f} rms, and by {with_twin:.4f} when it is only focused")
sys.exit(0 if error < with_twin / 5 else 1)
