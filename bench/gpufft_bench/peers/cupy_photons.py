"""The pixels that tracking leaves out, found as we do: for a whole batch, with a bit a frame."""

from __future__ import annotations

import cupy as cp

from ..work import PHOTON_SIGMAS, Array

FRAMES_A_WORD = 32
# An item is a pixel, through all the frames.
FIND = cp.ElementwiseKernel(
    "raw uint16 samples, int32 rise, int32 frames",
    "uint16 last, raw uint32 photons",
    f"""
    long long pixels = _ind.size();
    int before = last;
    for (int first = 0; first < frames; first += {FRAMES_A_WORD}) {{
      unsigned word = 0;
      _Pragma("unroll 16")
      for (int f = 0; f < min({FRAMES_A_WORD}, frames - first); f++) {{
        int sample = __ldg(&samples[(first + f) * pixels + i]);
        word |= (unsigned)(sample - before > rise) << f;
        before = sample;
      }}
      photons[first / {FRAMES_A_WORD} * pixels + i] = word;
    }}
    last = before;""",
    "find_photons",
)
GATHER = cp.ElementwiseKernel(
    "raw uint32 photons, int32 width, int32 height",
    "uint32 near",
    """
    int x = (unsigned)i % width, y = (unsigned)i / width % height;
    unsigned word = 0;
    for (int dy = -1; dy <= 1; dy++)
      for (int dx = -1; dx <= 1; dx++)
        if ((dx || dy) && (unsigned)(x + dx) < width && (unsigned)(y + dy) < height)
          word |= photons[i + dy * width + dx];
    near = word;""",
    "gather_photons",
)


class Neighbors:
    def __init__(self, height: int, width: int, most_frames: int) -> None:
        self.height, self.width = height, width
        self.rise = cp.empty(height * width, cp.int32)
        self.last = cp.empty(height * width, cp.uint16)
        self.words = cp.empty((2, -(-most_frames // FRAMES_A_WORD), height * width), cp.uint32)

    def start(self, noise: Array) -> None:
        self.rise[:] = cp.floor(PHOTON_SIGMAS * noise).ravel()
        self.last.fill(0xFFFF)

    def find(self, frames: Array) -> Array:
        """A plane of words, for each FRAMES_A_WORD frames. It allocates nothing."""
        photons, near = self.words[:, : -(-len(frames) // FRAMES_A_WORD)]
        FIND(frames, self.rise, len(frames), self.last, photons)
        return GATHER(photons, self.width, self.height, near)
