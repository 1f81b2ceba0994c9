"""Starts GStreamer, with the plugins that were built with this package."""

import os
from pathlib import Path

from . import _native

NO_REGISTRY = "GST_REGISTRY_DISABLE"


def load() -> None:
    """Ours are loaded whatever others GStreamer knows."""
    package = Path(_native.__file__).resolve().parent
    carried = sorted(package.glob("lib/gstreamer-1.0/*.so"))
    _start(carries_gstreamer=any(plugin.name == "libgstcoreelements.so" for plugin in carried))
    for plugin in carried or sorted(package.parents[1].glob("plugins/*/libgst*.so")):
        _native.load_plugin(plugin)


def _start(carries_gstreamer: bool) -> None:
    # The system's plugins are linked to the system's GStreamer, and cannot run in another.
    hides_plugins = carries_gstreamer and NO_REGISTRY not in os.environ
    if hides_plugins:
        os.environ[NO_REGISTRY] = "yes"
    try:
        _native.start_gstreamer()
    finally:
        if hides_plugins:
            del os.environ[NO_REGISTRY]
