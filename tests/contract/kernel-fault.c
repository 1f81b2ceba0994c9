/* A kernel that really faults. The process cannot use the GPU after that, so the case is alone. */
#include "tests/support/support.h"

/* Counts bright frames in its data, and is given none. */
static const char careless_callback[] =
    "__device__ void f(void *out, size_t i, cufftComplex z, void *data, void *) {\n"
    "  if (z.x > 1e6f) ++*(int *)data;\n"
    "  ((cufftComplex *)out)[i] = z;\n"
    "}\n__device__ cufftCallbackStoreC d_storeCallbackPtr = f;\n";

enum { DIM_FRAMES = 40, BRIGHT_FRAMES = 40, SIDE = 64 };

static void ends_in_one_error_and_readable_recordings(int row) {
  if (!on_cuda())
    skip_case("callbacks need CUDA");
  if (test_setting("IS_WRAPPED", 0))
    skip_case("a sanitizer would report the fault");
  const char *source = temp_path("careless.cu"), *input = temp_path("in.npy");
  const char *raw = temp_path("raw.npy"), *result = temp_path("result.npy");
  fail_unless(g_file_set_contents(source, careless_callback, -1, NULL));
  const Array *frames = array_join(array_uniform("uint16", DIM_FRAMES, SIDE, SIDE, 0, 100),
                                   array_uniform("uint16", BRIGHT_FRAMES, SIDE, SIDE, 1000, 2000));
  npy_write(input, frames);

  Rig *rig = rig_new_whole("stacksrc location=%s ! tee name=t ! stacksink location=%s "
                           "t. ! gpufft store-callback=%s ! queue max-size-buffers=2 ! gpuifft ! "
                           "queue max-size-buffers=2 ! stacksink location=%s",
                           input, raw, source, result);
  rig_try_finish(rig);
  rig_stop(rig);
  assert_one_message(rig, GST_MESSAGE_ERROR, "illegal memory access");

  const Array *recorded = npy_read(raw);
  fail_unless(recorded->frames > DIM_FRAMES);
  assert_same(recorded, array_frames(frames, 0, recorded->frames));
  recorded = npy_read(result);
  fail_unless(recorded->frames <= DIM_FRAMES);
  assert_close(recorded, array_frames(frames, 0, recorded->frames), SINGLE_TOLERANCE);

  /* The GPU stays lost, and says so; the CPU still works. */
  rig = rig_new("gpufft");
  fail_if(rig_start(rig) && rig_try_push(rig, array_frames(frames, 0, 1)) == GST_FLOW_OK);
  assert_one_message(rig, GST_MESSAGE_ERROR, "CUDA");
  assert_close(process(array_frames(frames, 0, 1), "gpufft backend=cpu"),
               dft(array_frames(frames, 0, 1), "xy"), SINGLE_TOLERANCE);
}

TEST_MAIN(CASE(ends_in_one_error_and_readable_recordings))
