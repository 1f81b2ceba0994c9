"""A stop without EOS saves the frames that a live source has received, and not yet passed on."""

import numpy as np
from wire import V2, noise


def test_ctrl_c_without_e(sender, receive):
    frames = noise(3)
    branches = "tee name=t ! queue ! stacksink location=out.npy t. ! queue ! pixelstats"
    run = receive("dectrissrc frames-per-buffer=8", f"{branches} ! stacksink location=mean.npy")
    sender().send(V2.start(9), *(V2.image(i, frame) for i, frame in enumerate(frames)), [b"last"])
    run.wait_for("Skipped a malformed message")
    run.interrupt()
    np.testing.assert_array_equal(run.saved(), frames)
    np.testing.assert_allclose(run.saved("mean.npy")[0], frames.mean(axis=0))
