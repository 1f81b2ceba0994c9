from pathlib import Path

from . import _native


def load() -> None:
    """Loads the plugins that were built with this package, whatever others GStreamer knows."""
    package = Path(_native.__file__).resolve().parent
    carried = sorted(package.glob("lib/gstreamer-1.0/*.so"))
    for plugin in carried or sorted(package.parents[1].glob("plugins/*/libgst*.so")):
        _native.load_plugin(plugin)
