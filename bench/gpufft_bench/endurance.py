"""Memory: what each element holds in the steady state, and that a long run does not add to it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from . import ours
from .timer import Mark, PipelineError, Timer
from .work import Work

MIB = 1 << 20
# The C library's heap moves a little. Over a million frames this is a byte a frame.
HOST_SLACK_BYTES = MIB
TIME_SLACK = 1.15


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    figures: dict[str, float]
    failed: bool = False

    def __str__(self) -> str:
        return f"{self.subject:<52} {self.text}"


def steady_memory(timer: Timer, template: Work) -> Iterator[Finding]:
    """Plans, work areas and output buffers. `timer` must cache no plans, or they would stay."""
    real = replace(template, operation="propagate", width=2048, height=2048)
    angular = replace(real, method="angular-spectrum")
    field = replace(real, operation="fft")
    counted = replace(template, operation="histogram", width=1024, height=512, bins=120)
    subjects = [
        ("gpufft", field, "gpufft"),
        ("gpuifft", field, "capsfilter caps=video/x-sciframe,domain=frequency ! gpuifft"),
        ("gpufresnel, periodic", real, ours.elements(real)),
        ("gpufresnel, padded", real, ours.elements(replace(real, padded=True))),
        ("gpufresnel, angular, periodic", real, ours.elements(angular)),
        ("gpusideband", replace(real, pattern="off-axis"), "gpusideband"),
        ("gpucorrect, tracking", real, "gpucorrect pedestal-frames=8 track=3"),
        ("pixelstats", real, "pixelstats"),
        ("gpuconvert", field, "gpuconvert part=amplitude"),
        ("gpurender", real, "gpurender ! video/x-raw,format=GRAY8"),
        ("framebatch, 4 frames", real, "framebatch frames=4"),
        ("pixelhist, 120 bins", counted, ours.elements(counted)),
    ]
    on_gpu = template.backend == "cuda"
    for name, work, elements in subjects:
        subject = f"memory: {name} {work.width}x{work.height} {work.format}"
        if not on_gpu:
            timer.close()  # the C library would reuse the last element's memory unseen
        try:
            marks = timer.run(
                f"{ours.source(work, 1)} ! {elements} ! {ours.SINK}",
                rounds=1,
                round_buffers=ours.round_buffers(work),
                memory=True,
            ).marks
        except PipelineError as error:
            yield Finding(subject, f"FAILED: {error}", {}, failed=True)
            continue
        host, device = growth(marks["start"][0], marks["round"][-1])
        held = (device if on_gpu else host) - work.frame_bytes  # less the source's one frame
        where = "device" if on_gpu else "host"
        yield Finding(subject, f"{held / MIB:.0f} MiB on the {where}", {f"{where} bytes": held})


def growth(before: Mark, after: Mark) -> tuple[int, int]:
    return after.host_bytes - before.host_bytes, after.device_bytes - before.device_bytes


def long_run(timer: Timer, template: Work, frames: int) -> Iterator[Finding]:
    """Small frames from the host, since a leak goes by the buffer and not by the pixel."""
    memory = replace(template, memory="pinned") if template.backend == "cuda" else template
    work = replace(memory, operation="propagate", width=64, height=64, batch=8)
    chains = {
        "five elements": f"gpufft ! gpuifft ! gpufresnel {ours.OPTICS} padding=none"
        " ! gpuconvert part=amplitude ! pixelhist bins=120 min=0 max=4096",
        "joined job": ours.elements(replace(work, operation="picture")),
        "host to host": f"{ours.elements(work)} ! {ours.QUEUE}",
    }
    tenth = -(-frames // (10 * work.batch))
    for name, chain in chains.items():
        subject = f"long run: {name}, {10 * tenth * work.batch} frames"
        try:
            marks = timer.run(
                f"{ours.source(work, 16)} ! {chain} ! {ours.SINK}",
                timeout=60 + frames * 1e-3,
                first_buffers=16,
                rounds=10,
                round_buffers=tenth,
                round_seconds=0,
                map=True,
                memory=True,
            ).marks["round"]
        except PipelineError as error:
            yield Finding(subject, f"FAILED: {error}", {}, failed=True)
            continue
        warm, first, last = marks[0], marks[1], marks[-1]
        times = (last.seconds - warm.seconds) / (first.seconds - warm.seconds)
        host, device = growth(first, last)
        grows = device > 0 or host > HOST_SLACK_BYTES
        verdict = "NO" if grows or times > 10 * TIME_SLACK else "yes"
        on_device = f", device {device / 1024:+.0f} KiB" if last.device_bytes >= 0 else ""
        text = (
            f"10x the frames take {times:.2f}x the time ({last.seconds - warm.seconds:.1f} s); "
            f"memory: host {host / 1024:+.0f} KiB{on_device}; met: {verdict}"
        )
        figures = {"time ratio": times, "host growth": host, "device growth": device}
        yield Finding(subject, text, figures, failed=grows)
