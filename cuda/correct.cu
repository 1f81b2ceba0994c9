/* A thread keeps its pixels' pedestals, scales and sums in registers for all the frames of a
 * buffer, so a frame costs one read and one write. */
#include "core/formulas/correct.h"
#include "cuda/pixel-walk.cuh"

#include <algorithm>
#include <type_traits>

namespace {

/* Between two passes, frames go in chunks that the L2 cache can hold. */
constexpr size_t CHUNK_BYTES = (size_t)16 << 20;
/* Enough to fill a large GPU several times. */
constexpr size_t ENOUGH_BLOCKS = 4096;
constexpr int LEAST_FRAMES_A_BLOCK = 16;

struct FirstPass {
  GfCorrectSpec spec;
  GfCorrectParameters parameters;
  GfFinish finish;
  GfTurn turn;
  const void *in;
  GfReal *out;
  int frames, frames_a_block;
};

/* A map's entries for the thread's pixels, or `absent` if there is no map. */
template <int N>
__device__ Group<double, N> load_map(const double *map, size_t pixel, double absent) {
  if (map)
    return load_group<N>(map + pixel);
  Group<double, N> group;
#pragma unroll
  for (int i = 0; i < N; i++)
    group.at[i] = absent;
  return group;
}

template <int N> struct Calibrations {
  const GfCorrectParameters &parameters;
  size_t pixels, pixel;
  GfCalibration of[N];

  __device__ Calibrations(const FirstPass &pass, size_t first_pixel)
      : parameters(pass.parameters), pixels(gf_shape_pixels(&pass.spec.shape)), pixel(first_pixel) {
    auto dark = load_map<N>(parameters.dark, pixel, 0);
    auto scales = load_map<N>(parameters.scales, pixel, 1);
    auto noise = load_map<N>(parameters.noise, pixel, NAN);
#pragma unroll
    for (int i = 0; i < N; i++)
      of[i] = gf_calibration(dark.at[i], scales.at[i], parameters.track * noise.at[i]);
  }

  template <typename Sample> __device__ Group<GfReal, N> apply(Group<Sample, N> samples) {
    Group<GfReal, N> values;
#pragma unroll
    for (int i = 0; i < N; i++) {
      values.at[i] = gf_in_first_gain(&parameters, of[i], samples.at[i]);
      of[i].dark = gf_tracked(&parameters, of[i], samples.at[i]);
    }
    if constexpr (N == 1 || std::is_same_v<Sample, unsigned short>)
      if (parameters.has_lower_gains)
#pragma unroll
        for (int i = 0; i < N; i++)
          if (auto sample = (unsigned)samples.at[i]; sample > GF_JUNGFRAU_LARGEST_VALUE)
            values.at[i] = gf_in_lower_gain(&parameters, pixels, pixel + i, sample);
    return values;
  }

  __device__ void keep() const {
    if (!parameters.noise)
      return;
    Group<double, N> dark;
#pragma unroll
    for (int i = 0; i < N; i++)
      dark.at[i] = of[i].dark;
    store_group(parameters.dark + pixel, dark);
  }
};

template <int N> struct Windows {
  const GfCorrectSpec &spec;
  GfHistory history;
  GfTurn turn;
  size_t pixel;
  Group<double, N> sums, fresh_sums;
  Group<int, N> counts;

  __device__ Windows(const FirstPass &pass, size_t first_pixel)
      : spec(pass.spec), history(gf_history(&spec, pass.parameters.history)), turn(pass.turn),
        pixel(first_pixel), sums(load_group<N>(history.sums + pixel)),
        fresh_sums(load_group<N>(history.fresh_sums + pixel)),
        counts(load_group<N>(history.counts + pixel)) {}

  __device__ Group<GfReal, N> apply(Group<GfReal, N> values) {
    GfReal *slot = history.values + turn.slot * gf_shape_pixels(&spec.shape) + pixel;
    Group<GfReal, N> oldest = load_group<N>(slot);
    store_group(slot, values);
#pragma unroll
    for (int i = 0; i < N; i++) {
      GfWindow window = gf_window_slide({sums.at[i], fresh_sums.at[i], counts.at[i]}, turn,
                                        oldest.at[i], values.at[i]);
      sums.at[i] = window.sum;
      fresh_sums.at[i] = window.fresh_sum;
      counts.at[i] = window.count;
      values.at[i] =
          gf_without_background(spec.background, values.at[i], window.sum / window.count);
    }
    turn = gf_next_turn(&spec, turn);
    return values;
  }

  __device__ void keep() const {
    store_group(history.sums + pixel, sums);
    store_group(history.fresh_sums + pixel, fresh_sums);
    store_group(history.counts + pixel, counts);
  }
};

struct NoWindows {
  __device__ NoWindows(const FirstPass &, size_t) {}
  template <typename Values> __device__ Values apply(Values values) const {
    return values;
  }
  __device__ void keep() const {}
};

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
        Group<GfReal, N> values = windows.apply(calibrations.apply(samples));
#pragma unroll
        for (int i = 0; i < N; i++)
          values.at[i] = gf_finished(pass.finish, values.at[i]);
        store_group(pass.out + index, values);
      });
  calibrations.keep();
  windows.keep();
}

