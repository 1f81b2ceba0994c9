"""The Python package, on CuPy's and PyTorch's arrays."""

import gc

import numpy as np
import pytest
from expected import FRESNEL, HISTOGRAM, OPTICS, assert_close, counted, propagated, tilted_hill

gstgpufft = pytest.importorskip("gstgpufft")
STALL_CYCLES = 400_000_000  # about 0.2 s


class CuPy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy")
        self.upload, self.download, self.from_dlpack = cupy.array, cupy.asnumpy, cupy.from_dlpack
        self.spin = cupy.RawKernel(
            'extern "C" __global__ void spin(long long cycles) {'
            "  for (long long start = clock64(); clock64() - start < cycles;); }",
            "spin",
        )

    def stream(self, is_default):
        cuda = self.module.cuda
        stream = cuda.Stream.null if is_default else cuda.Stream(non_blocking=True)
        return stream, stream

    def stall(self, cycles=STALL_CYCLES):
        self.spin((1,), (1,), (np.int64(cycles),))

    def is_busy(self):
        return not self.module.cuda.get_current_stream().done

    def address(self, array):
        return array.data.ptr


class PyTorch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.from_dlpack = self.module.from_dlpack

    def upload(self, array):
        return self.module.from_numpy(array).cuda()

    def download(self, tensor):
        return tensor.cpu().numpy()

    def stream(self, is_default):
        cuda = self.module.cuda
        stream = cuda.default_stream() if is_default else cuda.Stream()
        return stream, cuda.stream(stream)

    def stall(self, cycles=STALL_CYCLES):
        self.module.cuda._sleep(cycles)

    def is_busy(self):
        return not self.module.cuda.current_stream().query()

    def address(self, tensor):
        return tensor.data_ptr()


@pytest.fixture(params=[CuPy, PyTorch])
def library(request, backend):
    if backend != "cuda":
        pytest.skip("needs the CUDA back end")
    return request.param()


@pytest.fixture(params=["default stream", "own stream"])
def stream(request, library):
    stream, context = library.stream(request.param == "default stream")
    with context:
        yield stream


@pytest.fixture
def frames():
    return np.random.default_rng(1).integers(0, 64, (6, 64, 128)).astype(np.float32)


def transfers(element):
    return element.stats["uploads"], element.stats["downloads"]


def through_one_slot(library, pipeline, frames, slot):
    for frame in frames:
        slot[...] = frame
        pipeline.push(slot)
        slot[...] = 0
    return [library.from_dlpack(pipeline.pull()) for _ in frames]


@pytest.mark.parametrize("lends", [False, True])
@pytest.mark.parametrize("line", [FRESNEL, f"queue ! {FRESNEL}"])
def test_a_busy_producer_rewrites_one_array(library, stream, frames, line, lends):
    source, slot = library.upload(frames), library.upload(0 * frames[0])
    with gstgpufft.Pipeline(line, stream=stream if lends else None) as pipeline:
        # Planning, allocating and loading a kernel all wait for the GPU.
        library.stall(1)
        library.download(through_one_slot(library, pipeline, source, slot)[-1])
        library.stall()
        fields = through_one_slot(library, pipeline, source, slot)
        assert library.is_busy()
    assert transfers(pipeline["gpufresnel"]) == (0, 0)
    del pipeline
    gc.collect()
    gstgpufft.run(FRESNEL, slot)  # would take over any memory that had been freed
    assert_close(np.concatenate([library.download(f) for f in fields]), propagated(frames))


def test_the_producer_waits_for_a_busy_pipeline(library, stream, frames):
    own, context = library.stream(False)
    slot = library.upload(frames)
    with gstgpufft.Pipeline(FRESNEL, stream=own) as pipeline:
        for _ in range(2):
            slot[...] = library.upload(frames)
            with context:
                library.stall()
            pipeline.push(slot)
            slot[...] = 0
            assert_close(library.download(library.from_dlpack(pipeline.pull())), propagated(frames))


