"""Callback sources in CuPy's two forms give CuPy's values, and the example equals gpufresnel."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "callbacks" / "fresnel.py"

LOAD = """
__device__ {type} ramp_in(void *dataIn, {offset} offset, void *callerInfo, void *sharedPtr) {{
  {type} x = (({type} *)dataIn)[offset];
  x{part} *= ((float *)callerInfo)[offset];
  return x;
}}
"""
STORE = """
__device__ void ramp_out(void *dataOut, {offset} offset, {type} element, void *callerInfo,
                         void *sharedPtr) {{
  element{part} += offset % 7 * ((float *)callerInfo)[offset];
  (({type} *)dataOut)[offset] = element;
}}
"""
LETTERS = {"cufftComplex": "C", "cufftReal": "R"}
TRANSFORMS = {
    "fft2": ("gpufft", "cufftComplex", "cufftComplex"),
    "ifft2": ("gpuifft", "cufftComplex", "cufftComplex"),
    "rfft2": ("gpufft layout=half", "cufftReal", "cufftComplex"),
}


@pytest.fixture(autouse=True)
def needs_cuda(backend):
    if backend != "cuda":
        pytest.skip("callbacks need CUDA")


def source(form, side, sample):
    text = (LOAD if side == "load" else STORE).format(
        type=sample,
        offset="size_t" if form == "legacy" else "unsigned long long",
        part=".x" if sample == "cufftComplex" else "",
    )
    if form == "jit":
        return "#include <cufftXt.h>\n" + text
    name = "ramp_in" if side == "load" else "ramp_out"
    kind = f"cufftCallback{side.title()}{LETTERS[sample]}"
    return f"{text}__device__ {kind} d_{side}CallbackPtr = {name};\n"


def assert_close(got, expected):
    assert np.linalg.norm(got - expected) <= 2e-6 * np.linalg.norm(expected)


def by_numpy(transform, frame, ramp):
    """Both callbacks change real parts alone, and the scaling follows the store."""
    loaded = frame.real.astype(float) * ramp
    loaded = loaded + 1j * frame.imag if np.iscomplexobj(frame) else loaded
    unscaled = "forward" if transform == "ifft2" else "backward"
    result = getattr(np.fft, transform)(loaded, norm=unscaled)
    offsets = np.arange(result.size)
    return (result + (offsets % 7 * ramp.ravel()[offsets]).reshape(result.shape)) / frame.size**0.5


def by_cupy(form, transform, sources, frame, ramp):
    cupy = pytest.importorskip("cupy")
    data = cupy.asarray(ramp)
    options = {"cb_load": sources["load"], "cb_store": sources["store"], "cb_ver": form}
    if form == "jit":
        options |= {"cb_load_name": "ramp_in", "cb_store_name": "ramp_out"}
    with cupy.fft.config.set_cufft_callbacks(
        cb_load_data=data.data, cb_store_data=data.data, **options
    ):
        return getattr(cupy.fft, transform)(cupy.asarray(frame), norm="ortho").get()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("oracle", ["numpy", "cupy"])
@pytest.mark.parametrize(
    ("form", "transform"),
    [("legacy", "fft2"), ("jit", "fft2"), ("jit", "ifft2"), ("jit", "rfft2")],
)
def test_values(launch, tmp_path, form, transform, oracle):
    element, loaded, stored = TRANSFORMS[transform]
    random = np.random.default_rng(1)
    frame = random.standard_normal((64, 128), np.float32)
    if loaded == "cufftComplex":
        frame = frame + 1j * random.standard_normal(frame.shape, np.float32)
    ramp = random.uniform(1, 50, frame.shape).astype(np.float32)
    np.save(tmp_path / "frame.npy", frame)
    np.save(tmp_path / "ramp.npy", ramp)
    sources = {"load": source(form, "load", loaded), "store": source(form, "store", stored)}
    line = f"stacksrc location=frame.npy ! {element} name=it norm=ortho"
    for side, name in (("load", "ramp_in"), ("store", "ramp_out")):
        (tmp_path / f"{side}.cu").write_text(sources[side], newline="\r\n")
        line += f" {side}-callback={side}.cu {side}-callback-data=ramp.npy"
        line += f" {side}-callback-name={name}" * (form == "jit")
    done = launch(f"{line} ! stacksink location=out.npy".split())
    assert ("linked" in done.stats("it")["path"]) == (transform != "rfft2")
    if oracle == "numpy":
        expected = by_numpy(transform, frame, ramp)
    else:
        expected = by_cupy(form, transform, sources, frame, ramp)
    assert_close(np.load(tmp_path / "out.npy")[0], expected)


def test_the_example_equals_gpufresnel(launch, tmp_path):
    frames = np.random.default_rng(2).integers(0, 4096, (3, 1080, 1920), np.uint16)
    np.save(tmp_path / "my frames.npy", frames)
    subprocess.run([sys.executable, EXAMPLE, "my frames.npy", "got.npy"], cwd=tmp_path, check=True)
    optics = "gpufresnel wavelength=532e-9 pixel-size=3.45e-6 distance=5e-3"
    launch(
        ["stacksrc", "location=my frames.npy", *f"! {optics} ! stacksink location=e.npy".split()]
    )
    assert_close(np.load(tmp_path / "got.npy"), np.load(tmp_path / "e.npy"))
