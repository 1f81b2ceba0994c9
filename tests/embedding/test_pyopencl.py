"""The Python package, on PyOpenCL's arrays and queues, and OpenCL's settings."""

import contextlib
import gc
import subprocess
import sys
import time
import weakref

import numpy as np
import pytest

gstgpufft = pytest.importorskip("gstgpufft")
DOUBLING = "gpuconvert scale=2"


@pytest.fixture(autouse=True)
def needs_opencl(backend):
    if backend != "opencl":
        pytest.skip("needs the OpenCL back end")


@pytest.fixture
def frames(frames):
    return frames.astype(np.float32)


@pytest.fixture
def cl():
    pytest.importorskip("pyopencl.array")
    return sys.modules["pyopencl"]


def new_queue(cl, **options):
    name = gstgpufft.find_device().platform
    platform = next(platform for platform in cl.get_platforms() if platform.name == name)
    return cl.CommandQueue(cl.Context(platform.get_devices()), **options)


@pytest.fixture
def queue(cl):
    return new_queue(cl)


@pytest.fixture
def held(cl):
    """Holds up a queue's later work. A host that waited for that would wait for ever."""

    @contextlib.contextmanager
    def hold(queue):
        gate = cl.UserEvent(queue.context)
        cl.enqueue_barrier(queue, wait_for=[gate])
        try:
            yield
            time.sleep(0.05)  # for whatever does not wait to go wrong
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)

    return hold


@pytest.fixture
def pipeline(cl, queue, frames):
    """With its kernel compiled, which takes longer than a queue is held."""
    with gstgpufft.Pipeline(DOUBLING) as pipeline:
        pipeline.push(cl.array.to_device(queue, 0 * frames))
        pipeline.pull().to_pyopencl().get()
        yield pipeline


def transfers(element):
    return sum(element.stats[name] for name in ("uploads", "downloads", "crossings"))


def test_an_array_goes_in_and_out_where_it_is(cl, queue, frames):
    with gstgpufft.Pipeline(f"{DOUBLING} ! queue ! {DOUBLING}") as pipeline:
        pipeline.push(cl.array.to_device(queue, frames)[2:5])
        output = pipeline.pull()
    array = output.to_pyopencl()
    assert (array.queue, array.data.context) == (queue, queue.context)
    assert array.data == output.to_pyopencl().data
    np.testing.assert_array_equal(array.get(), 4 * frames[2:5], strict=True)
    assert [transfers(e) for e in pipeline.elements if e.factory == "gpuconvert"] == [0, 0]
    np.testing.assert_array_equal(np.from_dlpack(output), 4 * frames[2:5])
    with pytest.raises(BufferError, match="to_pyopencl"):
        output.__dlpack__(copy=False)


def test_run_takes_one_array_or_several(cl, queue, frames):
    array = cl.array.to_device(queue, frames)
    for given in (array, [array[:2], array[2:]], array.with_queue(None)):
        result = gstgpufft.run(f"queue ! {DOUBLING}", given).to_pyopencl()
        assert result.context == queue.context
        np.testing.assert_array_equal(result.get(), 2 * frames)


