"""The table's rows: each piece of work, and the targets that ours should meet on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from . import from_python, ours, read_out
from .timer import Timer
from .work import NOISE_LEVELS, PLANES, Work

Size = tuple[int, int]

SMALL = [(256, 256), (512, 512)]
LARGE = [(1024, 1024), (2048, 2048), (4096, 4096)]
CAMERAS = [(1280, 1024), (1920, 1080), (2448, 2048), (2068, 2162)]
DETECTOR = (1024, 512)
EIGERS = [(2068, 2162), (4148, 4362)]
# "Peer" of a row that is compared with our own pipeline at a fixed distance.
FIXED_DISTANCE = "fixed distance"
# The same for a row that is driven from Python.
PURE_PIPELINE = "pure pipeline"
# And for one that shows what it costs to look for gaps.
UNFILLED = "fill=false"
# And for one that shows what the default padding costs.
UNPADDED = "padding=none"
# And for one whose buffers are dealt out.
ONE_DEVICE = "device=0"
# And for those that show what a picture's range, queues and dead pixels cost.
FIXED_RANGE, UNQUEUED, CLEAN_FLAT = "fixed range", "no queues", "clean flat"
# What each of those changes in the row's work.
BASELINES: dict[str, dict[str, Any]] = {
    FIXED_DISTANCE: {},
    PURE_PIPELINE: {},
    UNFILLED: {"fills_gaps": False},
    UNPADDED: {"padded": False},
    ONE_DEVICE: {"dealt": False},
    FIXED_RANGE: {"finds_range": False},
    UNQUEUED: {"queued": False},
    CLEAN_FLAT: {"dead_share": 0},
}
# "Peer" of a row on OpenCL.
ON_CUDA = "backend=cuda"


@dataclass(frozen=True)
class Faster:
    """Than the best variant of any of `peers`, by `ratio` if there is a target."""

    peers: tuple[str, ...]
    ratio: float | None = None
    variant: str | None = None


@dataclass(frozen=True)
class Row:
    title: str
    work: Work
    comparisons: tuple[Faster, ...] = ()
    least_share: float | None = None  # of the hardware's limit
    most_microseconds: float | None = None
    measure: Callable[[Timer, Work], ours.Figure] = ours.throughput

    @property
    def label(self) -> str:
        batch = f" ({self.work.batch}/buffer)" if self.work.batch > 1 else ""
        edges = ", padded" if self.work.padded else ", periodic" if self.work.propagates else ""
        return f"{self.title}{edges} {self.work.width}x{self.work.height}{batch}"


def batch_for(size: Size) -> int:
    """Both sides batch frames of 1024x1024 or less, to the pixels of one of 2048x2048."""
    pixels = size[0] * size[1]
    return 2048 * 2048 // pixels if pixels <= 1024 * 1024 else 1


def propagation(size: Size) -> Work:
    return Work("propagate", *size, batch_for(size))


def gpu_peers(over_cupy: float, over_vkfft: float) -> tuple[Faster, ...]:
    return Faster(("CuPy", "PyTorch"), over_cupy), Faster(("VkFFT",), over_vkfft)


def stack_row(work: Work) -> Row:
    comparisons = (Faster(("CuPy",), 3), Faster(("CuPy",), variant="plain"))
    return Row(f"stack of {PLANES} planes", work, comparisons)


def fresnel(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or SMALL + LARGE + CAMERAS:
        ratios = (3.5, 1.7) if size in SMALL else (3.5, 2) if size in LARGE else (2, 1.5)
        most = {(2048, 2048): 39, (4096, 4096): 176}.get(size)
        cufftdx = (Faster(("cuFFTDx",), 1.7 if most else None),) if size in LARGE else ()
        yield Row(
            "Fresnel", propagation(size), gpu_peers(*ratios) + cufftdx, most_microseconds=most
        )


def jobs(sizes: list[Size]) -> Iterator[Row]:
    """Dark and flat, focus, and a picture. Its range is fixed unless the title says otherwise."""
    over_cupy, within_15_percent = Faster(("CuPy",), 2.6), (Faster((FIXED_RANGE,), 1 / 1.15),)
    for size in sizes or [(2048, 2048), (1920, 1080)]:
        work = Work("picture", *size)
        automatic, queued = replace(work, finds_range=True), replace(work, queued=True)
        yield Row("whole job", work, (over_cupy,))
        yield Row("whole job, automatic range", automatic, within_15_percent)
        yield Row("whole job, queues", queued, (over_cupy, Faster((UNQUEUED,))))
        both = replace(automatic, queued=True)
        yield Row("whole job, queues, automatic range", both, within_15_percent)
        yield Row("whole job, 0.1% dead", replace(work, dead_share=1e-3), (Faster((CLEAN_FLAT,)),))
        padded = replace(work, padded=True)
        yield Row("whole job", padded, (Faster(("CuPy",)), Faster((UNPADDED,))))


def double(sizes: list[Size]) -> Iterator[Row]:
    over_cupy, beside_cupy = (Faster(("CuPy",), 2.5),), (Faster(("CuPy",)),)
    for size in sizes or [(2048, 2048), (1920, 1080)]:
        work = replace(propagation(size), in_double=True)
        yield Row("Fresnel in double", work, over_cupy)
        yield Row("Fresnel, float64", replace(work, sample="float64"), over_cupy)
    for size in sizes or [(2048, 2048)]:
        work = replace(propagation(size), in_double=True)
        yield Row("Fresnel in double", replace(work, padded=True), beside_cupy)
        angular = replace(work, method="angular-spectrum")
        yield Row("angular spectrum in double", angular, beside_cupy)
        spectrum = replace(work, operation="fft", sample="complex128")
        yield Row("gpufft, complex128", spectrum, (Faster(("CuPy",), 0.95),))


def padding_cost_row(title: str, work: Work) -> Row:
    return Row(title, replace(work, padded=True), (Faster((UNPADDED,), 1 / 1.5),))


def padding(sizes: list[Size]) -> Iterator[Row]:
    """What gpufresnel does to a camera's frames by default."""
    for size in sizes or [(1024, 1024), (2048, 2048), (1920, 1080)]:
        yield Row("Fresnel", replace(propagation(size), padded=True), gpu_peers(2, 1.5))
    for size in sizes or [(2048, 2048), (1920, 1080)]:
        yield padding_cost_row("default padding at 5 mm", propagation(size))
    for size in sizes or [(2048, 2048)]:
        work = replace(propagation(size), method="angular-spectrum", padded=True)
        yield Row("angular spectrum", work, gpu_peers(2, 1.2))
    for size in sizes or [(1024, 1024)]:
        yield stack_row(Work("stack", *size, padded=True))


