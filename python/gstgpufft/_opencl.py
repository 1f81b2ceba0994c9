"""PyOpenCL's arrays and queues, and how OpenCL's kernels are built. PyOpenCL is optional."""

from __future__ import annotations

import importlib
import operator
import sys
from collections.abc import Sequence
from typing import Any

from . import _kept, _native
from ._errors import ArrayError

# DLPack's codes for NumPy's kinds.
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}


def set_build_options(options: str = "") -> None:
    """For OpenCL's compiler, in place of GST_GPUFFT_BUILD_OPTIONS.

    It holds for the whole process, and clears the plan caches of OpenCL's devices. A running
    element keeps its plan, so call it between pipelines.
    """
    _native.set_build_options(options)
    _kept.close_all()


def set_tuning(**values: int) -> None:
    """The same for GST_GPUFFT_TUNING, as in `work_group=64`. What is left out is the default."""
    if wrong := [name for name in values if "," in name]:
        raise ValueError(f"{wrong[0]!r} is no tuning parameter")
    items = (f"{name.replace('_', '-')}={operator.index(value)}" for name, value in values.items())
    _native.set_tuning(",".join(items))
    _kept.close_all()


def _is_instance(thing: object, module: str, name: str) -> bool:
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def is_array(thing: object) -> bool:
    return _is_instance(thing, "pyopencl.array", "Array")


def is_queue(thing: object) -> bool:
    return _is_instance(thing, "pyopencl", "CommandQueue")


def handle_of(queue: Any) -> int:
    if not is_queue(queue):
        raise TypeError(f"A pyopencl.CommandQueue is needed, and this is a {type(queue).__name__}")
    handle: int = queue.int_ptr
    return handle


def device_of(queue: Any) -> _native.Device:
    return _native.find_cl_device(handle_of(queue))[-1]


def _export(array: Any) -> object:
    dtype, memory = array.dtype, array.base_data
    if dtype.kind not in TYPE_CODES or not dtype.isnative or dtype.itemsize > 16:
        raise ArrayError(f"The array, of dtype {dtype}, cannot be used. Convert it")
    if array.size == 0:
        raise ArrayError(f"The array's shape is {array.shape}, which is empty")
    if not array.flags.c_contiguous:
        raise ArrayError(
            f"The array's layout is not C-contiguous: its shape is {array.shape} and its strides "
            f"are {array.strides} bytes"
        )
    if not _is_instance(memory, "pyopencl", "MemoryObjectHolder"):
        raise ArrayError(f"The array's memory is a {type(memory).__name__}, and not a Buffer")
    code, bits = TYPE_CODES[dtype.kind], 8 * dtype.itemsize
    return _native.tensor_of_cl_mem(memory, memory.int_ptr, array.offset, code, bits, array.shape)


def _queue_after(array: Any, queue: Any) -> Any:
    """That queue or a new one, whose later work waits for the array's events."""
    cl = sys.modules["pyopencl"]
    if queue is None:
        queue = cl.CommandQueue(array.context)
    handle_of(queue)
    if queue.context != array.context:
        raise ArrayError("The array and the queue are of different contexts")
    for event in array.events:
        # Until then its work need not start.
        if event.command_queue is not None:
            event.command_queue.flush()
    if array.events:
        cl.enqueue_barrier(queue, wait_for=array.events)
    return queue


def to_tensor(array: Any, stream: Any) -> tuple[object, Any, bool]:
    """A capsule, the queue that writes it, and whether later writes will be queued there too."""
    queue = array.queue if stream is None else stream
    return _export(array), _queue_after(array, queue), queue is not None


def note_work(array: Any, queue: Any) -> None:
    """Has the array's work on other queues wait for what is on this one."""
    array.add_event(sys.modules["pyopencl"].enqueue_marker(queue))
    queue.flush()


def to_array(sample: _native.Sample, queue: Any, shape: Sequence[int], dtype: str) -> Any:
    cl, arrays = importlib.import_module("pyopencl"), importlib.import_module("pyopencl.array")
    handle, offset, strides = _native.to_cl_mem(sample, handle_of(queue))
    memory = cl.Buffer.from_int_ptr(handle, retain=False)
    array = arrays.Array(queue, shape, dtype, data=memory, offset=offset, strides=strides)
    note_work(array, queue)
    return array
