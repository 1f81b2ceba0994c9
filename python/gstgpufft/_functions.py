"""The common jobs, each as one call on an array.

They take NumPy's, CuPy's, PyTorch's or PyOpenCL's (..., height, width), of any layout and numeric
dtype, and return a writable array of that library. Lengths are in metres.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, Unpack, cast, get_type_hints

import numpy
from numpy.typing import NDArray

from . import _keywords
from ._calls import Function, Settings, call

PROPAGATE = Function("propagate", "gpufresnel", _keywords.Propagate)
AUTOFOCUS = Function("autofocus", "gpufresnel", _keywords.Autofocus)
SIDEBAND = Function("sideband", "gpusideband", _keywords.Sideband)
UNWRAP = Function("unwrap", "gpuconvert", _keywords.Unwrap)
RETRIEVE = Function("retrieve", "gpuretrieve", _keywords.Retrieve)
HISTOGRAM = Function("histogram", "pixelhist", _keywords.Histogram)
INTEGRATE = Function("integrate", "gpuintegrate", _keywords.Integrate)

Defined = TypeVar("Defined", bound=Callable[..., Any])


class Focused(NamedTuple):
    """For a stack, `distance` and `score` are NumPy arrays with a number for each frame."""

    image: Any
    distance: Any  # NaN where there was nothing to focus on
    score: Any


class Demodulated(NamedTuple):
    field: Any
    carrier: tuple[int, int]  # x and y, in whole cycles a frame
    tilt: tuple[float, float]  # what a carrier that was found has beyond those


class Histograms(NamedTuple):
    counts: Any  # (height, width, bins)
    edges: NDArray[numpy.float64]  # (bins + 1)


class Profiles(NamedTuple):
    values: Any  # (..., bins)
    centers: NDArray[numpy.float64]  # (bins), in the unit asked for; or the labels


class _Unset:
    def __repr__(self) -> str:
        return "..."


def _shows_keywords(function: Function) -> Callable[[Defined], Defined]:
    """So that help() and a notebook's completion list them, as a type checker does."""

    def decorate(defined: Defined) -> Defined:
        signature, parameter = inspect.signature(defined), inspect.Parameter
        keywords = [
            parameter(name, parameter.KEYWORD_ONLY, annotation=kind, default=_Unset())
            for name, kind in get_type_hints(function.keywords).items()
        ]
        frames = next(iter(signature.parameters.values()))
        cast(Any, defined).__signature__ = signature.replace(parameters=[frames, *keywords])
        return defined

    return decorate


@_shows_keywords(PROPAGATE)
def propagate(frames: Any, /, **keywords: Unpack[_keywords.Propagate]) -> Any:
    """The field at another `distance`, by `gpufresnel`. A hologram's object is at a negative one.

    It needs `distance`, `pixel_size`, and `wavelength` or `energy`; or else a `transfer_function`.
    With `planes`, the result is (..., planes, height, width).
    """
    settings: Any = keywords
    distance = settings.get("distance")
    if distance is None and settings.get("transfer_function") is None:
        raise TypeError("propagate() needs a distance, in metres. autofocus() finds one")
    # single-fft's pixels depend on the distance, so it takes no other as it runs.
    if distance is None or settings.get("method") == "single-fft":
        return call(PROPAGATE, frames, settings)[0]
    return call(PROPAGATE, frames, settings, distance=float(settings.pop("distance")))[0]


@_shows_keywords(AUTOFOCUS)
def autofocus(frames: Any, /, **keywords: Unpack[_keywords.Autofocus]) -> Focused:
    """Finds the focus between `focus_min` and `focus_max`, and propagates there, by `gpufresnel`.

    It needs `pixel_size`, and `wavelength` or `energy`. `autofocus="phase"` is for clear objects.
    With no range it searches 1 m on either side, which takes longer. Of a stack it searches the
    first frame, or one in every `focus_interval`.
    """
    settings: Settings = {**keywords, "autofocus": keywords.get("autofocus") or "amplitude"}
    least, most = settings.get("focus_min"), settings.get("focus_max")
    # As the command does: one end alone reaches to 0, or else outwards on its own side.
    if least is None and (most is None or most <= 0):
        settings["focus_min"] = -1.0
    if most is None and (least is None or least >= 0):
        settings["focus_max"] = 1.0
    image, runner = call(AUTOFOCUS, frames, settings, remembers=True)
    leading = runner.shape[: -2 if keywords.get("planes") is None else -3]
    found = numpy.full((2, math.prod(leading)), math.nan)
    for focus in runner.found:
        found[:, focus["frame"] :] = [[focus["distance"]], [focus["score"]]]
    return Focused(image, *(found.reshape(2, *leading) if leading else found[:, 0].tolist()))


@_shows_keywords(SIDEBAND)
def sideband(frames: Any, /, **keywords: Unpack[_keywords.Sideband]) -> Demodulated:
    """The complex field of an off-axis hologram, by `gpusideband`.

    Unless it is given, the carrier is found in `reference`, or else in the first frame with one.
    """
    carrier = keywords.get("carrier")
    searches = carrier is None and keywords.get("reference") is None
    field, runner = call(SIDEBAND, frames, dict(keywords), remembers=searches)
    if carrier is not None:
        x, y = map(int, runner.element["carrier"].split(","))
        return Demodulated(field, (x, y), (0.0, 0.0))
    found = runner.found[-1]
    return Demodulated(field, (found["x"], found["y"]), (found["tilt-x"], found["tilt-y"]))


@_shows_keywords(UNWRAP)
def unwrap(frames: Any, /, **keywords: Unpack[_keywords.Unwrap]) -> Any:
    """The unwrapped phase of a complex field or of wrapped radians, by `gpuconvert`.

    Pass the field where you have it: its amplitude tells which pixels to trust.
    """
    return call(UNWRAP, frames, {**keywords, "part": keywords.get("part") or "unwrapped-phase"})[0]


@_shows_keywords(RETRIEVE)
def retrieve(frames: Any, /, **keywords: Unpack[_keywords.Retrieve]) -> Any:
    """An object's field from its in-line holograms, with no twin image, by `gpuretrieve`.

    It needs `pixel_size`, `wavelength` or `energy`, and the positive `distance` from the object to
    the detector. With `distances`, (..., distances, height, width) gives (..., height, width).
    """
    return call(RETRIEVE, frames, dict(keywords), remembers=bool(keywords.get("warm_start")))[0]


@_shows_keywords(HISTOGRAM)
def histogram(frames: Any, /, **keywords: Unpack[_keywords.Histogram]) -> Histograms:
    """A histogram for every pixel over all the frames, from `min` to `max`, by `pixelhist`."""
    counts, runner = call(HISTOGRAM, frames, dict(keywords), remembers=True)
    return Histograms(counts, numpy.array(runner.element["edges"]))


@_shows_keywords(INTEGRATE)
def integrate(frames: Any, /, **keywords: Unpack[_keywords.Integrate]) -> Profiles:
    """A profile of each frame, by `gpuintegrate`: over the rings of a `poni` file or round a
    `center`, or over the regions of `labels`."""
    values, runner = call(INTEGRATE, frames, dict(keywords))
    bins, least, most = runner.caps["bins"], runner.caps["min"], runner.caps["max"]
    return Profiles(values, least + (numpy.arange(bins) + 0.5) * ((most - least) / bins))