def gaps(sizes: list[Size]) -> Iterator[Row]:
    """Frames that could have gaps, and have none. Then some that do."""
    within_3_percent = (Faster((UNFILLED,), 0.97),)
    for size in sizes or [(2048, 2048)]:
        plain = propagation(size)
        floats, limited = replace(plain, sample="float32"), replace(plain, max_valid=65534)
        off_axis = replace(floats, operation="off-axis", pattern="off-axis")
        works = [
            ("Fresnel, max-valid", limited),
            ("Fresnel, float32", floats),
            ("Fresnel, float32", replace(floats, padded=True)),
            ("Fresnel, complex64", replace(plain, sample="complex64")),
            ("angular, float32", replace(floats, method="angular-spectrum")),
            ("off-axis, float32", off_axis),
            ("log spectrum, float32", replace(floats, operation="spectrum")),
            ("gpufft, complex64", replace(plain, operation="fft")),
        ]
        yield from (Row(title, work, within_3_percent) for title, work in works)
        dirty = replace(plain, max_valid=NOISE_LEVELS - 5)
        yield Row("Fresnel, 0.1% gaps", dirty, (Faster((UNFILLED,)),))


def dealing(sizes: list[Size]) -> Iterator[Row]:
    """Single frames, so that the cost of a change of device shows."""
    for size in sizes or [(1024, 1024), (2048, 2048)]:
        work = Work("propagate", *size, dealt=True)
        yield Row("Fresnel, device=0,0", work, (Faster((ONE_DEVICE,), 0.9),))


