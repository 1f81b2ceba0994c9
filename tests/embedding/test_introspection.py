"""The C API and the action signals, through PyGObject."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from expected import HISTOGRAM, counted

PREAMBLE = """
import gc, json, sys, gi
gi.require_versions({"Gst": "1.0", "GstGpuFft": "1.0"})
from gi.repository import GLib, Gst, GstGpuFft
Gst.init(None)
"""


@pytest.fixture
def with_pygobject():
    library = Path(os.environ["GST_PLUGIN_PATH"]).parent / "gst" / "gpufft"
    if not (library / "GstGpuFft-1.0.typelib").exists():
        pytest.skip("built without introspection data")
    env = os.environ | {"GI_TYPELIB_PATH": str(library), "G_DEBUG": "fatal-criticals"}
    env["LD_LIBRARY_PATH"] = f"{library}:{env.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    # Distributions package it for their own Python.
    for python in filter(os.path.exists, (sys.executable, "/usr/bin/python3")):
        if subprocess.run([python, "-c", "import gi"], capture_output=True).returncode == 0:
            return lambda code, *arguments: json.loads(
                subprocess.check_output(
                    [python, "-c", PREAMBLE + code, *arguments], env=env, timeout=60
                )
            )
    pytest.skip("no PyGObject")


PLANNING = """
device = GstGpuFft.find_device(None, None)
assert device.get_name() in [listed.get_name() for listed in GstGpuFft.list_devices()]
caps = Gst.Caps.from_string("video/x-sciframe,format=uint16,width=12,height=4")
_, info = GstGpuFft.FrameInfo.from_caps(caps)
GstGpuFft.plan_ahead("gpufft", info.to_caps())
plans = GstGpuFft.list_plans(device)
misses = GstGpuFft.get_plan_cache_stats(device).misses
GstGpuFft.clear_plan_cache(device)
widths = [plan.get_value("width") for plan in plans]
del plans
gc.collect()
try:
    GstGpuFft.find_device(None, "abacus")
except GLib.Error as error:
    is_named = error.matches(GstGpuFft.error_quark(), GstGpuFft.Error.SETTINGS)
print(json.dumps([device.get_backend(), info.get_size(), widths, misses, is_named]))
"""


def test_devices_and_plans(with_pygobject, backend):
    assert with_pygobject(PLANNING) == [backend, 96, [12], 1, True]


SNAPSHOTS = """
pipeline = Gst.parse_launch(f"stacksrc name=source ! {sys.argv[1]} name=counter ! fakesink")
pipeline.get_by_name("source").set_property("location", sys.argv[2])
pipeline.set_state(Gst.State.PLAYING)
pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS)
counter = pipeline.get_by_name("counter")
sample = counter.emit("snapshot")
size = sample.get_buffer().get_size()
own = Gst.Buffer.new_allocate(None, size, None)
assert counter.emit("snapshot-into", own)
sharer = Gst.Sample.new(own, None, None, None)
assert not counter.emit("snapshot-into", own)
pipeline.set_state(Gst.State.NULL)
print(json.dumps([buffer.extract_dup(0, size).hex() for buffer in (sample.get_buffer(), own)]))
"""


def test_snapshots(with_pygobject, frames, tmp_path):
    np.save(tmp_path / "frames.npy", frames)
    expected = counted(frames).astype(np.uint32).tobytes().hex()
    assert with_pygobject(SNAPSHOTS, HISTOGRAM, tmp_path / "frames.npy") == [expected] * 2
