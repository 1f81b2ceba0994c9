"""A piece of work, described once for our pipeline and for its peers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

# A NumPy, CuPy or PyTorch array.
Array = Any

WAVELENGTH, PIXEL_SIZE, DISTANCE = 532e-9, 3.45e-6, 5e-3
PLANES, STEP = 64, 50e-6
X_RAY_WAVELENGTH, X_RAY_DISTANCE, DELTA_BETA = 62e-12, 0.1, 500
# gpusvd's and gpuband's settings. The band starts at a share of the frame rate.
REMOVED_COMPONENTS, BAND_START, FRAME_RATE = 4, 0.25, 1000
# gpuretrieve's settings, and the level of frametestsrc's hologram.
ITERATIONS, REGULARIZATION, CTF_DISTANCES, EMPTY_BEAM = 50, 1e-3, (2e-3, 3e-3, 4e-3, 5e-3), 2000
# gpurender's fixed range starts at 0, and ends at this amplitude.
WHITE = 1.5
# Inputs rotate through this much memory, so that no cache holds them.
ROTATED_BYTES = 256 << 20
# frametestsrc's patterns.
NOISE_LEVELS = 4096
PEDESTAL, PEDESTAL_SPREAD, DARK_NOISE = 4500, 100, 15
# gpucorrect's settings, and the bins that its output goes in.
PEDESTAL_FRAMES, TRACKED_SIGMAS, TRACKED_BIN_WIDTH = 32, 3, 4
# Tracking leaves out the neighbours of a sample that is so many σ over its pixel's last.
PHOTON_SIGMAS = 5


def padded_length(length: int, margin: int) -> int:
    """What gpufresnel grows a side to, with that margin or half of the side."""
    padded = -(-(length + 2 * min(margin, length // 2)) // 16) * 16
    while pow(2 * 3 * 5, padded.bit_length(), padded):
        padded += 16
    return padded


@dataclass(frozen=True)
class Work:
    operation: Literal[
        "propagate",
        "fft",
        "spectrum",
        "histogram",
        "read",
        "stack",
        "paganin",
        "focus",
        "off-axis",
        "integrate",
        "unwrap",
        "level",
        "doppler",
        "retrieve",
        "ctf",
        "clusters",
        "picture",
    ]
    width: int
    height: int
    batch: int = 1
    backend: Literal["cuda", "opencl", "cpu"] = "cuda"
    memory: Literal["device", "pinned", "pageable"] = "device"
    pattern: Literal["noise", "hologram", "darks", "off-axis"] = "noise"
    # In place of the pattern: see scenes.py.
    scene: Literal["clean", "dark aperture", "speckle"] | None = None
    method: Literal["fresnel", "angular-spectrum"] = "fresnel"
    padded: bool = False
    focus_range: tuple[float, float] = (0, 0)
    bins: int = 0
    # In place of the operation's usual format.
    sample: Literal["float32", "float64", "complex64", "complex128"] | None = None
    in_double: bool = False
    max_valid: int | None = None
    fills_gaps: bool = True
    dealt: bool = False  # over one GPU, named twice
    # The peer cuts the sideband out and propagates it between the same two transforms.
    one_filter: bool = False
    focuses_last: bool = False  # the peer too propagates only the band's bins
    has_prior: bool = True  # as gpuretrieve has by default
    tracked: bool = False  # a histogram of differences from a tracked pedestal
    read_out: bool = False  # the figure is a stall, while the histogram is read
    # For a picture.
    finds_range: bool = False
    queued: bool = False  # between the elements
    dead_share: float = 0  # of the flat's pixels

    @property
    def pixels(self) -> int:
        return self.width * self.height

    @property
    def on_gpu(self) -> bool:
        return self.backend != "cpu"

    @property
    def propagates(self) -> bool:
        others = "fft", "spectrum", "histogram", "read", "unwrap", "level", "integrate"
        return self.operation not in others

    @property
    def format(self) -> str:
        usual = {"fft": "complex64", "unwrap": "complex64", "level": "float32"}
        return self.sample or usual.get(self.operation, "uint16")

    @property
    def frame_bytes(self) -> int:
        return self.pixels * np.dtype(self.format).itemsize

    @property
    def real_type(self) -> str:
        return "float64" if self.in_double else "float32"

    @property
    def complex_type(self) -> str:
        return "complex128" if self.in_double else "complex64"

    @property
    def is_slow(self) -> bool:
        """A frame takes long enough to be timed alone, and leaves no input in a cache."""
        return self.operation in ("unwrap", "retrieve") and self.backend == "cpu"

    @property
    def rotated_batches(self) -> int:
        if self.is_slow:
            return 1
        if self.operation == "retrieve":
            return 6  # as many for each of two streams, or of three
        return -(-ROTATED_BYTES // (self.batch * self.frame_bytes))

    @property
    def is_reduction(self) -> bool:
        """Its output is too small to load the link."""
        return self.operation in ("histogram", "clusters")

    @property
    def host_to_host(self) -> bool:
        return self.on_gpu and self.memory != "device" and not self.is_reduction

    @property
    def reach(self) -> float:
        """Of the kernel, in pixels, at the farthest distance."""
        if self.operation == "paganin":
            area = X_RAY_WAVELENGTH * X_RAY_DISTANCE * DELTA_BETA / (4 * math.pi)
            return 12 * math.sqrt(area) / PIXEL_SIZE
        distance = DISTANCE + (PLANES - 1) * STEP if self.operation == "stack" else DISTANCE
        steepest = WAVELENGTH**2 / (2 * PIXEL_SIZE**2) if self.method == "angular-spectrum" else 0
        return WAVELENGTH * distance / (2 * PIXEL_SIZE**2) / math.sqrt(1 - steepest)

    @property
    def transform_shape(self) -> tuple[int, int]:
        """Padded, it follows gpufresnel's rule for the default margin, in docs/optics.md."""
        sides = self.height, self.width
        if not self.padded:
            return sides
        *narrow, widest = (
            (padded_length(self.height, margin), padded_length(self.width, margin))
            for margin in (128, 512, max(sides))
        )
        for shape in narrow:
            if 3 * math.prod(shape) <= 2 * math.prod(widest) and all(
                padded == most or (padded - side) // 2 >= self.reach + 16
                for side, padded, most in zip(sides, shape, widest, strict=True)
            ):
                return shape
        return widest

    @property
    def corner(self) -> tuple[int, int]:
        """The row and column of the padded frame at which the frame lies."""
        height, width = self.transform_shape
        return (height - self.height) // 2, (width - self.width) // 2

    @property
    def margins(self) -> tuple[tuple[int, int], ...]:
        """Of a batch, as numpy.pad takes them."""
        (top, left), (height, width) = self.corner, self.transform_shape
        return (0, 0), (top, height - self.height - top), (left, width - self.width - left)

    @property
    def histogram_range(self) -> tuple[int, int]:
        if self.tracked:
            return -25 * TRACKED_BIN_WIDTH, (self.bins - 25) * TRACKED_BIN_WIDTH
        if self.pattern == "darks":
            return PEDESTAL - 6 * PEDESTAL_SPREAD, PEDESTAL + 6 * PEDESTAL_SPREAD
        return 0, NOISE_LEVELS

    @property
    def band_bins(self) -> list[int]:
        """Of a batch's spectrum along time."""
        return [k for k in range(self.batch) if min(k, self.batch - k) >= BAND_START * self.batch]

    def transfer_function(self, xp: ModuleType, scaled: bool) -> Array:
        """H as a NumPy or CuPy array; if `scaled`, it holds the inverse transform's 1/N too."""
        height, width = self.transform_shape
        f2 = (
            xp.fft.fftfreq(height, PIXEL_SIZE)[:, None] ** 2
            + xp.fft.fftfreq(width, PIXEL_SIZE) ** 2
        )
        phase = -xp.pi * WAVELENGTH * DISTANCE * f2
        if self.method == "angular-spectrum":
            # No wave is evanescent, since a pixel is several wavelengths wide.
            phase *= 2 / (1 + xp.sqrt(1 - WAVELENGTH**2 * f2))
        return (xp.exp(1j * phase) / (width * height if scaled else 1)).astype(self.complex_type)
