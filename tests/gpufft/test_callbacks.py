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
NAMES = {"load": "ramp_in", "store": "ramp_out"}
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
    kind = f"cufftCallback{side.title()}{LETTERS[sample]}"
    return f"{text}__device__ {kind} d_{side}CallbackPtr = {NAMES[side]};\n"


def assert_close(got, expected):
    assert np.linalg.norm(got - expected) <= 2e-6 * np.linalg.norm(expected)


def by_numpy(transform, sides, frame, ramp):
    """Both callbacks change real parts alone, and the scaling follows the store."""
    loaded = frame.real.astype(float) * (ramp if "load" in sides else 1)
    loaded = loaded + 1j * frame.imag if np.iscomplexobj(frame) else loaded
    unscaled = "forward" if transform == "ifft2" else "backward"
    result = getattr(np.fft, transform)(loaded, norm=unscaled)
    if "store" in sides:
        offsets = np.arange(result.size)
        result += (offsets % 7 * ramp.ravel()[offsets]).reshape(result.shape)
    return result / frame.size**0.5


def by_cupy(form, transform, sources, frame, ramp):
    cupy = pytest.importorskip("cupy")
    data = cupy.asarray(ramp)
    options = {"cb_ver": form}
    for side, text in sources.items():
        options |= {f"cb_{side}": text, f"cb_{side}_data": data.data}
        if form == "jit":
            options[f"cb_{side}_name"] = NAMES[side]
    with cupy.fft.config.set_cufft_callbacks(**options):
        return getattr(cupy.fft, transform)(cupy.asarray(frame), norm="ortho").get()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("form", "transform", "sides", "oracle"),
    [
        ("legacy", "fft2", "load store", "cupy"),
        # With CUDA 13.0, CuPy cannot plan for two jit callbacks.
        *(("jit", t, side, "cupy") for t in TRANSFORMS for side in NAMES),
        *((form, t, "load store", "numpy") for t in TRANSFORMS for form in ("legacy", "jit")),
    ],
)
def test_values(launch, tmp_path, form, transform, sides, oracle):
    element, *samples = TRANSFORMS[transform]
    sample = dict(zip(NAMES, samples, strict=True))
    random = np.random.default_rng(1)
    frame = random.standard_normal((64, 128), np.float32)
    if sample["load"] == "cufftComplex":
        frame = frame + 1j * random.standard_normal(frame.shape, np.float32)
    ramp = random.uniform(1, 50, frame.shape).astype(np.float32)
    np.save(tmp_path / "frame.npy", frame)
    np.save(tmp_path / "ramp.npy", ramp)
    sources = {side: source(form, side, sample[side]) for side in sides.split()}
    line = f"stacksrc location=frame.npy ! {element} name=it norm=ortho"
    for side, text in sources.items():
        (tmp_path / f"{side}.cu").write_text(text, newline="\r\n")
        line += f" {side}-callback={side}.cu {side}-callback-data=ramp.npy"
        line += f" {side}-callback-name={NAMES[side]}" * (form == "jit")
    done = launch(f"{line} ! stacksink location=out.npy".split())
    assert ("linked" in done.stats("it")["path"]) == (transform != "rfft2")
    if oracle == "numpy":
        expected = by_numpy(transform, sources, frame, ramp)
    else:
        expected = by_cupy(form, transform, sources, frame, ramp)
    assert_close(np.load(tmp_path / "out.npy")[0], expected)


def test_the_example_equals_gpufresnel(launch, tmp_path):
    frames = np.random.default_rng(2).integers(0, 4096, (3, 1080, 1920), np.uint16)
    np.save(tmp_path / "my frames.npy", frames)
    subprocess.run([sys.executable, EXAMPLE, "my frames.npy", "got.npy"], cwd=tmp_path, check=True)
    optics = "gpufresnel wavelength=532e-9 pixel-size=3.45e-6 distance=5e-3 padding=none"
    launch(
        ["stacksrc", "location=my frames.npy", *f"! {optics} ! stacksink location=e.npy".split()]
    )
    assert_close(np.load(tmp_path / "got.npy"), np.load(tmp_path / "e.npy"))
