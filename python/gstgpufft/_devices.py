"""Devices, their plan caches, and pinned memory."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import _kept, _native, _opencl
from ._element import Properties, set_up_elements
from ._errors import ArrayError
from ._output import Placement

HostArray = TypeVar("HostArray")


@dataclass(frozen=True)
class Device:
    backend: str  # "cuda", "opencl" or "cpu"
    index: int
    name: str
    uuid: str
    platform: str  # OpenCL's
    _handle: _native.Device = field(repr=False, compare=False)

    @property
    def plan_cache(self) -> PlanCache:
        return PlanCache(self)


def devices() -> list[Device]:
    """CUDA's GPUs, OpenCL's devices, and then the CPU."""
    return [Device(*found) for found in _native.list_devices()]


def find_device(device: int | str | None = None, *, backend: str = "auto") -> Device:
    """The one that an element with these properties takes: by index, UUID or part of a name."""
    return Device(*_native.find_device(backend, None if device is None else str(device)))


def device_properties(device: Device | int | str | None) -> tuple[str, int | str | None]:
    """The `backend` and the `device` that choose it."""
    return (device.backend, device.index) if isinstance(device, Device) else ("auto", device)


@contextlib.contextmanager
def pinned(array: HostArray) -> Iterator[HostArray]:
    """Pins a NumPy array, so that a GPU copies straight from and to any part of it."""
    address = _native.pin(find_device()._handle, array)
    try:
        yield array
    finally:
        _native.unpin(address)


class PlanCache:
    """The plans of one device, which all threads and pipelines of the process share.

    A limit of 0 turns caching off, and -1 lifts it. Lowering one evicts at once.
    Given a PyOpenCL queue, they are the plans of its device in its context.
    """

    __slots__ = ("_device",)

    def __init__(self, device: Device | Any = None) -> None:
        self._device = device

    @property
    def _handle(self) -> _native.Device:
        if _opencl.is_queue(self._device):
            return _opencl.device_of(self._device)
        return (self._device or find_device())._handle

    @property
    def max_plans(self) -> int:
        return _native.cache_stats(self._handle)["max_plans"]

    @max_plans.setter
    def max_plans(self, limit: int) -> None:
        _native.set_max_plans(self._handle, limit)

    @property
    def max_bytes(self) -> int:
        return _native.cache_stats(self._handle)["max_bytes"]

    @max_bytes.setter
    def max_bytes(self, limit: int) -> None:
        _native.set_max_bytes(self._handle, limit)

    @property
    def plans(self) -> int:
        return _native.cache_stats(self._handle)["plans"]

    @property
    def bytes(self) -> int:
        return _native.cache_stats(self._handle)["bytes"]

    @property
    def hits(self) -> int:
        return _native.cache_stats(self._handle)["hits"]

    @property
    def misses(self) -> int:
        return _native.cache_stats(self._handle)["misses"]

    @property
    def evictions(self) -> int:
        return _native.cache_stats(self._handle)["evictions"]

    @property
    def entries(self) -> list[dict[str, Any]]:
        """The most recently used first."""
        return _native.list_plans(self._handle)

    def clear(self) -> None:
        """Forgets every plan, and zeroes the counts. An element keeps the plan that it is using.

        It also closes the pipelines that the functions keep between calls, on every device.
        """
        _kept.close_all()
        _native.clear_cache(self._handle)

    def remove(self, key: str) -> None:
        """Forgets the plan with this entry's "key", on all the devices that it is split over."""
        if not _native.remove_plan(self._handle, key):
            raise KeyError(key)

    def plan(
        self,
        description: str,
        shape: Sequence[int],
        dtype: Any,
        properties: Properties | None = None,
    ) -> None:
        """Plans ahead for arrays of this shape and dtype: here, unless elements say where."""
        if len(shape) not in (2, 3) or min(shape) < 1:
            raise ArrayError(f"The shape {shape} is not (height, width) or (n, height, width)")
        name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
        runner = _native.parse(description, 1)
        queue = self._device if _opencl.is_queue(self._device) else None
        if queue:
            _native.set_stream(runner, self._handle, _opencl.handle_of(queue))
        set_up_elements(
            runner, properties, *device_properties(None if queue else self._device), Placement()
        )
        _native.plan_ahead(runner, name, (1, *shape)[-3:])

    def __str__(self) -> str:
        return _native.describe_cache(self._handle).rstrip()


def describe_plan_caches() -> str:
    """The figures and the entries of every device's cache, as lines to print."""
    return _native.describe_caches().rstrip()


plan_cache = PlanCache()
"""That of the device which elements take by default."""