template <typename Reader> void launch_with(Reader, FirstPass pass, cudaStream_t stream) {
  bool has_history = pass.spec.background_frames > 0;
  dim3 blocks(walk_blocks<Reader>(pass.spec.shape));
  /* Where no frame depends on the one before, small frames are shared out too. */
  if (!has_history && !pass.parameters.noise)
    pass.frames_a_block =
        std::max(LEAST_FRAMES_A_BLOCK,
                 (int)gf_divide_up(pass.frames, gf_divide_up(ENOUGH_BLOCKS, blocks.x)));
  blocks.y = gf_divide_up(pass.frames, pass.frames_a_block);
  auto *kernel = has_history ? correct_frames<Reader, true> : correct_frames<Reader, false>;
  kernel<<<blocks, WALK_THREADS, 0, stream>>>(pass);
}

/* Of `frames` frames from number `first` on. */
void launch_first_pass(const GfCorrectSpec &spec, const GfJob &job, int first, int frames,
                       GfReal *out) {
  const auto &parameters = *(const GfCorrectParameters *)job.parameters;
  FirstPass pass = {spec,
                    parameters,
                    gf_finish_of(&spec, &parameters, !gf_correct_takes_two_passes(&spec)),
                    spec.background_frames > 0 ? gf_turn(&spec, parameters.history_frames + first)
                                               : GfTurn{},
                    (const char *)job.in + first * gf_shape_frame_bytes(&spec.shape),
                    out,
                    frames,
                    frames};
  auto launch = [&](auto reader) { launch_with(reader, pass, (cudaStream_t)job.stream); };
  if constexpr (GF_IN_DOUBLE)
    launch(OneOfAny());
  else
    with_reader(spec.shape, launch);
}

/* In the second pass a block has a span of one frame. A frame's mean is summed in an order that
 * its size alone decides. */
constexpr int SPAN_THREADS = 256, SPAN_LOADS = 8, SPAN_PIXELS = SPAN_THREADS * SPAN_LOADS;

struct SecondPass {
  GfCorrectSpec spec;
  GfFinish finish;
  const GfReal *in;
  GfValidSum *span_sums;
  double *means;
  GfReal *out;
};

__device__ unsigned span_pixel(int load) {
  return blockIdx.x * SPAN_PIXELS + load * SPAN_THREADS + threadIdx.x;
}

__device__ Group<GfReal, SPAN_LOADS> load_span(const SecondPass &pass) {
  size_t pixels = gf_shape_pixels(&pass.spec.shape);
  Group<GfReal, SPAN_LOADS> values;
#pragma unroll
  for (int i = 0; i < SPAN_LOADS; i++)
    values.at[i] =
        span_pixel(i) < pixels ? pass.in[blockIdx.y * pixels + span_pixel(i)] : GF_MASKED;
  return values;
}

/* The first thread gets the result. */
__device__ GfValidSum sum_over_block(GfValidSum own) {
  __shared__ GfValidSum sums[SPAN_THREADS];
  sums[threadIdx.x] = own;
  for (unsigned half = SPAN_THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      sums[threadIdx.x] = own = gf_valid_sum_join(own, sums[threadIdx.x + half]);
  }
  return own;
}

