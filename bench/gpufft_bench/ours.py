"""Our side of a piece of work: its pipeline, and the figures from running it."""

from __future__ import annotations

import dataclasses
import itertools
import statistics
import time
from dataclasses import dataclass, field

from . import flat_field, photons, powder, scenes
from .agreement import SAVED_BYTES, Sample
from .timer import Findings, PipelineError, Timer
from .work import (
    BAND_START,
    CTF_DISTANCES,
    DELTA_BETA,
    DISTANCE,
    EMPTY_BEAM,
    FRAME_RATE,
    ITERATIONS,
    PEDESTAL_FRAMES,
    PIXEL_SIZE,
    PLANES,
    REGULARIZATION,
    REMOVED_COMPONENTS,
    STEP,
    TRACKED_SIGMAS,
    WAVELENGTH,
    WHITE,
    X_RAY_DISTANCE,
    X_RAY_WAVELENGTH,
    Work,
)

ROUNDS = 5
OPTICS = f"wavelength={WAVELENGTH} pixel-size={PIXEL_SIZE} distance={DISTANCE}"
SINK = "fakesink name=sink sync=false enable-last-sample=false"
# The sink waits for each download in a thread of its own, so that transfers overlap.
QUEUE = "queue max-size-buffers=3 max-size-bytes=0 max-size-time=0"
CHECKED_HISTOGRAM_FRAMES = 64


@dataclass
class Figure:
    microseconds: float
    path: str
    pipeline: str
    details: dict[str, object] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def source(work: Work, cycle: int, buffers: int = -1) -> str:
    if work.operation == "clusters":
        return photons.source(work, buffers)
    if work.scene:
        return (
            f'stacksrc location="{scenes.file(work)}" loop=true num-buffers={buffers} '
            f"! gpuconvert name=source format={work.format}"
        )
    memory = "auto" if work.memory == "device" else work.memory
    limit = f",max-valid={work.max_valid}.0" if work.max_valid else ""
    return (
        f"frametestsrc name=source pattern={work.pattern} memory={memory} cycle={cycle} "
        f"num-buffers={buffers} frames-per-buffer={work.batch} ! video/x-sciframe,"
        f"format={work.format},width={work.width},height={work.height},"
        f"framerate={FRAME_RATE}/1{limit}"
    )


def retrieval(work: Work) -> str:
    """As behind a flat. The peers fit no beam, so neither does it."""
    padding = f"margin={min(work.corner)}" if work.padded else "padding=none"
    line = (
        f"gpuconvert scale={1 / EMPTY_BEAM} ! gpuretrieve wavelength={WAVELENGTH} "
        f"pixel-size={PIXEL_SIZE} normalize=none {padding} "
        f"regularization={REGULARIZATION if work.has_prior else 0}"
    )
    if work.operation == "ctf":
        return f"{line} method=ctf distances={','.join(map(str, CTF_DISTANCES))} output=phase"
    return f"{line} distance={DISTANCE} iterations={ITERATIONS} output=amplitude"


def picture(work: Work, padding: str) -> str:
    stages = [
        f"gpucorrect {flat_field.settings(work.width, work.height, work.dead_share)}",
        f"gpufresnel {OPTICS} input=intensity output=amplitude {padding}",
        "gpurender" if work.finds_range else f"gpurender min=0 max={WHITE}",
    ]
    return (f" ! {QUEUE} ! " if work.queued else " ! ").join(stages) + " ! video/x-raw,format=GRAY8"


def elements(work: Work) -> str:
    precision = " precision=double" if work.in_double else ""
    fill = "" if work.fills_gaps else " fill=false"
    padding = f"padding={'edge' if work.padded else 'none'}{fill}"
    if work.operation == "propagate":
        line = f"gpufresnel name=fresnel {OPTICS} method={work.method} output=intensity {padding}"
        return f"{line} device=0,0" if work.dealt else line + precision
    if work.operation == "picture":
        return picture(work, padding)
    if work.operation == "stack":
        return f"gpufresnel {OPTICS} planes={PLANES} step={STEP} output=intensity {padding}"
    if work.operation == "paganin":
        return (
            f"gpufresnel method=paganin wavelength={X_RAY_WAVELENGTH} pixel-size={PIXEL_SIZE} "
            f"distance={X_RAY_DISTANCE} delta-beta={DELTA_BETA} output=phase {padding}"
        )
    if work.operation == "focus":
        least, most = work.focus_range
        return (
            f"gpufresnel {OPTICS} autofocus=amplitude focus-min={least} focus-max={most} "
            f"focus-interval=1 output=amplitude {padding}"
        )
    if work.operation == "histogram":
        low, high = work.histogram_range
        correction = f"gpucorrect pedestal-frames={PEDESTAL_FRAMES} track={TRACKED_SIGMAS} ! "
        counting = f"pixelhist name=counter bins={work.bins} min={low} max={high}"
        return correction + counting if work.tracked else counting
    if work.operation == "clusters":
        return (
            f"gpucorrect pedestal-frames={PEDESTAL_FRAMES} track={TRACKED_SIGMAS} ! {QUEUE} "
            f"! pixelclusters threshold={photons.THRESHOLD} output=list"
        )
    if work.operation == "off-axis":
        return f"gpusideband{fill} ! gpufresnel {OPTICS} output=phase {padding}"
    if work.operation == "integrate":
        return f'gpuintegrate poni="{powder.file(work.width, work.height)}" bins={work.bins}'
    if work.operation == "doppler":
        return (
            f"gpufresnel {OPTICS} {padding} ! gpusvd remove={REMOVED_COMPONENTS} "
            f"! gpufft axes=time ! gpuband low={BAND_START * FRAME_RATE}"
        )
    if work.operation in ("retrieve", "ctf"):
        return retrieval(work)
    if work.operation == "unwrap":
        return "gpuconvert part=unwrapped-phase"
    if work.operation == "level":
        return "gpucorrect background=plane"
    if work.operation == "spectrum":
        return f"gpufft{fill} ! gpurender ! video/x-raw,format=GRAY8"
    return f"gpufft{fill}{precision}"


