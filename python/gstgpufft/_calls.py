"""One call of a function: it finds or starts a pipeline, and sends the frames through."""

from __future__ import annotations

import contextlib
import difflib
import math
import os
import time
import warnings
from dataclasses import dataclass
from typing import Any

from . import _kept
from ._constant import Constant, as_constant, is_array
from ._errors import ArrayError, Error, PipelineWarning
from ._libraries import library_of
from ._output import Output, join
from ._pipeline import LARGEST_BACKLOG, Pipeline

Settings = dict[str, Any]

CORRECTIONS = frozenset({"dark", "flat", "gain", "mask", "max_valid"})
FILES = frozenset("dark flat gain mask transfer_function reference support labels poni".split())
PLAIN_TYPES = frozenset({bool, int, float, str, tuple})
# A file's times are coarse: one that is newer than this may change again, and keep them.
SECONDS_FOR_A_FILE_TO_SETTLE = 2


@dataclass(frozen=True, eq=False)
class Function:
    name: str  # also its element's, with which errors start
    element: str
    keywords: Any  # a TypedDict


class Runner:
    """A started pipeline, for one function, its settings and one shape of array."""

    def __init__(self, function: Function, settings: Settings, shape: tuple[int, ...]) -> None:
        _check_keywords(function, settings)
        _warn_of_colours(shape)
        self._leading = _leading_axes(function, settings, shape)
        groups = len(settings.get("distances", ()))
        self._outputs = math.prod(shape[:-3]) if groups > 1 else 1
        self.pipeline = _start(function, settings)
        self.element = self.pipeline.elements[-1]
        self.samples = math.prod(shape) * settings.get("planes", 1)
        self.samples += sum(v._frames.size for v in settings.values() if isinstance(v, Constant))
        self.distance: float | None = None
        # The first call tells these.
        self.shape: tuple[int, ...] = ()
        self.caps: dict[str, Any] = {}
        self.found: list[dict[str, Any]] = []

    def run(self, frames: Any, is_last: bool) -> Output:
        pipeline = self.pipeline
        pipeline.push(frames)
        if is_last:
            pipeline.finish()
        output: Output = pipeline.pull(0)
        if self._outputs > 1:
            output = join([output, *(pipeline.pull(0) for _ in range(1, self._outputs))])
        if not self.shape:
            shape, self.caps = output.shape, output.caps
            self.shape = shape if self._leading is None else self._leading + shape[1:]
            findings = ("gpufresnel-focus", "gpusideband-carrier")
            self.found = [each.fields for each in pipeline.messages() if each.name in findings]
        return output

    def close(self) -> None:
        self.pipeline.close()


def call(
    function: Function,
    array: Any,
    settings: Settings,
    *,
    remembers: bool = False,
    distance: float | None = None,
) -> tuple[Any, Runner]:
    """The result, and the runner for what it found. This takes `settings`.

    remembers: the element carries something from one buffer to the next, so it serves one call.
    distance: set as the pipeline runs, so that one serves a scan.
    """
    library = library_of(array.__class__)
    frames = library.prepare(array)
    shape, versions = frames.shape, None
    if not (PLAIN_TYPES.issuperset(map(type, settings.values())) and FILES.isdisjoint(settings)):
        settings = {name: _frozen(name, v) for name, v in settings.items() if v is not None}
        versions = [_version_of(settings[name]) for name in sorted(FILES.intersection(settings))]
        remembers = remembers or None in versions
    key = (function, library, shape, frames.dtype, library.place(frames), versions, settings)
    runner = (not remembers and _kept.take(key)) or Runner(function, settings, tuple(shape))
    try:
        if distance is not None and distance != runner.distance:
            runner.element["distance"] = runner.distance = distance
        stack = frames.reshape(math.prod(shape[:-2]), *shape[-2:]) if len(shape) > 3 else frames
        is_last = remembers or runner.samples > _kept.MOST_SAMPLES
        result = library.receive(runner.run(stack, is_last), frames).reshape(runner.shape)
    except BaseException:
        with contextlib.suppress(Error):
            runner.close()
        raise
    if is_last:
        runner.close()
    else:
        _kept.keep(key, runner)
    return result, runner


def _frozen(name: str, value: Any) -> Any:
    """An equal value that the caller cannot change."""
    if name in FILES and is_array(value):
        return as_constant(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(value) if isinstance(value, list) else value


def _version_of(file: Any) -> object:
    """What changes when the file does. None where that cannot be told, as of a glob."""
    if isinstance(file, Constant):
        return ()
    try:
        status = os.stat(os.fsdecode(file).partition("::")[0])
    except (OSError, TypeError):
        return None
    is_settled = abs(time.time() - status.st_mtime) > SECONDS_FOR_A_FILE_TO_SETTLE
    version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return version if is_settled else None


def _check_keywords(function: Function, settings: Settings) -> None:
    known = function.keywords.__annotations__
    for name in settings.keys() - known.keys():
        near = difflib.get_close_matches(name, known, 1)
        advice = f"Did you mean {near[0]}?" if near else f"It has {', '.join(known)}"
        raise TypeError(f"{function.name}() has no keyword {name}. {advice}")
    if missing := sorted(function.keywords.__required_keys__ - settings.keys()):
        raise TypeError(f"{function.name}() needs {' and '.join(missing)}")


def _warn_of_colours(shape: tuple[int, ...]) -> None:
    if len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 16:
        warnings.warn(
            f"The array's shape is {shape}, so it is taken as {shape[0]} frames that are "
            f"{shape[2]} pixels wide. If it is a picture in colour, pass one channel: [..., 0]",
            PipelineWarning,
            stacklevel=5,
        )


def _leading_axes(
    function: Function, settings: Settings, shape: tuple[int, ...]
) -> tuple[int, ...] | None:
    """Those that take the place of an output's first. None if its shape stays."""
    if function.element == "pixelhist":
        return None
    if "planes" in settings:
        return (*shape[:-2], settings["planes"])
    if "distances" not in settings:
        return shape[:-2]
    if not isinstance(settings["distances"], tuple):
        raise TypeError("distances must be a list of numbers")
    count = len(settings["distances"])
    if shape[-3:-2] != (count,):
        raise ArrayError(
            f"The array's shape is {shape}, but {count} distances need (..., {count}, height, "
            "width): a frame for each"
        )
    return shape[:-3]


def _start(function: Function, settings: Settings) -> Pipeline:
    line = f"{function.element} name={function.name}"
    properties: dict[str, Settings] = {function.name: {}}
    if not CORRECTIONS.isdisjoint(settings):
        line = f"gpucorrect name=correction ! {line}"
        properties["correction"] = {}
    for name, value in settings.items():
        if name in ("backend", "precision"):
            for each in properties.values():
                each[name] = value
        elif name != "device":
            element = "correction" if name in CORRECTIONS else function.name
            properties[element][name.replace("_", "-")] = value
    return Pipeline(line, properties, device=settings.get("device"), backlog=LARGEST_BACKLOG)