__global__ void __launch_bounds__(SPAN_THREADS) sum_spans(const __grid_constant__ SecondPass pass) {
  GfValidSum sum = {0, 0};
  for (GfReal value : load_span(pass).at)
    sum = gf_valid_sum_add(sum, value);
  sum = sum_over_block(sum);
  if (threadIdx.x == 0)
    pass.span_sums[(size_t)blockIdx.y * gridDim.x + blockIdx.x] = sum;
}

__global__ void __launch_bounds__(SPAN_THREADS)
    find_means(const __grid_constant__ SecondPass pass, unsigned spans) {
  GfValidSum sum = {0, 0};
  for (unsigned span = threadIdx.x; span < spans; span += SPAN_THREADS)
    sum = gf_valid_sum_join(sum, pass.span_sums[(size_t)blockIdx.x * spans + span]);
  sum = sum_over_block(sum);
  if (threadIdx.x == 0)
    pass.means[blockIdx.x] = sum.sum / sum.count;
}

__global__ void __launch_bounds__(SPAN_THREADS)
    finish_spans(const __grid_constant__ SecondPass pass) {
  size_t pixels = gf_shape_pixels(&pass.spec.shape), start = blockIdx.y * pixels;
  Group<GfReal, SPAN_LOADS> values = load_span(pass);
  double mean = pass.means[blockIdx.y];
#pragma unroll
  for (int i = 0; i < SPAN_LOADS; i++)
    if (span_pixel(i) < pixels)
      pass.out[start + span_pixel(i)] = gf_second_pass(&pass.spec, pass.finish, pass.in + start,
                                                       mean, values.at[i], span_pixel(i));
}

/* The work area of two passes. */
struct Chunks {
  int frames;
  unsigned spans;
  size_t values, span_sums, means;
};

Chunks lay_out(const GfShape &shape, GfPlanBody *plan) {
  size_t frame_bytes = gf_shape_pixels(&shape) * sizeof(GfReal);
  int frames = gf_chunk_frames(&shape, frame_bytes, CHUNK_BYTES);
  size_t spans = gf_divide_up(gf_shape_pixels(&shape), SPAN_PIXELS);
  return {frames, (unsigned)spans, gf_reserve_work(plan, frames * frame_bytes),
          gf_reserve_work(plan, frames * spans * sizeof(GfValidSum)),
          gf_reserve_work(plan, frames * sizeof(double))};
}

void launch_two_passes(const GfCorrectSpec &spec, const GfJob &job) {
  GfPlanBody unused = {};
  Chunks chunks = lay_out(spec.shape, &unused);
  auto *work = (char *)job.work;
  auto *values = (GfReal *)(work + chunks.values);
  auto *stream = (cudaStream_t)job.stream;
  for (int done = 0; done < job.frames; done += chunks.frames) {
    int frames = std::min(chunks.frames, job.frames - done);
    launch_first_pass(spec, job, done, frames, values);
    SecondPass pass = {spec,
                       gf_finish_of(&spec, (const GfCorrectParameters *)job.parameters, true),
                       values,
                       (GfValidSum *)(work + chunks.span_sums),
                       (double *)(work + chunks.means),
                       (GfReal *)job.out + done * gf_shape_pixels(&spec.shape)};
    dim3 blocks(chunks.spans, frames);
    if (gf_correct_uses_own_mean(&spec)) {
      sum_spans<<<blocks, SPAN_THREADS, 0, stream>>>(pass);
      find_means<<<frames, SPAN_THREADS, 0, stream>>>(pass, chunks.spans);
    }
    finish_spans<<<blocks, SPAN_THREADS, 0, stream>>>(pass);
  }
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfCorrectSpec *)plan->spec;
  if (gf_correct_takes_two_passes(spec))
    launch_two_passes(*spec, *job);
  else
    launch_first_pass(*spec, *job, 0, job->frames, (GfReal *)job->out);
  return cuda_check_launch("the correction kernels", error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *spec = (const GfCorrectSpec *)plan->spec;
  plan->path = gf_correct_path(spec);
  if (gf_correct_takes_two_passes(spec))
    lay_out(spec->shape, plan);
  return TRUE;
}

} // namespace

const GfOperation GF_PRECISE(cuda_correct) = {make_plan, run, nullptr};
