"""The whole job in CuPy: dark and flat, focus, and an 8-bit picture with a fixed range."""

from __future__ import annotations

from functools import partial

import cupy as cp

from .. import flat_field
from ..work import WHITE, Array, Work
from .cuda_tools import Process, edge_source, for_each, graphs_by_chunk, in_a_loop, noise
from .cupy_propagate import filtering, propagated
from .variant import Variants

KERNELS = r"""
extern "C" __global__ void correct(const unsigned short *__restrict__ frames,
                                   const float *__restrict__ dark, const float *__restrict__ scale,
                                   float2 *__restrict__ field) {
  FOR_EACH(i, FRAMES * PADDED_H * PADDED_W) {
    unsigned place = place_in_frames(i), pixel = place % (H * W);
    field[i] = make_float2(sqrtf(fmaxf((frames[place] - dark[pixel]) * scale[pixel], 0.f)), 0.f);
  }
}

extern "C" __global__ void paint(const float2 *__restrict__ field,
                                 unsigned char *__restrict__ pictures) {
  FOR_EACH(i, FRAMES * H * W) {
    float2 u = field[place_in_padded(i)];
    pictures[i] = (unsigned char)fminf(sqrtf(u.x * u.x + u.y * u.y) * LEVELS + 0.5f, 255.f);
  }
}
"""


def plain(work: Work, h: Array, dark: Array, scale: Array) -> Process:
    def process(frames: Array) -> Array:
        field = propagated(work, h, cp.sqrt(cp.maximum((frames - dark) * scale, 0)))
        return cp.minimum(cp.abs(field) * (255 / WHITE) + 0.5, 255).astype(cp.uint8)

    return process


def planned(
    work: Work, h: Array, dark: Array, scale: Array, chunk: int, callback: bool = False
) -> Process:
    field = cp.empty((chunk, *work.transform_shape), cp.complex64)
    pictures = cp.empty((chunk, work.height, work.width), cp.uint8)
    focus = filtering(field, h, callback)
    source = f"#define LEVELS {255 / WHITE}f\n" + edge_source(work, chunk) + KERNELS
    # An exact square root would keep a thread's loads from overlapping.
    module = cp.RawModule(code=source, options=("--prec-sqrt=false",))
    correct, paint = map(module.get_function, ("correct", "paint"))

    def process(frames: Array) -> Array:
        for_each(correct, field.size, frames, dark, scale, field)
        focus()
        for_each(paint, pictures.size, field, pictures)
        return pictures

    return process


def variants(work: Work) -> Variants:
    inputs, h = noise(work), work.transfer_function(cp, scaled=True)
    dark, flat = map(cp.asarray, flat_field.maps(work.width, work.height, work.dead_share))
    scale = 1 / (flat - dark)
    make = partial(planned, work, h, dark, scale)
    return {
        "plain": lambda: in_a_loop(inputs, plain(work, h, dark, scale)),
        **graphs_by_chunk(work, inputs, make),
        "callback": lambda: in_a_loop(inputs, make(work.batch, callback=True)),
    }
