"""Whether a peer's output is ours, for the same input."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import photons, scenes
from .work import Array, Work

# A histogram or a stack can take gigabytes, so only its start is compared.
SAVED_BYTES = 64 << 20
# Each side may be 2e-6 from the truth, and squaring doubles that. Counts are exact.
TOLERANCES = {"propagate": 8e-6, "fft": 4e-6, "spectrum": 1e-3, "histogram": 0.0}
TOLERANCES["stack"] = TOLERANCES["paganin"] = TOLERANCES["propagate"]
# Those errors in radians, on a phase whose root mean square is 0.44.
TOLERANCES["off-axis"] = 1e-5
TOLERANCES["integrate"] = 1e-5
# The components of noise are nearly as strong as each other, so the cut between them feels the
# rounding of the fields.
TOLERANCES["doppler"] = 1e-4
# Rounds with momentum carry each other's rounding on.
TOLERANCES["retrieve"], TOLERANCES["ctf"] = 1e-3, 1e-5
# A share of the trusted pixels. Two methods may cut between a pair of residues in different ways.
TOLERANCES["unwrap"] = 1e-3
# A share of the seeds. aare has its own way to track the pedestal.
TOLERANCES["clusters"] = 0.02
# One pixel in 300 may be rounded to the next level, of about 120.
TOLERANCES["picture"] = 5e-4


def tolerance(work: Work) -> float:
    """In double, each side may be 1e-13 from the truth."""
    return TOLERANCES[work.operation] * (1e-13 / 2e-6 if work.in_double else 1)


@dataclass(frozen=True)
class Sample:
    """The raw bytes that went into our pipeline and came out of it."""

    input_file: Path
    output_file: Path

    def frames(self, work: Work) -> Array:
        return np.fromfile(self.input_file, work.format).reshape(-1, work.height, work.width)

    def output(self, work: Work) -> Array:
        if work.operation == "histogram":
            return np.fromfile(self.output_file, np.uint32)
        if work.operation == "integrate":
            return np.fromfile(self.output_file, np.float32).reshape(-1, work.bins)
        if work.operation == "clusters":
            found = np.fromfile(self.output_file, photons.CLUSTER)
            return photons.seed_indices(work, found["frame"], found["y"], found["x"])
        if work.operation in ("spectrum", "picture"):
            stride = -(-work.width // 4) * 4
            pictures = np.fromfile(self.output_file, np.uint8).reshape(-1, work.height, stride)
            return pictures[..., : work.width]
        dtype = work.complex_type if work.operation == "fft" else work.real_type
        return np.fromfile(self.output_file, dtype).reshape(-1, work.height, work.width)


def difference(work: Work, ours: Array, theirs: Array) -> float:
    """0 for the same output. A peer that works in smaller batches gives only the last frames."""
    if work.operation == "histogram":
        return float(np.mean(ours != theirs.ravel()[: ours.size]))
    if work.operation == "clusters":
        return len(np.setxor1d(ours, theirs)) / len(theirs)
    if work.operation == "stack":
        theirs = theirs[: len(ours)]
    ours = ours[-len(theirs) :]
    if work.operation == "unwrap":
        turns = (ours[-1] - theirs[-1])[scenes.trusted(work)] / (2 * np.pi)
        return float(1 - np.mean(np.abs(turns - np.rint(np.median(turns))) < 1e-4))
    if work.operation == "spectrum":
        # Ours is scaled to 8 bits and clipped; within that range it is linear in the peer's.
        picture, logarithm = ours[-1].ravel(), theirs[-1].ravel()
        unclipped = (picture > 0) & (picture < 255)
        return float(1 - np.corrcoef(picture[unclipped], logarithm[unclipped])[0, 1])
    if work.operation == "picture":
        theirs = theirs.astype(np.float32)
    return float(np.sqrt(energy(ours - theirs) / energy(theirs)))


def energy(values: Array) -> float:
    return float(np.sum(np.abs(values) ** 2, dtype=np.float64))