def test_a_part_of_a_buffer_and_unaligned_host_memory(cl, queue, pipeline, frames):
    start = queue.device.mem_base_addr_align // 8
    whole = cl.array.to_device(queue, np.append(np.zeros(start // 4, np.float32), frames))
    shifted = np.append(np.float32(0), frames)[1:]
    for memory in (
        whole.data.get_sub_region(start, frames.nbytes),
        cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=shifted),
    ):
        pipeline.push(cl.array.Array(queue, frames.shape, frames.dtype, data=memory))
        np.testing.assert_array_equal(pipeline.pull().to_pyopencl().get(), 2 * frames)


def test_an_output_of_host_frames_needs_a_queue(queue, frames):
    for place in ("host", "device"):
        output = gstgpufft.run(DOUBLING, frames, output=place)
        with pytest.raises(TypeError, match="give it a queue"):
            output.to_pyopencl()
        np.testing.assert_array_equal(output.to_pyopencl(queue).get(), 2 * frames)


def test_the_arrays_queue_orders_all(cl, queue, held, pipeline, frames):
    source, zeros, slot, kept = (cl.array.to_device(queue, n * frames) for n in (1, 0, 0, 0))
    with held(queue):
        cl.enqueue_copy(queue, slot.data, source.data)
        pipeline.push(slot)
        cl.enqueue_copy(queue, slot.data, zeros.data)
        cl.enqueue_copy(queue, kept.data, pipeline.pull().to_pyopencl().data)
    np.testing.assert_array_equal(kept.get(), 2 * frames)


def test_events_order_other_queues(cl, queue, held, pipeline, frames):
    source, zeros, slot, kept = (cl.array.to_device(queue, n * frames) for n in (1, 0, 0, 0))
    writer, rewriter, reader = (cl.CommandQueue(queue.context) for _ in range(3))
    with held(writer):
        slot.add_event(cl.enqueue_copy(writer, slot.data, source.data))
        pipeline.push(slot)
        cl.enqueue_copy(rewriter, slot.data, zeros.data, wait_for=slot.events[-1:])
        result = pipeline.pull().to_pyopencl()
        cl.enqueue_copy(reader, kept.data, result.data, wait_for=result.events)
    reader.finish()
    rewriter.finish()
    np.testing.assert_array_equal(kept.get(), 2 * frames)
    assert not slot.get().any()


def test_a_result_lasts_while_any_queue_has_work_on_it(cl, queue, held, pipeline, frames):
    source, zeros, kept = (cl.array.to_device(queue, n * frames) for n in (1, 0, 0))
    reader = cl.CommandQueue(queue.context)
    pipeline.push(source)
    result = pipeline.pull().to_pyopencl()
    result.finish()
    with held(reader):
        cl.enqueue_copy(reader, kept.data, result.data)
        del result
        for _ in range(8):
            pipeline.push(zeros)
            pipeline.pull()
        queue.finish()
    reader.finish()
    np.testing.assert_array_equal(kept.get(), 2 * frames)


def test_an_inputs_memory_is_kept_until_it_is_read(cl, queue, held, pipeline, frames):
    class Memory(cl.Buffer):
        pass

    memory = Memory(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=frames)
    watch = weakref.ref(memory)
    with held(queue):
        pipeline.push(cl.array.Array(queue, frames.shape, frames.dtype, data=memory))
        del memory
        gc.collect()
        assert watch() is not None
    np.testing.assert_array_equal(pipeline.pull(), 2 * frames)
    pipeline.close()
    assert watch() is None


def test_a_queue_is_lent_and_has_its_own_plans(cl, queue, frames):
    cache = gstgpufft.PlanCache(queue)
    cache.clear()
    cache.plan("gpufft", frames.shape, frames.dtype)
    with gstgpufft.Pipeline("gpufft", stream=queue) as pipeline:
        pipeline.push(frames)
        spectra = pipeline.pull().to_pyopencl()
    assert (cache.misses, cache.hits, pipeline["gpufft"].stats["downloads"]) == (1, 1, 0)
    np.testing.assert_allclose(spectra.get(), np.fft.fft2(frames), atol=0.05)


def test_what_is_wrong_is_named(cl, queue, pipeline, frames):
    array = cl.array.to_device(queue, frames)
    write_only = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, frames.nbytes)
    for wrong, cause in [
        (array[:, :, ::2], "not C-contiguous"),
        (array[:0], "empty"),
        (array.ravel(), r"shape is \(5760\)"),
        (array.view(np.int64), "dtype is int64"),
        (array.view(">f4"), "dtype >f4"),
        (cl.array.Array(queue, (7, 24, 40), np.float32, data=array.data), "too few"),
        (cl.array.Array(queue, frames.shape, np.float32, data=write_only), "WRITE_ONLY"),
    ]:
        with pytest.raises(gstgpufft.ArrayError, match=cause):
            pipeline.push(wrong)
    with pytest.raises(gstgpufft.ArrayError, match="different contexts"):
        pipeline.push(array, stream=new_queue(cl))
    with pytest.raises(TypeError, match="CommandQueue"):
        pipeline.push(array, stream=1)
    with pytest.raises(TypeError, match="PyOpenCL queue"):
        gstgpufft.Pipeline(DOUBLING, stream=0)
    pipeline.push(array)
    np.testing.assert_array_equal(pipeline.pull(), 2 * frames)


def test_all_else_works_without_pyopencl():
    code = f"""
import sys
sys.modules["pyopencl"] = None
import gstgpufft, numpy
output = gstgpufft.run({DOUBLING!r}, numpy.ones((2, 2), "float32"), output="device")
print(output, numpy.from_dlpack(gstgpufft.run({DOUBLING!r}, output)).sum())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120)
    assert printed.endswith("on OpenCL device 0> 16.0\n")


@pytest.fixture
def settings():
    yield
    gstgpufft.set_tuning()
    gstgpufft.set_build_options()


def test_build_options_reach_the_compiler(settings, frames):
    gstgpufft.run(DOUBLING, frames)
    gstgpufft.set_build_options("-no-such-option")
    with pytest.raises(gstgpufft.Error, match="-no-such-option"):
        gstgpufft.run(DOUBLING, frames)
    gstgpufft.set_build_options()
    np.testing.assert_array_equal(gstgpufft.run(DOUBLING, frames), 2 * frames)


def test_tuning_holds_for_shapes_that_were_planned(settings, queue):
    caches = gstgpufft.plan_cache, gstgpufft.PlanCache(queue)
    for cache in caches:
        cache.plan("gpufft", (4, 4), "complex128")
    with pytest.raises(ValueError, match=r"warp.*work-group"):
        gstgpufft.set_tuning(doubles=0, warp=32)
    assert all(cache.plans for cache in caches)
    gstgpufft.set_tuning(doubles=0, work_group=64)
    for cache in caches:
        with pytest.raises(gstgpufft.Error, match="double"):
            cache.plan("gpufft", (4, 4), "complex128")


def test_a_function_takes_a_crop_of_any_dtype_and_answers_on_its_queue(cl, queue, frames):
    dark = cl.array.to_device(queue, frames[0, 2:10, 4:20].copy())
    for given in (frames, frames.astype(np.int8)):
        crop = cl.array.to_device(queue, given)[1:, 2:10, 4:20]
        sums, _ = gstgpufft.integrate(crop, dark=dark, labels=dark > -1, statistic="sum")
        assert sums.queue == queue
        expected = (frames[1:] - frames[0])[:, 2:10, 4:20].sum(axis=(1, 2))
        np.testing.assert_array_equal(sums.get(), expected[:, None])
