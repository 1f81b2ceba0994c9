"""uint16 frames to propagated intensity in PyTorch."""

from __future__ import annotations

import numpy as np
import torch

from ..work import NOISE_LEVELS, Array, Work
from .variant import Variant, Variants


def variants(work: Work) -> Variants:
    torch.cuda.empty_cache()
    shape = (work.rotated_batches, work.batch, work.height, work.width)
    # PyTorch hardly supports uint16, and these values are the same as int16.
    batches = list(torch.randint(NOISE_LEVELS, shape, dtype=torch.int16, device="cuda"))
    h = torch.from_numpy(work.transfer_function(np, scaled=True)).cuda()
    (top, left), (height, width) = work.corner, work.transform_shape
    margins = (left, width - work.width - left, top, height - work.height - top)

    def process(frames: Array) -> Array:
        if work.padded:
            frames = torch.nn.functional.pad(frames.float(), margins, mode="replicate")
        field = torch.fft.ifft2(torch.fft.fft2(frames.to(torch.complex64)) * h, norm="forward")
        return field[:, top : top + work.height, left : left + work.width].abs().square()

    def step(i: int) -> Array:
        return process(batches[i % len(batches)])

    def compute(frames: Array) -> Array:
        return process(torch.from_numpy(frames.view(np.int16)).cuda()).cpu().numpy()

    return {"eager": lambda: Variant(step, work.batch, torch.cuda.synchronize, compute)}
