"""What the peers that run through CuPy share: inputs, graphs and the check."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import cupy as cp

from ..work import NOISE_LEVELS, Array, Work
from .variant import Variant, Variants

# Does the work on a batch of frames, and returns the output.
Process = Callable[[Array], Array]


def wait() -> None:
    cp.cuda.Device().synchronize()


def forget_last_work() -> None:
    cp.fft.config.get_plan_cache().clear()
    cp.get_default_memory_pool().free_all_blocks()


def noise(work: Work) -> Array:
    """The batches that a peer rotates through."""
    shape = (work.rotated_batches, work.batch, work.height, work.width)
    return cp.random.randint(0, NOISE_LEVELS, shape, dtype=cp.uint16).astype(work.format)


def chunk_sizes(work: Work) -> list[int]:
    """A batch may go faster in parts, whose intermediate results stay in the L2 cache."""
    return [work.batch, work.batch // 4] if work.batch % 4 == 0 else [work.batch]


def checked(inputs: Array, step: Callable[[int], Array], frames: int) -> Variant:
    def compute(batch: Array) -> Array:
        inputs[...] = cp.asarray(batch)
        wait()
        output = step(0)
        wait()
        return output.get()

    return Variant(step, frames, wait, compute)


def in_a_loop(inputs: Array, process: Process) -> Variant:
    batches = list(inputs)
    return checked(inputs, lambda i: process(batches[i % len(batches)]), inputs.shape[1])


def as_a_graph(inputs: Array, process: Process, chunk: int) -> Variant:
    """One launch for all the inputs. `process` takes `chunk` frames, and allocates nothing."""
    chunks = list(inputs.reshape(-1, chunk, *inputs.shape[2:]))
    stream = cp.cuda.Stream(non_blocking=True)
    wait()
    with stream:
        output = process(chunks[0])  # compiles, which a capture cannot
        stream.synchronize()
        stream.begin_capture()
        try:
            for frames in chunks:
                process(frames)
        finally:
            graph = stream.end_capture()

    # The graph holds bare pointers: `process` keeps their arrays and plans alive.
    def step(_: int, _owner: Process = process) -> Array:
        graph.launch(stream)
        return output

    return checked(inputs, step, len(chunks) * chunk)


def as_graphs(inputs: Array, make: Callable[[], Process], chunk: int, streams: int) -> Variant:
    """A graph on each stream, for a share of the inputs. Our buffers overlap too."""
    shares = [as_a_graph(share, make(), chunk) for share in cp.array_split(inputs, streams)]

    def step(i: int) -> Array:
        return [share.step(i) for share in shares].pop()

    return checked(inputs, step, sum(share.frames for share in shares))


def graph_variants(name: str, inputs: Array, make: Callable[[], Process], chunk: int) -> Variants:
    return {
        name: partial(as_graphs, inputs, make, chunk, 1),
        f"{name}, 2 streams": partial(as_graphs, inputs, make, chunk, 2),
    }


def graphs_by_chunk(work: Work, inputs: Array, make: Callable[[int], Process]) -> Variants:
    found: Variants = {}
    for chunk in chunk_sizes(work):
        found |= graph_variants(f"graph of {chunk}s", inputs, partial(make, chunk), chunk)
    return found


EDGE_KERNELS = r"""
#define FOR_EACH(i, count)                                                      \
  _Pragma("unroll") for (unsigned k = 0, i = blockIdx.x * 1024 + threadIdx.x;   \
                         k < 4; k++, i += 256) if (i < (count))

__device__ unsigned place_in_frames(unsigned i) {
  if (PADDED_W == W && PADDED_H == H)
    return i;
  int x = min(max((int)(i % PADDED_W) - LEFT, 0), W - 1);
  int y = min(max((int)(i / PADDED_W % PADDED_H) - TOP, 0), H - 1);
  return (i / (PADDED_W * PADDED_H) * H + y) * W + x;
}

__device__ unsigned place_in_padded(unsigned i) {
  if (PADDED_W == W && PADDED_H == H)
    return i;
  return (i / (W * H) * PADDED_H + i / W % H + TOP) * PADDED_W + i % W + LEFT;
}

extern "C" __global__ void widen(const Sample *__restrict__ frames, Complex *__restrict__ field) {
  FOR_EACH(i, FRAMES * PADDED_H * PADDED_W) field[i] = Complex{(Real)frames[place_in_frames(i)], 0};
}

extern "C" __global__ void square(const Complex *__restrict__ field, Real *__restrict__ out) {
  FOR_EACH(i, FRAMES * H * W) {
    Complex u = field[place_in_padded(i)];
    out[i] = u.x * u.x + u.y * u.y;
  }
}
"""


def edge_source(work: Work, frames: int) -> str:
    names = ("FRAMES", "H", "W", "PADDED_H", "PADDED_W", "TOP", "LEFT")
    values = (frames, work.height, work.width, *work.transform_shape, *work.corner)
    defines = (f"#define {name} {value}\n" for name, value in zip(names, values, strict=True))
    real = "double" if work.in_double else "float"
    sample = "double" if work.format == "float64" else "unsigned short"
    types = f"typedef {real} Real;\ntypedef {real}2 Complex;\ntypedef {sample} Sample;\n"
    return "".join(defines) + types + EDGE_KERNELS


def for_each(kernel: Array, count: int, *arguments: Array) -> None:
    """Launches a kernel that is one FOR_EACH."""
    kernel((-(-count // 1024),), (256,), arguments)


class Field:
    """A complex work array, with a kernel that converts and pads frames into it, and another
    that crops and squares it."""

    def __init__(self, work: Work, frames: int) -> None:
        self.values = cp.empty((frames, *work.transform_shape), work.complex_type)
        self.intensity = cp.empty((frames, work.height, work.width), work.real_type)
        self._module = cp.RawModule(code=edge_source(work, frames))
        self._widen = self._module.get_function("widen")
        self._square = self._module.get_function("square")

    def load(self, frames: Array) -> None:
        for_each(self._widen, self.values.size, frames, self.values)

    def squared(self, out: Array = None) -> Array:
        out = self.intensity if out is None else out
        for_each(self._square, out.size, self.values, out)
        return out
