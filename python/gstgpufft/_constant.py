from __future__ import annotations

from typing import Any

import numpy

from ._libraries import library_of


class Constant:
    """A copy of an array, for a property that takes a file, such as `dark` or `flat`.

    A plain array may have changed, so every call of a function copies and compares it, which waits
    for a GPU that holds it. A `Constant` costs a call nothing.
    """

    __slots__ = ("_frames",)

    def __init__(self, array: Any) -> None:
        library = library_of(array.__class__)
        self._frames = numpy.array(library.to_numpy(library.prepare(array)), ndmin=2)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Constant):
            return NotImplemented
        ours, theirs = self._frames, other._frames
        # As bytes, in which NaN equals NaN.
        return ours.dtype == theirs.dtype and numpy.array_equal(ours.view("u1"), theirs.view("u1"))

    def __repr__(self) -> str:
        return f"<gstgpufft.Constant {self._frames.shape} {self._frames.dtype}>"


def is_array(value: object) -> bool:
    """Of a property that takes a file: whether this value stands for what the file would hold."""
    return isinstance(value, Constant) or len(getattr(value, "shape", ())) > 0


def as_constant(array: Any) -> Constant:
    return array if isinstance(array, Constant) else Constant(array)