def test_a_dropped_output_is_not_reused_before_its_reader_is_done(library, stream, frames):
    given, kept = library.upload(frames), library.upload(0 * frames)
    zeros = library.upload(0 * frames)
    _, elsewhere = library.stream(False)
    with gstgpufft.Pipeline("gpuconvert scale=2") as pipeline:
        for _ in range(2):
            pipeline.push(given)
            doubled = library.from_dlpack(pipeline.pull())
            library.stall()
            kept[...] = doubled
            del doubled
            with elsewhere:
                for _ in range(6):
                    pipeline.push(zeros)
                    pipeline.pull()
            np.testing.assert_array_equal(library.download(kept), 2 * frames)


def test_an_output_outlives_the_stream_that_took_it(library, frames):
    output = gstgpufft.run("gpufft", library.upload(frames))
    with library.stream(False)[1]:
        spectra = library.from_dlpack(output)
    gc.collect()
    assert library.address(spectra) == library.address(library.from_dlpack(output))
    assert_close(library.download(spectra), np.fft.fft2(frames))
    del spectra, output
    assert_close(gstgpufft.run("gpufft", library.upload(frames)), np.fft.fft2(frames))


def test_a_misaligned_view_and_a_strided_one(library, frames):
    shifted = library.upload(np.concatenate([np.zeros(1, np.float32), frames.ravel()]))
    with gstgpufft.Pipeline(FRESNEL) as pipeline:
        pipeline.push(shifted[1:].reshape(frames.shape))
        assert_close(library.download(library.from_dlpack(pipeline.pull())), propagated(frames))
        with pytest.raises(gstgpufft.ArrayError, match="not C-contiguous"):
            pipeline.push(library.upload(frames)[:, :, ::2])
    assert transfers(pipeline["gpufresnel"]) == (0, 0)


def test_a_live_histogram_stays_on_the_gpu(library, stream, frames):
    with gstgpufft.Pipeline(f"{HISTOGRAM} counter=float32") as pipeline:
        pipeline.push(library.upload(frames[:3]))
        early = library.from_dlpack(pipeline["pixelhist"].emit("snapshot"))
        np.testing.assert_array_equal(library.download(early), counted(frames[:3]))
        early[...] = 1000
        pipeline.push(library.upload(frames[3:]))
        pipeline.finish()
        counts = library.from_dlpack(pipeline.pull())
    assert transfers(pipeline["pixelhist"]) == (0, 0)
    np.testing.assert_array_equal(library.download(counts), counted(frames))


WEIGH = """
__device__ void weigh(void *out, size_t offset, cufftComplex element, void *weights, void *) {
  float weight = ((float *)weights)[offset];
  ((cufftComplex *)out)[offset] = make_cuComplex(element.x * weight, element.y * weight);
}
__device__ cufftCallbackStoreC d_storeCallbackPtr = weigh;
"""


def test_a_callback_reads_an_array_where_it_lies(library, frames, tmp_path):
    (tmp_path / "weigh.cu").write_text(WEIGH)
    given, weights = library.upload(frames), library.upload(frames[0].ravel())
    properties = {"store-callback": tmp_path / "weigh.cu", "store-callback-buffer": weights}
    with gstgpufft.Pipeline("gpufft", {"gpufft": properties}) as pipeline:

        def assert_weighed_by(expected):
            pipeline.push(given)
            assert_close(pipeline.pull(), np.fft.fft2(frames) * expected)

        assert_weighed_by(frames[0])
        library.stall()
        weights[...] = given[1].reshape(-1)
        assert_weighed_by(frames[1])
        pipeline["gpufft"]["store-callback-buffer"] = frames[2]
        assert_weighed_by(frames[2])
        pipeline["gpufft"]["store-callback-buffer"] = given[3] + 1  # nobody else holds it
        assert_weighed_by(frames[3] + 1)
    assert pipeline["gpufft"].stats["uploads"] == 0


def test_the_cpu_back_end_takes_them_too(library, frames):
    spectra = gstgpufft.run("gpufft backend=cpu", library.upload(frames))
    assert_close(np.from_dlpack(spectra), np.fft.fft2(frames))


