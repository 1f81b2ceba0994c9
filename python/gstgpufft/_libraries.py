"""Any library's array, of any layout and numeric dtype, to frames; and a result back again."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _native
from ._errors import ArrayError
from ._output import Output

FORMATS = "uint8 uint16 uint32 int16 int32 float32 float64 complex64 complex128".split()
# The others become what they would in a file.
STAND_INS = {"bool": "uint8", "int8": "int16", "int64": "float64", "uint64": "float64"}
STAND_INS |= {"float128": "float64", "complex32": "complex64", "complex256": "complex128"}


def _format_for(name: str) -> str:
    if name in FORMATS:
        return name
    if name in STAND_INS:
        return STAND_INS[name]
    if name.startswith(("float", "bfloat")):
        return "float32"
    if name.startswith("str"):
        raise ArrayError("An array of numbers is needed, and this is text. Load a file first")
    raise ArrayError(f"An array of numbers is needed, and this has the dtype {name}")


@functools.cache
def _numpy_format(dtype: numpy.dtype[Any]) -> numpy.dtype[Any]:
    return numpy.dtype(_format_for(dtype.name))


@functools.cache
def _torch_format(dtype: Any) -> Any:
    return getattr(sys.modules["torch"], _format_for(str(dtype).removeprefix("torch.")))


class Library:
    """NumPy, which also stands in for whatever `numpy.asarray` takes."""

    def prepare(self, array: Any) -> Any:
        """C-contiguous and in one of the formats, where it lies. It is copied only if need be."""
        if isinstance(array, numpy.ma.MaskedArray):
            array = numpy.where(numpy.ma.getmaskarray(array), numpy.float32("nan"), array.data)
        array = numpy.asarray(array)
        array = numpy.asarray(array, _numpy_format(array.dtype), order="C")
        return array if array.flags.aligned else array.copy()

    def place(self, array: Any) -> object:
        """Equal for prepared arrays on one device."""
        return None

    def to_numpy(self, array: Any) -> NDArray[Any]:
        """Of a prepared array."""
        return numpy.asarray(array)

    def receive(self, output: Output, like: Any) -> Any:
        """As a writable array of this library, in the place of the prepared array `like`."""
        if _native.locate(output._sample)[0] == "cpu":
            array = numpy.from_dlpack(output)
            return array if array.flags.writeable else array.copy()  # before NumPy 2.2.5
        # The element's own download would be to pinned memory, which is scarce and slow to get.
        array = numpy.empty(output.shape, output.dtype)
        output.copy_to(array)
        return array


class CuPy(Library):
    def prepare(self, array: Any) -> Any:
        dtype = _numpy_format(array.dtype)
        if array.dtype == dtype and array.flags.c_contiguous:
            return array
        with array.device:
            return array.astype(dtype, order="C")

    def place(self, array: Any) -> object:
        return array.data.device_id

    def to_numpy(self, array: Any) -> NDArray[Any]:
        return numpy.asarray(array.get())

    def receive(self, output: Output, like: Any) -> Any:
        if output._backend == "cuda":
            return sys.modules["cupy"].from_dlpack(output)
        with like.device:
            return sys.modules["cupy"].asarray(super().receive(output, like))


class PyTorch(Library):
    def prepare(self, array: Any) -> Any:
        # DLPack has no place for a gradient, nor for a conjugate or a sign that is only noted.
        plain = array.detach().resolve_conj().resolve_neg()
        return plain.to(_torch_format(array.dtype)).contiguous()

    def place(self, array: Any) -> object:
        return array.device

    def to_numpy(self, array: Any) -> NDArray[Any]:
        return numpy.asarray(array.cpu().numpy())

    def receive(self, output: Output, like: Any) -> Any:
        if output._backend == "cuda":
            return sys.modules["torch"].from_dlpack(output)
        return sys.modules["torch"].from_numpy(super().receive(output, like)).to(like.device)


class PyOpenCL(Library):
    def prepare(self, array: Any) -> Any:
        if array.queue is None:
            array = array.with_queue(sys.modules["pyopencl"].CommandQueue(array.context))
        if array.dtype == _numpy_format(array.dtype) and array.flags.c_contiguous:
            return array
        # PyOpenCL copies no strided array, so this goes by way of the host.
        dense = super().prepare(self.to_numpy(array))
        return sys.modules["pyopencl.array"].to_device(array.queue, dense)

    def place(self, array: Any) -> object:
        return array.context, array.queue.device

    def to_numpy(self, array: Any) -> NDArray[Any]:
        memory = numpy.empty(array.base_data.size, numpy.uint8)
        download = sys.modules["pyopencl"].enqueue_copy
        download(array.queue, memory, array.base_data, wait_for=array.events)
        return numpy.ndarray(array.shape, array.dtype, memory, array.offset, array.strides)

    def receive(self, output: Output, like: Any) -> Any:
        return output.to_pyopencl(like.queue)


@functools.cache
def library_of(kind: type) -> Library:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    known = {"cupy": CuPy, "torch": PyTorch, "pyopencl": PyOpenCL}
    return next((library for name, library in known.items() if name in packages), Library)()