def angular(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or LARGE:
        work = replace(propagation(size), method="angular-spectrum")
        yield Row("angular spectrum", work, gpu_peers(2, 1.2))


def distance(sizes: list[Size]) -> Iterator[Row]:
    within_15_percent = (Faster((FIXED_DISTANCE,), 1 / 1.15),)
    for size in sizes or [(2048, 2048)]:
        work = Work("propagate", *size)
        yield Row("changing distance", work, within_15_percent, measure=ours.changing_distance)


def stack(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(512, 512), (1024, 1024), (2048, 2048)]:
        yield stack_row(Work("stack", *size))


def paganin(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(2048, 2048), (2560, 2160)]:
        work = Work("paganin", *size, batch_for(size))
        yield Row("Paganin", replace(work, padded=True), (Faster(("CuPy",), 1.5),))
        yield Row("Paganin", work, (Faster(("CuPy",), 1.5),))


def autofocus(sizes: list[Size]) -> Iterator[Row]:
    """A wider range takes more planes. The hologram is sharp at 10 mm."""
    for size in sizes or [(2048, 2048)]:
        for least, most in ((5e-3, 15e-3), (1e-3, 50e-3)):
            work = Work("focus", *size, pattern="hologram", focus_range=(least, most))
            title = f"autofocus, {least * 1e3:g} to {most * 1e3:g} mm"
            yield Row(title, work, most_microseconds=10_000)


def fft(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or LARGE:
        yield Row("gpufft", Work("fft", *size, batch_for(size)), (Faster(("CuPy",), 0.95),))


def spectrum(sizes: list[Size]) -> Iterator[Row]:
    comparisons = (Faster(("CuPy",), 2), Faster(("CuPy",), variant="plain"))
    for size in sizes or LARGE:
        yield Row("log spectrum", Work("spectrum", *size, batch_for(size)), comparisons)


def off_axis(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(1024, 1024), (2048, 2048), (2448, 2048)]:
        work = Work("off-axis", *size, batch_for(size), pattern="off-axis")
        yield Row("off-axis to phase", work, (Faster(("CuPy",), 2),))
        shortcut = replace(work, one_filter=True)
        yield Row("off-axis, peer in one filter", shortcut, (Faster(("CuPy",)),))


def unwrap(sizes: list[Size]) -> Iterator[Row]:
    beside_cupy = (Faster(("CuPy",)),)
    for size in sizes or [(2048, 2048)]:
        clean = Work("unwrap", *size, scene="clean")
        for work in replace(clean, scene="dark aperture"), replace(clean, scene="speckle"):
            yield Row(f"unwrap, {work.scene}", work, beside_cupy, most_microseconds=8000)
        yield Row("unwrap, no residue", clean, beside_cupy)
        yield Row("background=plane", replace(clean, operation="level"))


def integration(size: Size) -> Work:
    return Work("integrate", *size, bins=1000, max_valid=65534)


def integrate(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or EIGERS:
        yield Row("gpuintegrate", integration(size), (Faster(("CuPy",), 3), Faster(("pyFAI",), 3)))


def cpu_integrate(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or EIGERS:
        work = replace(integration(size), backend="cpu", memory="pageable")
        yield Row("CPU gpuintegrate", work, (Faster(("pyFAI",), 1),))


def doppler(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(512, 512)]:
        work = Work("doppler", *size, batch=32)
        yield Row("Doppler with SVD", work, (Faster(("CuPy",), 4),), most_microseconds=10)
        shortcut = replace(work, focuses_last=True)
        yield Row("Doppler, peer focuses last", shortcut, (Faster(("CuPy",)),))
        yield Row("Doppler with SVD", replace(work, padded=True), (Faster(("CuPy",)),))


def retrieve(sizes: list[Size]) -> Iterator[Row]:
    hotopy = Faster(("HoToPy",))
    for size in sizes or [(1024, 1024), (2048, 2048)]:
        for padded in False, True:
            work = Work("retrieve", *size, pattern="hologram", padded=padded)
            most = 5000 if padded and size == (1024, 1024) else None
            yield Row("50 rounds", work, (Faster(("CuPy",), 3.5), hotopy), most_microseconds=most)
        work = Work("ctf", *size, batch=4, pattern="hologram", padded=True)
        yield Row("CTF at four distances", work, (Faster(("CuPy",), 2.5), hotopy))


def host(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(2048, 2048)]:
        pinned = replace(propagation(size), memory="pinned")
        yield Row("host to host, pinned", pinned, (Faster(("CuPy",)),), least_share=0.9)
        pageable = replace(pinned, memory="pageable")
        yield Row("host to host, pageable", pageable, (Faster(("CuPy",), 2),))


def latency(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(2048, 2048)]:
        work = Work("propagate", *size, memory="pinned")
        yield Row("latency, 99th percentile", work, most_microseconds=1000, measure=ours.latency)


def histogram(_: list[Size]) -> Iterator[Row]:
    darks = Work("histogram", *DETECTOR, batch=1024, pattern="darks", bins=120)
    uniform = replace(darks, pattern="noise")
    best = (Faster(("CuPy",)),)
    for name, work, ratio in (("darks", darks, 2), ("uniform", uniform, 10)):
        yield Row(f"pixelhist, 120 bins, {name}", work, best, least_share=0.6)
        window = (Faster(("CuPy",), ratio, variant="window"), *best)
        yield Row(f"pixelhist, 1200 bins, {name}", replace(work, bins=1200), window)
    yield Row("pixelhist, 120 bins, max-valid", replace(darks, max_valid=65534), least_share=0.6)
    from_host = replace(darks, batch=1, memory="pinned")
    yield Row("pixelhist from the host", from_host, best, least_share=0.9)


def calibration(_: list[Size]) -> Iterator[Row]:
    work = Work("histogram", *DETECTOR, batch=1024, pattern="darks", bins=120, tracked=True)
    comparisons = (Faster(("CuPy",), 5, variant="elementwise"), Faster(("CuPy",)))
    for bins in (120, 500):
        yield Row(f"tracked pixelhist, {bins} bins", replace(work, bins=bins), comparisons)
    for batch in (1, 16):
        from_host = replace(work, batch=batch, memory="pinned")
        yield Row("tracked pixelhist from the host", from_host, least_share=0.85)
    large = replace(work, width=3072, height=3072, batch=1, memory="pinned", bins=1000)
    yield Row("tracked pixelhist from the host, 1000 bins", large)


def clusters(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(400, 400), DETECTOR]:
        work = Work("clusters", *size, batch=32)
        yield Row("tracked clusters", work, (Faster(("CuPy",), 5),))
        yield Row("tracked clusters from the host", replace(work, memory="pinned"), least_share=0.9)


def reading_out(_: list[Size]) -> Iterator[Row]:
    work = Work("histogram", *DETECTOR, 16, memory="pinned", bins=2000, read_out=True)
    for signal in ("snapshot", "snapshot-into"):
        yield Row(f"stall by {signal}, 2000 bins", work, measure=partial(read_out.stall, signal))


def python(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(2048, 2048)]:
        for name, usage in from_python.USAGES.items():
            measure = partial(from_python.throughput, name)
            target = Faster((PURE_PIPELINE,), 1 / 1.5 if usage.calls_function else 0.85)
            yield Row(f"Python, {name}", propagation(size), (target,), measure=measure)


def opencl(sizes: list[Size]) -> Iterator[Row]:
    """CuPy runs on CUDA, so its ratio means something only on one NVIDIA GPU."""
    comparisons = (Faster(("CuPy",), 1.5), Faster(("VkFFT-OpenCL",), 1))
    for size in sizes or [(2048, 2048), (1920, 1080)]:
        yield Row("OpenCL Fresnel", replace(propagation(size), backend="opencl"), comparisons)
    # CuPy checks the counts.
    comparisons = (Faster((ON_CUDA,), 0.5), Faster(("CuPy",)))
    darks = Work("histogram", *DETECTOR, batch=1024, backend="opencl", pattern="darks", bins=120)
    for name, work in ("darks", darks), ("uniform", replace(darks, pattern="noise")):
        yield Row(f"OpenCL pixelhist, 120 bins, {name}", work, comparisons)


def cpu_fresnel(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(2048, 2048), (1920, 1080)]:
        work = Work("propagate", *size, backend="cpu", memory="pageable")
        yield Row("CPU Fresnel", work, (Faster(("SciPy",), 2.5), Faster(("ducc0",), 2.2)))
        yield Row("CPU first frame", work, most_microseconds=1e6, measure=ours.first_frame)
    for size in sizes or [(1920, 1080)]:
        work = Work("propagate", *size, backend="cpu", memory="pageable", padded=True)
        yield Row("CPU Fresnel", work, (Faster(("SciPy",), 2.5),))
    for size in sizes or [(2048, 2048), (1920, 1080)]:
        work = Work("propagate", *size, backend="cpu", memory="pageable")
        yield padding_cost_row("CPU default padding at 5 mm", work)


def cpu_histogram(_: list[Size]) -> Iterator[Row]:
    darks = Work("histogram", *DETECTOR, backend="cpu", memory="pageable", pattern="darks")
    for bins in (120, 1200):
        work = replace(darks, bins=bins)
        yield Row(f"CPU pixelhist, {bins} bins, darks", work, (Faster(("aare",), 2),))


def cpu_clusters(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(400, 400), DETECTOR]:
        work = Work("clusters", *size, batch=8, backend="cpu", memory="pageable")
        yield Row("CPU tracked clusters", work, (Faster(("aare",), 1),))


def cpu_unwrap(sizes: list[Size]) -> Iterator[Row]:
    faster = (Faster(("scikit-image",), 1),)
    for size in sizes or [(2048, 2048)]:
        clean = Work("unwrap", *size, backend="cpu", memory="pageable", scene="clean")
        for work in replace(clean, scene="dark aperture"), replace(clean, scene="speckle"):
            yield Row(f"CPU unwrap, {work.scene}", work, faster)
        yield Row("CPU unwrap, no residue", clean, faster)
        yield Row("CPU background=plane", replace(clean, operation="level"))


def cpu_doppler(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(512, 512)]:
        work = Work("doppler", *size, batch=32, backend="cpu", memory="pageable")
        yield Row("CPU Doppler with SVD", work, (Faster(("SciPy",), 1),))


def cpu_retrieve(sizes: list[Size]) -> Iterator[Row]:
    for size in sizes or [(1024, 1024)]:
        work = Work("retrieve", *size, 1, "cpu", "pageable", "hologram", padded=True)
        yield Row("CPU 50 rounds", work, (Faster(("SciPy",), 2.5),))
        yield Row(
            "CPU 50 rounds, no prior", replace(work, has_prior=False), (Faster(("SciPy",), 2.5),)
        )


GPU_GROUPS = {
    "fresnel": fresnel,
    "jobs": jobs,
    "double": double,
    "padding": padding,
    "gaps": gaps,
    "dealing": dealing,
    "angular": angular,
    "distance": distance,
    "stack": stack,
    "paganin": paganin,
    "autofocus": autofocus,
    "fft": fft,
    "spectrum": spectrum,
    "off-axis": off_axis,
    "unwrap": unwrap,
    "integrate": integrate,
    "doppler": doppler,
    "retrieve": retrieve,
    "host": host,
    "latency": latency,
    "hist": histogram,
    "calibration": calibration,
    "clusters": clusters,
    "read-out": reading_out,
    "python": python,
}
OPENCL_GROUPS = {"opencl": opencl}
CPU_GROUPS = {
    "cpu-fresnel": cpu_fresnel,
    "cpu-hist": cpu_histogram,
    "cpu-unwrap": cpu_unwrap,
    "cpu-integrate": cpu_integrate,
    "cpu-doppler": cpu_doppler,
    "cpu-retrieve": cpu_retrieve,
    "cpu-clusters": cpu_clusters,
}
