/* The percentiles are selected on the device, so that the host never waits for a picture. */
#include "core/colormap.h"
#include "core/formulas/picture.h"
#include "cuda/pointwise.cuh"

namespace {

constexpr int SELECT_THREADS = GF_DIGITS / 2, WARP = 32;

struct Work {
  unsigned colormap[GF_COLORMAP_LEVELS];
  GfTone tone;
  /* Of the two percentiles: the digits so far, and the rank among the keys that start so. */
  GfKey found[2];
  unsigned rank[2];
  /* Zero between kernels. */
  unsigned blocks_done, counts[2][GF_DIGITS];
  GfKey keys[GF_MOST_KEYS];
};

struct Picture {
  GfFormat format;
  GfRenderSpec spec;
  GfRenderParameters parameters;
  const void *in;
  unsigned char *out;
  Work *work;
};

template <bool SCALED> struct Paint : Picture {
  __device__ GfComplex read(GfFormat known, int x, int y, size_t /*frame*/) const {
    if constexpr (SCALED)
      return gf_complex(gf_picture_value(&spec, &parameters, in, x, y), 0);
    return gf_load_relaid(known, in, &spec.relayout, x, y);
  }

  __device__ void write(GfComplex z, int x, int y, size_t /*frame*/) const {
    GfReal value = SCALED ? z.re : gf_shown_value(&parameters, z);
    gf_put_pixel(&spec, out + (size_t)y * spec.stride, x,
                 gf_colour(&work->tone, work->colormap, spec.channels, value));
  }
};

/* The sum of `count` over the threads before this one, and over all. */
__device__ unsigned count_before(unsigned count, unsigned *total) {
  __shared__ unsigned warp_totals[SELECT_THREADS / WARP];
  unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, through = count;
  for (unsigned distance = 1; distance < WARP; distance *= 2) {
    unsigned earlier = __shfl_up_sync(~0U, through, distance);
    through += lane >= distance ? earlier : 0;
  }
  __syncthreads();
  if (lane == WARP - 1)
    warp_totals[warp] = through;
  __syncthreads();
  *total = 0;
  for (unsigned i = 0; i < SELECT_THREADS / WARP; i++) {
    through += i < warp ? warp_totals[i] : 0;
    *total += warp_totals[i];
  }
  return through - count;
}

/* Each thread looks at two digits, and the one that holds the rank notes its digit. */
__device__ void choose_digit(Work *work, int end, int round) {
  unsigned digit = 2 * threadIdx.x, *counts = work->counts[end] + digit, total = 0;
  unsigned first = atomicExch(counts, 0), second = atomicExch(counts + 1, 0);
  unsigned rank = work->rank[end];
  GfKey found = round == 0 ? 0 : work->found[end];
  unsigned before = count_before(first + second, &total);
  if (round == 0)
    rank = gf_percentile_rank(end, total);
  if (total == 0 && threadIdx.x == 0)
    work->found[end] = gf_key_of(0);
  if (rank < before || rank >= before + first + second)
    return;
  bool is_second = rank >= before + first;
  work->rank[end] = rank - before - (is_second ? first : 0);
  work->found[end] = found | (GfKey)(digit + is_second) << gf_digit_shift(round);
}

/* A thread for each key. The block that finishes last chooses the round's digits. */
__global__ void __launch_bounds__(SELECT_THREADS)
    select_digits(const __grid_constant__ Picture picture, unsigned key_count, int round) {
  __shared__ unsigned counts[2][GF_DIGITS];
  Work *work = picture.work;
  unsigned i = blockIdx.x * SELECT_THREADS + threadIdx.x;
  GfKey key = GF_NO_KEY;
  if (i < key_count && round == 0)
    key = work->keys[i] = gf_view_key(&picture.spec, &picture.parameters, picture.in, i);
  else if (i < key_count)
    key = work->keys[i];

  for (auto &of_end : counts)
    of_end[threadIdx.x] = of_end[threadIdx.x + SELECT_THREADS] = 0;
  __syncthreads();
  for (int end = 0; end < 2; end++)
    if (int digit = gf_digit_of(key, round == 0 ? 0 : work->found[end], round); digit >= 0)
      atomicAdd(&counts[end][digit], 1);
  __syncthreads();
  for (int end = 0; end < 2; end++)
    for (unsigned digit = threadIdx.x; digit < GF_DIGITS; digit += SELECT_THREADS)
      if (counts[end][digit] > 0)
        atomicAdd(&work->counts[end][digit], counts[end][digit]);

  __threadfence();
  __syncthreads();
  if (!__syncthreads_or(threadIdx.x == 0 &&
                        atomicInc(&work->blocks_done, gridDim.x - 1) == gridDim.x - 1))
    return;
  __threadfence();
  choose_digit(work, 0, round);
  choose_digit(work, 1, round);
  __syncthreads();
  if (round == GF_SELECTION_ROUNDS - 1 && threadIdx.x == 0)
    work->tone = gf_tone(&picture.parameters, work->found);
}

/* The tone is the last word only where the range is given. */
gboolean upload_look(const Picture &picture, cudaStream_t stream, GError **error) {
  struct {
    unsigned colormap[GF_COLORMAP_LEVELS];
    GfTone tone;
  } look{};
  static_assert(sizeof look <= offsetof(Work, found));
  const GfKey none[2] = {gf_key_of(0), gf_key_of(0)};
  gf_colormap_fill(picture.parameters.colormap, look.colormap);
  look.tone = gf_tone(&picture.parameters, none);
  /* A copy from pageable memory has read it when the call returns. */
  return cuda_check(
      cudaMemcpyAsync(picture.work, &look, sizeof look, cudaMemcpyHostToDevice, stream),
      "upload a colour map", error);
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfRenderSpec *)plan->spec;
  auto *stream = (cudaStream_t)job->stream;
  Picture picture = {spec->shape.format,
                     *spec,
                     *(const GfRenderParameters *)job->parameters,
                     job->in,
                     (unsigned char *)job->out,
                     (Work *)job->work};
  if (job->parameters_changed && !upload_look(picture, stream, error))
    return FALSE;
  unsigned keys = gf_key_count(gf_view_pixels(spec));
  if (gf_needs_percentiles(&picture.parameters))
    for (int round = 0; round < GF_SELECTION_ROUNDS; round++)
      select_digits<<<gf_divide_up(keys, SELECT_THREADS), SELECT_THREADS, 0, stream>>>(picture,
                                                                                       keys, round);
  if (spec->width != spec->relayout.width || spec->height != spec->relayout.height)
    return launch_pointwise<>(Paint<true>{picture}, spec->width, spec->height, 1, stream, error);
  return launch_pointwise<REAL_FORMAT, COMPLEX_FORMAT>(Paint<false>{picture}, spec->width,
                                                       spec->height, 1, stream, error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  plan->path = "pointwise";
  plan->overlaps = TRUE;
  plan->work_bytes = sizeof(Work);
  return TRUE;
}

} // namespace

const GfOperation GF_PRECISE(cuda_render) = {make_plan, run, nullptr};
