"""Fourier optics and pixel statistics on NumPy, CuPy, PyTorch and PyOpenCL arrays.

field = gstgpufft.propagate(hologram, wavelength=532e-9, pixel_size=3.45e-6, distance=-5e-3)

Any of gst-gpufft's pipelines runs on them too, with no copy:

with gstgpufft.Pipeline("gpufresnel wavelength=532e-9 pixel-size=3.45e-6 distance=5e-3") as p:
    p.push(frames)
    field = cupy.from_dlpack(p.pull())
"""

from . import _native, _plugins
from ._constant import Constant
from ._devices import (
    Device,
    PlanCache,
    describe_plan_caches,
    devices,
    find_device,
    pinned,
    plan_cache,
)
from ._element import Element
from ._errors import ArrayError, BacklogError, Error, PipelineWarning
from ._functions import (
    Demodulated,
    Focused,
    Histograms,
    Profiles,
    autofocus,
    histogram,
    integrate,
    propagate,
    retrieve,
    sideband,
    unwrap,
)
from ._opencl import set_build_options, set_tuning
from ._output import Output
from ._pipeline import Message, Pipeline, run

__all__ = [
    "ArrayError",
    "BacklogError",
    "Constant",
    "Demodulated",
    "Device",
    "Element",
    "Error",
    "Focused",
    "Histograms",
    "Message",
    "Output",
    "Pipeline",
    "PipelineWarning",
    "PlanCache",
    "Profiles",
    "autofocus",
    "describe_plan_caches",
    "devices",
    "find_device",
    "histogram",
    "integrate",
    "pinned",
    "plan_cache",
    "propagate",
    "retrieve",
    "run",
    "set_build_options",
    "set_tuning",
    "sideband",
    "unwrap",
]
__version__: str = _native.version

_plugins.load()