@pytest.mark.parametrize("library", [PyTorch], indirect=True)
def test_host_tensors_pinned_or_not(library, frames):
    tensor = library.module.from_numpy(frames)
    for given in (tensor, tensor.pin_memory()):
        assert_close(library.from_dlpack(gstgpufft.run("gpufft", given)), np.fft.fft2(frames))


@pytest.mark.parametrize("library", [CuPy], indirect=True)
def test_managed_memory_and_memory_from_a_stream_ordered_pool(library, frames):
    cuda = library.module.cuda
    for allocate in (cuda.malloc_managed, cuda.malloc_async):
        with cuda.using_allocator(allocate):
            given = library.upload(frames)
        with gstgpufft.Pipeline("gpufft") as pipeline:
            pipeline.push(given)
            assert_close(library.from_dlpack(pipeline.pull()).get(), np.fft.fft2(frames))
        assert transfers(pipeline["gpufft"]) == (0, 0)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float32", "complex128"])
def test_a_function_takes_a_crop_of_any_dtype(library, frames, dtype):
    frames = frames.astype(dtype)
    given = library.upload(frames)
    field = gstgpufft.propagate(given[1, 8:40, 16:80], **OPTICS)
    assert type(field) is type(given) and field.device == given.device
    field *= 2
    assert_close(library.download(field), 2 * propagated(frames[1, 8:40, 16:80].astype(complex)))


def test_repeated_calls_do_not_wait_for_the_gpu(library, stream, frames):
    source, slot = library.upload(frames), library.upload(0 * frames[0])
    dark = gstgpufft.Constant(source[0])

    def through_the_slot():
        for index, frame in enumerate(source):
            slot[...] = frame
            yield gstgpufft.propagate(slot, dark=dark, **OPTICS | {"distance": index * 1e-4})
            slot[...] = 0

    gstgpufft.plan_cache.clear()
    # Planning, allocating and loading a kernel all wait for the GPU.
    library.stall(1)
    for _ in range(4):
        library.stall()
        library.download(list(through_the_slot())[-1])
    library.stall()
    fields = list(through_the_slot())
    assert library.is_busy()
    expected = [propagated(frame - frames[0], index * 1e-4) for index, frame in enumerate(frames)]
    assert_close([library.download(field) for field in fields], np.array(expected))


def test_the_other_functions_answer_in_the_callers_library(library, stream, frames):
    given = library.upload(frames)
    counts, _ = gstgpufft.histogram(given, bins=8, min=0, max=64, counter="float32")
    np.testing.assert_array_equal(library.download(counts), counted(frames))
    means, _ = gstgpufft.integrate(given, labels=given[0] > -1)
    assert_close(library.download(means)[:, 0], frames.mean(axis=(1, 2), dtype=float))
    hologram, phase = tilted_hill((16, 12))
    empty = library.upload(tilted_hill((16, 12), height=0)[0])
    field, carrier, _ = gstgpufft.sideband(library.upload(hologram), reference=empty)
    assert carrier == (16, 12)
    assert abs(library.download(gstgpufft.unwrap(field)) - phase).max() < 0.02
    on_the_cpu = gstgpufft.propagate(given, backend="cpu", **OPTICS)
    assert on_the_cpu.device == given.device
    assert_close(library.download(on_the_cpu), propagated(frames))


@pytest.mark.parametrize("library", [PyTorch], indirect=True)
def test_a_function_takes_a_host_tensor_with_a_gradient_and_a_lazy_conjugate(library, frames):
    torch = library.module
    waves = np.exp(1j * frames[0])
    field = gstgpufft.propagate(torch.from_numpy(waves).requires_grad_().conj().T, **OPTICS)
    assert_close(field.numpy(), propagated(waves.conj().T))
    field = gstgpufft.propagate(torch.from_numpy(frames).bfloat16(), **OPTICS)
    assert_close(field.numpy(), propagated(frames))
