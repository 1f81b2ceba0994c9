/* A thread keeps its pixels' pedestals, scales and sums in registers for all the frames of a
 * buffer, so a frame costs one read and one write. */
#include "cuda/correct.cuh"

#include <algorithm>
#include <type_traits>

namespace {

/* Enough to fill a large GPU several times. */
constexpr size_t ENOUGH_BLOCKS = 4096;
constexpr int LEAST_FRAMES_A_BLOCK = 16;

/* With 1024 threads on each multiprocessor, an H100 takes a 1024x512 module in one wave. */
template <typename Reader, bool HAS_HISTORY>
__global__ void __launch_bounds__(WALK_THREADS, (HAS_HISTORY ? 512 : 1024) / WALK_THREADS)
    correct_frames(const __grid_constant__ FirstPass pass) {
  constexpr int N = Reader::PIXELS;
  size_t pixel = walk_pixel<Reader>();
  if (pixel >= gf_shape_pixels(&pass.spec.shape))
    return;
  Calibrations<N> calibrations(pass, pixel);
  std::conditional_t<HAS_HISTORY, Windows<N>, NoWindows> windows(pass, pixel);
  int first = (int)blockIdx.y * pass.frames_a_block;
  walk_frames<Reader, HAS_HISTORY ? 1 : Reader::FRAMES_AT_ONCE>(
      pass.spec.shape, pass.in, first, min(first + pass.frames_a_block, pass.frames),
      [&](typename Reader::Samples samples, size_t index) {
        auto values = calibrations.apply(samples, [](int) { return false; });
        store_finished(pass, index, windows.apply(values));
      });
  calibrations.keep();
  windows.keep();
}

template <typename Reader> void launch_with(Reader, FirstPass pass, cudaStream_t stream) {
  bool has_history = pass.spec.background_frames > 0;
  dim3 blocks(walk_blocks<Reader>(pass.spec.shape));
  /* Where no frame depends on the one before, small frames are shared out too. */
  if (!has_history && !pass.maps.noise)
    pass.frames_a_block =
        std::max(LEAST_FRAMES_A_BLOCK,
                 (int)gf_divide_up(pass.frames, gf_divide_up(ENOUGH_BLOCKS, blocks.x)));
  blocks.y = gf_divide_up(pass.frames, pass.frames_a_block);
  auto *kernel = has_history ? correct_frames<Reader, true> : correct_frames<Reader, false>;
  kernel<<<blocks, WALK_THREADS, 0, stream>>>(pass);
}

gboolean make_plan(GfPlan *plan, GError **error) {
  return !((const GfCorrectSpec *)plan->spec)->skips_neighbors ||
         gf_decline(error, "its pixels heed no neighbours");
}

void run(const GfJob *job) {
  FirstPass pass = first_pass_of(job);
  auto launch = [&](auto reader) { launch_with(reader, pass, (cudaStream_t)job->stream); };
  if constexpr (GF_IN_DOUBLE)
    launch(OneOfAny());
  else
    with_reader(pass.spec.shape, launch);
  cuda_check_launch("the correction kernel", job->error);
}

} // namespace

const GfCandidate GF_PRECISE(cuda_calibrate) = {&gf_op_calibrate, "runs", GF_PRECISION,
                                                make_plan,        run,    nullptr};
