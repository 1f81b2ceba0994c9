"""What the hardware allows, and so the least time that a piece of work can take."""

from __future__ import annotations

from dataclasses import dataclass

from .work import ITERATIONS, PLANES, Work


@dataclass(frozen=True)
class Limits:
    """Measured, in bytes a second."""

    copy: float  # on the device, read plus written
    upload: float
    download: float
    each_way_at_once: float

    def __str__(self) -> str:
        return (
            f"device copy {self.copy / 1e9:.0f} GB/s (read plus written); pinned upload "
            f"{self.upload / 1e9:.1f}, download {self.download / 1e9:.1f}, "
            f"each way at once {self.each_way_at_once / 1e9:.1f}"
        )

    def least_microseconds(self, work: Work) -> float:
        if work.read_out:
            return 1e6 * 2 * work.pixels * work.bins * 4 / self.copy
        if work.host_to_host:
            # The float32 output is twice the input, and the link carries both ways at once.
            return 1e6 * 2 * work.frame_bytes / self.download
        if work.memory != "device":
            return 1e6 * work.frame_bytes / self.upload
        return 1e6 * work.pixels * bytes_a_pixel(work) / self.copy


def bytes_a_pixel(work: Work) -> int:
    """Read plus written, in the fewest passes over frames that no cache holds."""
    if work.operation == "histogram":
        return (2 + 4) + 4 if work.tracked else 2
    if work.operation == "clusters":
        return (2 + 4) + 4
    if work.operation == "stack":
        return PLANES * (8 + (8 + 4))  # the cache holds the spectrum's columns
    if work.operation == "paganin":
        return (2 + 4) + (4 + 4) + (4 + 4)  # through half of the spectrum
    if work.operation == "integrate":
        return 2 + 2  # a sample, and its place in the table
    if work.operation == "doppler" and not work.padded:
        # The Gram matrix and the band's bins; and for each of those, the focus and the sum.
        return 2 + 2 + (4 + (4 + 8) + (8 + 4) + 4) * len(work.band_bins) // work.batch
    if work.operation == "doppler":
        return (2 + 8) + (8 + 8) + 8 + 8  # the focus, the Gram matrix, and all the rest
    if work.operation == "retrieve":
        return ITERATIONS * ((8 + 4 + 8) + (8 + 8 + 8 + 8))  # with the moduli; with the drafts
    if work.operation == "ctf":
        return (2 + 4) + 4 + (4 + 4 + 4) // work.batch
    if work.operation == "unwrap":
        return 8 + 4
    if work.operation == "level":
        return 4 + 4
    if work.operation == "picture":
        return (2 + 4 + 4 + 8) + (8 + 1)  # with the dark and the flat
    real = 8 if work.in_double else 4
    if work.operation == "fft":
        return 4 * 2 * real
    if work.operation == "spectrum":
        return (2 + 4) + (4 + 1)  # through half of the spectrum
    if work.operation == "off-axis":
        return (2 + 8) + (8 + 8) + (8 + 4)  # the cache holds the disc's columns
    fields = 2 if work.method == "fresnel" else 4  # written or read, between the passes
    return work.frame_bytes // work.pixels + fields * 2 * real + real


def limit_name(work: Work) -> str:
    if work.read_out:
        return "copy of the counts"
    return f"copy at {bytes_a_pixel(work)} B/px" if work.memory == "device" else "PCIe"
