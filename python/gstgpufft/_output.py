from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import _native
from ._arrays import CPU, CUDA, DEFAULT_STREAM, PER_THREAD_STREAM, UNORDERED
from ._errors import ArrayError, Error


class Output:
    """One buffer of a pipeline's, for the `from_dlpack` of any library. It outlives the pipeline.

    Frames are (n, height, width), and a histogram is (height, width, bins).
    """

    __slots__ = ("_gpu", "_sample")

    def __init__(self, sample: _native.Sample, on_gpu: bool) -> None:
        self._sample = sample
        self._gpu = _native.locate(sample) if on_gpu else -1

    @property
    def dtype(self) -> str:
        return _native.describe(self._sample)[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return _native.describe(self._sample)[1]

    @property
    def caps(self) -> dict[str, Any]:
        """Their fields, such as "layout" and "pixel-size-x"."""
        return _native.describe(self._sample)[2]

    @property
    def first_frame(self) -> int | None:
        """The number of its first frame, where it has one."""
        number = _native.describe(self._sample)[3]
        return number if number >= 0 else None

    @property
    def is_incomplete(self) -> bool:
        """Whether any frame that it holds, or was made from, lacked some of its samples."""
        return _native.describe(self._sample)[4]

    def __repr__(self) -> str:
        place = "the host" if self._gpu < 0 else f"GPU {self._gpu}"
        return f"<gstgpufft.Output {self.shape} {self.dtype} on {place}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CPU, 0) if self._gpu < 0 else (CUDA, self._gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        on_host = self._gpu < 0
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != CPU or copy is False:
                raise BufferError(f"{self} cannot be given on the device {dl_device}")
            on_host = True
        # Nothing is queued on this thread's own stream, so a wait there holds up nobody.
        stream = PER_THREAD_STREAM if stream == UNORDERED else stream or DEFAULT_STREAM
        versioned = max_version is not None and max_version[0] >= 1
        return _native.to_tensor(self._sample, stream, versioned, on_host, bool(copy))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """For numpy.asarray, which downloads an output that is on a GPU."""
        import numpy

        array = numpy.from_dlpack(Output(self._sample, on_gpu=False))
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def copy_to(self, array: Any) -> None:
        """Fills a NumPy array of this shape and dtype: straight from the GPU, if it is `pinned`."""
        if (array.shape, array.dtype) != (self.shape, self.dtype):
            raise ArrayError(f"{self} does not fit an array of {array.shape} {array.dtype}")
        if self.caps.get("format") != self.dtype:
            array[...] = self  # video, whose rows may be padded
        else:
            _native.download(self._sample, array)


def join(outputs: Sequence[Output]) -> Output:
    """One after the other, along the first axis; histograms along a new one."""
    first = outputs[0]
    if len(outputs) == 1:
        return first

    def kind(output: Output) -> dict[str, Any]:
        return output.caps | {"frames-per-buffer": None}

    for output in outputs:
        if kind(output) != kind(first):
            raise Error(f"{first} and {output} do not make one array. Pull them from a Pipeline")
    on_host = first._gpu < 0
    return Output(_native.join(tuple(o._sample for o in outputs), on_host), on_gpu=not on_host)
