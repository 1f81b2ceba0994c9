from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _native
from ._output import Output


class Element:
    """An element of a pipeline. Its properties are its items: `element["distance"] = 5e-3`."""

    def __init__(
        self, handle: _native.Element, name: str, factory: str, wants_gpu: Callable[[], bool]
    ) -> None:
        self._handle, self._wants_gpu = handle, wants_gpu
        self.name, self.factory = name, factory

    def __repr__(self) -> str:
        return f"<gstgpufft.Element {self.name}>"

    def _from_native(self, value: Any) -> Any:
        is_sample = type(value).__name__ == "PyCapsule"
        return Output(value, self._wants_gpu()) if is_sample else value

    def __getitem__(self, name: str) -> Any:
        return self._from_native(_native.get_property(self._handle, name))

    def __setitem__(self, name: str, value: object) -> None:
        """A value is never read as pipeline syntax. A region or a point may be a tuple."""
        if isinstance(value, tuple):
            value = ",".join(map(str, value))
        _native.set_property(self._handle, name, value)

    @property
    def stats(self) -> dict[str, Any]:
        """The counts of frames, uploads, downloads and plans. They outlast `Pipeline.close`."""
        stats: dict[str, Any] = self["stats"]
        return stats

    def emit(self, signal: str, *arguments: object) -> Any:
        """Calls an action signal. A sample comes as an `Output`; a buffer is given as an array."""
        return self._from_native(_native.emit(self._handle, signal, arguments))
