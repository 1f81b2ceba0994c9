"""The functions' keywords: the elements' properties, with _ for -. None leaves one unset."""

import os
from collections.abc import Sequence
from typing import Any, Literal, Protocol, Required, TypeAlias, TypedDict

from ._constant import Constant
from ._devices import Device


class Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


File: TypeAlias = str | os.PathLike[str]
FileOrArray: TypeAlias = File | Shaped | Constant | None
Region: TypeAlias = Sequence[int] | None  # x, y, width, height


class Common(TypedDict, total=False):
    backend: Literal["auto", "cuda", "opencl", "cpu"]
    device: Device | int | str | None
    # gpucorrect's, which runs first if any of these is set.
    dark: FileOrArray
    flat: FileOrArray
    gain: FileOrArray
    mask: FileOrArray
    max_valid: float | None


class Computing(Common, total=False):
    precision: Literal["auto", "single", "double"]


class Optics(Computing, total=False):
    wavelength: float
    energy: float
    pixel_size: float
    pixel_size_y: float
    refractive_index: float
    source_distance: float
    padding: Literal["auto", "none", "edge", "reflect", "mean", "zero"]
    margin: int


class Waves(Optics, total=False):
    input: Literal["field", "intensity"]
    output: Literal["field", "amplitude", "intensity", "phase"]
    planes: int
    step: float
    fill: bool


class Propagate(Waves, total=False):
    distance: float
    method: Literal["fresnel", "angular-spectrum", "paganin", "single-fft"]
    delta_beta: float
    transfer_function: FileOrArray
    conjugate: bool


class Autofocus(Waves, total=False):
    focus_min: float
    focus_max: float
    focus_roi: Region
    focus_interval: int
    autofocus: Literal["amplitude", "phase"]
    method: Literal["fresnel", "angular-spectrum"]


class Sideband(Computing, total=False):
    carrier: Sequence[int] | None
    conjugate: bool
    radius: float
    edge: float
    reference: FileOrArray
    crop: bool
    fill: bool


class Unwrap(Computing, total=False):
    part: Literal["unwrapped-phase", "optical-path"]
    wavelength: float
    roi: Region
    binning: int


class Retrieve(Optics, total=False):
    distance: float
    distances: Sequence[float] | Shaped
    method: Literal["iterative", "ctf"]
    object: Literal["auto", "any", "absorbing", "phase", "one-material"]
    delta_beta: float
    normalize: Literal["auto", "none", "level", "surface"]
    regularization: float
    output: Literal["field", "amplitude", "phase"]
    iterations: int
    propagator: Literal["fresnel", "angular-spectrum"]
    support: FileOrArray
    warm_start: bool


class Histogram(Common, total=False):
    min: Required[float]
    max: Required[float]
    bins: int
    counter: Literal["uint8", "uint16", "uint32", "uint64", "float32", "float64"]
    roi: Region


class Integrate(Computing, total=False):
    poni: File | None
    center: Sequence[float] | None
    labels: FileOrArray
    unit: Literal["auto", "pixel", "q", "two-theta"]
    bins: int
    min: float
    max: float
    statistic: Literal["mean", "sum", "std"]
