from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from . import _native
from ._arrays import to_tensor
from ._constant import as_constant, is_array
from ._errors import Error
from ._output import Placement

Properties = Mapping[str, Mapping[str, object]]
NUMBERS_ITS_FILES = ("stacksink", "multifilesink", "multifilesrc", "splitmuxsink")
FILES_OF_TEXT = ("poni", "load-callback", "store-callback")


class Element:
    """An element of a pipeline. Its properties are its items: `element["distance"] = 5e-3`."""

    def __init__(
        self, handle: _native.Element, name: str, factory: str, placement: Placement
    ) -> None:
        self._handle, self._placement = handle, placement
        self.name, self.factory = name, factory

    def __repr__(self) -> str:
        return f"<gstgpufft.Element {self.name}>"

    def _from_native(self, value: Any) -> Any:
        is_sample = type(value).__name__ == "PyCapsule"
        return self._placement.give(value, self._placement.input_is_on_gpu) if is_sample else value

    def __getitem__(self, name: str) -> Any:
        return self._from_native(_native.get_property(self._handle, name))

    def __setitem__(self, name: str, value: Any) -> None:
        """A value is never read as pipeline syntax. A region or a point may be a tuple.

        A `Path` is one file's name: a % in it numbers nothing, and a * matches nothing.

        In place of a file of frames, such as a `dark`, any array may be given. It is copied.

        A callback's buffer is an array: one on a GPU is used where it lies, and others are copied.
        """
        if value is not None and _native.takes_buffer(self._handle, name):
            tensor, stream, _, _ = to_tensor(value, None)
            value = _native.bytes_of_tensor(tensor, stream)
        elif is_array(value):
            self._give_frames(name, value)
            return
        elif isinstance(value, tuple | list):
            value = ",".join(map(str, value))
        elif isinstance(value, os.PathLike):
            value = self._plain_name(name, os.fsdecode(value))
        elif isinstance(value, bytes):
            value = os.fsdecode(value)
        _native.set_property(self._handle, name, value)

    def _give_frames(self, name: str, array: Any) -> None:
        if name.replace("_", "-") in FILES_OF_TEXT or not _native.names_input(self._handle, name):
            raise TypeError(f"{name} takes no array. Only a file of frames can be given as one")
        _native.give_frames(self._handle, name, to_tensor(as_constant(array)._frames, None)[0])

    def _plain_name(self, name: str, path: str) -> str:
        if self.factory in NUMBERS_ITS_FILES:
            return path.replace("%", "%%")
        # A name is taken for a glob only where no file has it.
        files = accumulate(path.split("::"), lambda file, rest: f"{file}::{rest}")
        is_input = self.factory == "stacksrc" or _native.names_input(self._handle, name)
        if is_input and set(path) & set("*?[") and not any(map(os.path.exists, files)):
            raise Error(f"{self.name}: {path}: There is no such file. Give a glob as a str")
        return path

    @property
    def stats(self) -> dict[str, Any]:
        """The counts of frames, uploads, downloads and plans. They outlast `Pipeline.close`."""
        stats: dict[str, Any] = self["stats"]
        return stats

    def emit(self, signal: str, *arguments: object) -> Any:
        """Calls an action signal. A sample comes as an `Output`; a buffer is given as an array."""
        return self._from_native(_native.emit(self._handle, signal, arguments))


def find_element(elements: Sequence[Element], name: str) -> Element:
    found = [e for e in elements if e.name == name] or [e for e in elements if e.factory == name]
    if len(found) != 1:
        names = ", ".join(element.name for element in elements)
        raise KeyError(f"{name} names {len(found)} elements, and not one. There are: {names}")
    return found[0]


def set_up_elements(
    runner: _native.Runner,
    properties: Properties | None,
    backend: str,
    device: int | str | None,
    placement: Placement,
) -> list[Element]:
    """The back end and the device are for the elements that name no other."""
    found = _native.elements(runner)
    elements = [Element(handle, name, factory, placement) for handle, name, factory, _ in found]
    for name, values in (properties or {}).items():
        for key, value in values.items():
            find_element(elements, name)[key] = value
    for element, (*_, computes) in zip(elements, found, strict=True):
        if computes and device is not None and not element["device"]:
            _place(element, backend, device)
    return elements


def _place(element: Element, backend: str, device: int | str) -> None:
    if element["backend"] == "auto":
        element["backend"] = backend
    if element["backend"] == backend or (backend == "auto" and element["backend"] != "cpu"):
        element["device"] = device