def save_sample(timer: Timer, work: Work, sample: Sample) -> None:
    """Runs a little of the work and keeps its input and output. This also makes the plans."""
    buffers = 1
    if work.operation == "clusters":
        buffers = -(-2 * PEDESTAL_FRAMES // work.batch)
    if work.operation == "histogram":
        work = dataclasses.replace(work, batch=min(work.batch, CHECKED_HISTOGRAM_FRAMES))
        buffers = CHECKED_HISTOGRAM_FRAMES // work.batch
    timer.run(
        f"{source(work, buffers, buffers)} ! {elements(work)} ! {SINK}",
        save_input=sample.input_file,
        save_output=sample.output_file,
        save_bytes=SAVED_BYTES if work.operation in ("histogram", "stack") else None,
    )


def round_buffers(work: Work) -> int:
    if work.operation == "histogram":
        # Whole fills, since pixelhist gathers frames and then counts them at once.
        return max(16, 1024 // work.batch)
    if work.operation == "retrieve" and work.on_gpu:
        return 48  # two or three lanes may end their frames together
    return 32 if work.on_gpu else 1 if work.is_slow else 4


def throughput(timer: Timer, work: Work, sweep: bool = False) -> Figure:
    stages = [source(work, work.rotated_batches), elements(work)]
    pipeline = " ! ".join([*stages, QUEUE, SINK] if work.host_to_host else [*stages, SINK])
    findings = timer.run(
        pipeline,
        first_buffers=work.rotated_batches,
        repeat=work.scene is not None or work.operation == "clusters",
        rounds=ROUNDS,
        round_buffers=round_buffers(work),
        round_seconds=0.05 if work.on_gpu else 0.2,
        map=work.host_to_host or (work.operation == "clusters" and work.memory == "pinned"),
        sweep="fresnel" if sweep else None,
    )
    findings.stats.pop("source", None)  # a scene's upload is no part of the work
    marks, end = findings.marks["round"], findings.marks["eos"][0]
    if sweep and findings.changes < end.buffers - 1:
        raise PipelineError(f"distance changed {findings.changes} times in {end.buffers} buffers")

    scale = 1e6 / work.batch
    rounds = [b.seconds_a_buffer_since(a) * scale for a, b in itertools.pairwise(marks)]
    to_the_end = end.seconds_a_buffer_since(marks[0]) * scale
    details = {"rounds": rounds, "mean until EOS": to_the_end, "stats": findings.stats}
    figure = Figure(statistics.median(rounds), findings.path, pipeline, details)
    if to_the_end > 1.1 * figure.microseconds:
        figure.notes.append(f"from the warm-up to EOS, ours averages {to_the_end:.2f} µs")
    if work.memory == "device" and transfers(findings):
        figure.notes.append(f"ours made {transfers(findings)} transfers, and should make none")
    return figure


def transfers(findings: Findings) -> int:
    kinds = ("uploads", "downloads", "crossings")
    return sum(int(stats.get(kind, 0)) for stats in findings.stats.values() for kind in kinds)


def changing_distance(timer: Timer, work: Work) -> Figure:
    return throughput(timer, work, sweep=True)


def latency(timer: Timer, work: Work) -> Figure:
    """The 99th percentile, from leaving the source to being mapped, with one frame in flight."""
    pipeline = f"{source(work, work.rotated_batches)} ! {elements(work)} ! {SINK}"
    findings = timer.run(
        pipeline,
        first_buffers=work.rotated_batches,
        rounds=10,
        round_buffers=100,
        round_seconds=0,
        latency=True,
    )
    microseconds = [seconds * 1e6 for seconds in findings.latencies]
    percentiles = statistics.quantiles(microseconds, n=100)
    median, worst = percentiles[49], max(microseconds)
    note = f"of {len(microseconds)} frames, the median took {median:.0f} µs, the worst {worst:.0f}"
    details: dict[str, object] = {"median": median, "worst": worst}
    return Figure(percentiles[98], findings.path, pipeline, details, [note])


def first_frame(timer: Timer, work: Work) -> Figure:
    """From starting a new process until its first frame is out."""
    pipeline = f"{source(work, 1, 1)} ! {elements(work)} ! {SINK}"
    timer.close()
    start = time.perf_counter()
    findings = timer.run(pipeline, map=True)
    return Figure((time.perf_counter() - start) * 1e6, findings.path, pipeline)


def device_name(timer: Timer) -> str:
    """Raises PipelineError, with the reason, where the timer's back end cannot run."""
    work = Work("histogram", 16, 16, memory="pageable", bins=4)
    findings = timer.run(f"{source(work, 1, 1)} ! {elements(work)} ! {SINK}")
    return next(iter(findings.stats.values()))["device"]
