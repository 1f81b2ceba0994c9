/* gf_op_integrate in two kernels. A block copies a tile into shared memory, where each thread picks
 * out a strand's samples, so memory sees only whole rows and whole chunks of places. A second
 * kernel adds up each bin's strands. */
#include "cuda/integrate.h"

#include "core/host/bin-layout.h"
#include "core/job.h"
#include "core/kernels/integrate.h"
#include "cuda/toolkit/runtime.h"

#include <cuda_pipeline_primitives.h>
#include <type_traits>

namespace {

constexpr int WARP = 32, TILE_THREADS = 160, MOST_BIN_THREADS = 1024, STRANDS_A_THREAD = 8;
constexpr int TILE_PIXELS = GF_BIN_TILE_WIDTH * GF_BIN_TILE_HEIGHT;
constexpr int MOST_CHUNKS = GF_LONGEST_STRAND / GF_PLACES_A_CHUNK;
static_assert(GF_PLACES_A_CHUNK * sizeof(short) == sizeof(uint4), "a chunk is one load");

struct Tiles {
  GfIntegration sums;
  const unsigned *first_strands;
  GfLimit limit;
  unsigned least_flag, flags; /* the first one's bits, and how many there are */
};

struct Window {
  unsigned corner, width, height, pitch;
};

__device__ Window window_of(const GfShape &shape, unsigned tile) {
  unsigned width = shape.width, across = (width + GF_BIN_TILE_WIDTH - 1) / GF_BIN_TILE_WIDTH;
  unsigned left = tile % across * GF_BIN_TILE_WIDTH, top = tile / across * GF_BIN_TILE_HEIGHT;
  return {top * width + left, min(width - left, (unsigned)GF_BIN_TILE_WIDTH),
          min(shape.height - top, (unsigned)GF_BIN_TILE_HEIGHT), width};
}

template <unsigned BYTES, typename Sample>
__device__ void copy_rows(Sample *tile, const Sample *corner, Window window) {
  constexpr unsigned STEP = BYTES / sizeof(Sample), ACROSS = GF_BIN_TILE_WIDTH / STEP;
#pragma unroll 8
  for (unsigned i = threadIdx.x; i < window.height * ACROSS; i += TILE_THREADS) {
    unsigned x = i % ACROSS * STEP;
    const Sample *from = corner + (i / ACROSS * window.pitch + x);
    if (x >= window.width)
      continue;
    if constexpr (BYTES >= 4)
      __pipeline_memcpy_async(tile + i * STEP, from, BYTES);
    else
      tile[i] = *from;
  }
}

/* In the largest pieces that every row is aligned to. */
template <typename Sample>
__device__ void start_copy(Sample *tile, const Sample *frame, Window window) {
  size_t alignment = (size_t)frame | window.pitch * sizeof(Sample);
  if (alignment % 16 == 0)
    copy_rows<16>(tile, frame + window.corner, window);
  else if (alignment % 8 == 0)
    copy_rows<8>(tile, frame + window.corner, window);
  else if (sizeof(Sample) < 4 && alignment % 4 == 0)
    copy_rows<sizeof(Sample) < 4 ? 4 : sizeof(Sample)>(tile, frame + window.corner, window);
  else
    copy_rows<sizeof(Sample)>(tile, frame + window.corner, window);
}

/* gf_is_integrated, with no conversion to double. */
template <typename Sample> __device__ bool has_data(const Tiles &k, Sample sample) {
  if constexpr (std::is_same_v<Sample, double>)
    return sample <= k.limit.as_double;
  else if constexpr (std::is_same_v<Sample, float>)
    return sample <= k.limit.as_float;
  else if constexpr (sizeof(Sample) == 4)
    return sample <= k.limit.as_integer && (unsigned)sample - k.least_flag >= k.flags;
  else
    return sample <= (int)max(min(k.limit.as_integer, (GfInt64)INT_MAX), (GfInt64)INT_MIN) &&
           (unsigned)sample - k.least_flag >= k.flags;
}

struct Strand : GfStrand {
  uint4 chunks[MOST_CHUNKS];

  __device__ void load(const GfIntegration &k, unsigned index) {
    *(GfStrand *)this = k.strands[index];
#pragma unroll
    for (int chunk = 0; chunk < MOST_CHUNKS; chunk++)
      if (chunk * GF_PLACES_A_CHUNK < count)
        chunks[chunk] = __ldg((const uint4 *)k.places + (first + chunk * stride));
  }

  __device__ unsigned place(int chunk, int i) const {
    const uint4 &all = chunks[chunk];
    unsigned pair = i < 2 ? all.x : i < 4 ? all.y : i < 6 ? all.z : all.w;
    return i % 2 ? pair >> 16 : pair & 0xffff;
  }
};

/* Only samples with no data have their weights read, to take them off the strand's. */
template <typename Sample>
__device__ GfBinSums sum_samples(const Tiles &k, const Strand &strand, const Sample *tile) {
  using Whole = std::conditional_t<sizeof(Sample) < 4, int, GfInt64>;
  std::conditional_t<std::is_integral_v<Sample>, Whole, double> sum = 0;
  int valid = strand.count;
  double weight = strand.weight;
#pragma unroll
  for (int chunk = 0; chunk < MOST_CHUNKS; chunk++) {
    int left = strand.count - chunk * GF_PLACES_A_CHUNK;
    if (left <= 0)
      break;
    unsigned gaps = 0;
#pragma unroll
    for (int i = 0; i < GF_PLACES_A_CHUNK; i++) {
      Sample sample = tile[strand.place(chunk, i)];
      bool is_valid = has_data(k, sample);
      sum += is_valid && i < left ? sample : 0;
      gaps |= !is_valid << i;
    }
    if (gaps == 0)
      continue;
    gaps &= (1U << min(left, GF_PLACES_A_CHUNK)) - 1;
    valid -= __popc(gaps);
    float lost[GF_PLACES_A_CHUNK] = {};
#pragma unroll
    for (int i = 0; i < GF_PLACES_A_CHUNK; i++)
      if (k.sums.weights && gaps >> i & 1)
        lost[i] = k.sums.weights[gf_place_pixel(&k.sums, &strand, strand.place(chunk, i))];
#pragma unroll
    for (int i = 0; i < GF_PLACES_A_CHUNK; i++)
      weight -= lost[i];
  }
  return {(double)sum, valid > 0 && k.sums.weights ? weight : valid};
}

template <typename Sample>
__device__ GfBinSums sum_squares(const Tiles &k, const Strand &strand, const Sample *tile,
                                 const float *weights) {
  double mean = k.sums.means[(size_t)blockIdx.x * k.sums.spec.bins + strand.bin];
  GfBinSums sums = {0, 0};
#pragma unroll
  for (int i = 0; i < GF_LONGEST_STRAND; i++) {
    if (i >= strand.count)
      break;
    unsigned place = strand.place(i / GF_PLACES_A_CHUNK, i % GF_PLACES_A_CHUNK);
    if (has_data(k, tile[place]))
      gf_add_square(&sums, tile[place], k.sums.weights ? weights[place] : 1, mean);
  }
  return sums;
}

/* A batch's frames are neighbours in the grid, so they find a tile's tables in the cache. */
template <typename Sample, bool SQUARES>
__global__ void __launch_bounds__(TILE_THREADS) sum_tiles(const __grid_constant__ Tiles k) {
  extern __shared__ uint4 tile_memory[];
  Sample *tile = (Sample *)tile_memory;
  float *weights = (float *)(tile + TILE_PIXELS);
  const GfIntegrateSpec &spec = k.sums.spec;
  unsigned first = k.first_strands[blockIdx.y], end = k.first_strands[blockIdx.y + 1];
  if (first == end)
    return;
  Window window = window_of(spec.shape, blockIdx.y);
  start_copy(tile, (const Sample *)k.sums.in + blockIdx.x * gf_shape_pixels(&spec.shape), window);
  if (SQUARES && k.sums.weights)
    start_copy(weights, k.sums.weights, window);
  __pipeline_commit();

  for (unsigned round = first; round < end; round += TILE_THREADS) {
    Strand strand;
    strand.load(k.sums, min(round + threadIdx.x, end - 1));
    if (round == first) {
      __pipeline_wait_prior(0);
      __syncthreads();
    }
    if (round + threadIdx.x < end)
      k.sums.slots[(size_t)blockIdx.x * spec.strands + strand.slot] =
          SQUARES ? sum_squares(k, strand, tile, weights) : sum_samples(k, strand, tile);
  }
}

__device__ GfBinSums sum_over_warp(GfBinSums sums) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    sums.values += __shfl_down_sync(~0U, sums.values, distance);
    sums.weights += __shfl_down_sync(~0U, sums.weights, distance);
  }
  return sums;
}

/* A block takes a bin of a frame. The grid's format is the output's. */
__global__ void __launch_bounds__(MOST_BIN_THREADS)
    sum_bins(const __grid_constant__ GfIntegration k) {
  __shared__ GfBinSums of_warps[MOST_BIN_THREADS / WARP];
  const double2 *slots = (const double2 *)k.slots + (size_t)blockIdx.y * k.spec.strands;
  GfBinSums sums = {0, 0};
  unsigned end = k.first_slots[blockIdx.x + 1];
  for (unsigned first = k.first_slots[blockIdx.x] + threadIdx.x; first < end;
       first += STRANDS_A_THREAD * blockDim.x) {
    double2 some[STRANDS_A_THREAD] = {};
#pragma unroll
    for (int i = 0; i < STRANDS_A_THREAD; i++)
      if (first + i * blockDim.x < end)
        some[i] = slots[first + i * blockDim.x];
#pragma unroll
    for (double2 slot : some)
      sums = {sums.values + slot.x, sums.weights + slot.y};
  }
  sums = sum_over_warp(sums);
  if (threadIdx.x % WARP == 0)
    of_warps[threadIdx.x / WARP] = sums;
  __syncthreads();
  if (threadIdx.x > 0)
    return;
  for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
    sums = {sums.values + of_warps[warp].values, sums.weights + of_warps[warp].weights};
  gf_store_bin(&k, k.grid.format, (size_t)blockIdx.y * k.spec.bins + blockIdx.x, sums);
}

struct Pass {
  void (*kernel)(Tiles);
  size_t shared_bytes;
};

template <typename Sample> Pass pass_for(bool squares) {
  return {squares ? sum_tiles<Sample, true> : sum_tiles<Sample, false>,
          TILE_PIXELS * (sizeof(Sample) + squares * sizeof(float))};
}

/* With no kernel for the formats that neither detectors nor gpucorrect give. */
Pass pass_for(GfFormat format, bool squares) {
  switch (format) {
  case GF_UINT8:
    return pass_for<unsigned char>(squares);
  case GF_UINT16:
    return pass_for<unsigned short>(squares);
  case GF_UINT32:
    return pass_for<unsigned>(squares);
  case GF_INT32:
    return pass_for<int>(squares);
  case GF_FLOAT32:
    return pass_for<float>(squares);
  default:
    return {};
  }
}

struct State {
  int frames_at_once;
  gsize slots, means; /* in the work area */
};

gboolean make_plan(GfPlan *plan, GError **error) {
  const auto &spec = *(const GfIntegrateSpec *)plan->spec;
  Pass squares = pass_for(spec.shape.format, true);
  if (!squares.kernel)
    return gf_decline(error, "it takes only uint8, uint16, uint32, int32 and float32");
  if (gf_bin_tiles(spec.shape.width, spec.shape.height) > G_MAXUINT16)
    return gf_decline(error, "a frame has more tiles than a grid has rows");
  gsize slots = spec.strands * sizeof(GfBinSums), means = spec.bins * sizeof(double);
  int frames = MIN(gf_chunk_frames(&spec.shape, slots + means, gf_chunk_bytes(plan)), G_MAXUINT16);
  State *state = g_new(State, 1);
  *state = {frames, gf_reserve_work(plan, frames * slots), gf_reserve_work(plan, frames * means)};
  plan->state = state;
  plan->overlaps = TRUE;
  return cuda_check(cudaFuncSetAttribute(squares.kernel,
                                         cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         (int)squares.shared_bytes),
                    "reserve shared memory", error);
}

Tiles tiles_of(const GfJob *job) {
  const State *state = (const State *)job->plan->state;
  Tiles k = {};
  k.sums.in = gf_span_address(job->in);
  k.sums.strands = (const GfStrand *)gf_span_address(job->extra[GF_INTEGRATE_STRANDS]);
  k.sums.places = (const unsigned short *)gf_span_address(job->extra[GF_INTEGRATE_PLACES]);
  k.sums.first_slots = (const unsigned *)gf_span_address(job->extra[GF_INTEGRATE_FIRST_SLOTS]);
  k.sums.weights = (const float *)gf_span_address(job->extra[GF_INTEGRATE_WEIGHTS]);
  k.sums.slots = (GfBinSums *)gf_work_address(job, state->slots);
  k.sums.means = (double *)gf_work_address(job, state->means);
  k.sums.out = gf_span_address(job->out);
  k.sums.spec = *(const GfIntegrateSpec *)job->plan->spec;
  k.sums.grid.format = k.sums.spec.output_format;
  const auto &parameters = k.sums.parameters = *(const GfIntegrateParameters *)job->parameters;
  k.first_strands = (const unsigned *)gf_span_address(job->extra[GF_INTEGRATE_FIRST_STRANDS]);
  k.limit = gf_limit(parameters.max_valid);
  if (parameters.least_flag <= parameters.greatest_flag) {
    k.least_flag = (unsigned)(GfInt64)parameters.least_flag;
    k.flags = (unsigned)(parameters.greatest_flag - parameters.least_flag) + 1;
  }
  return k;
}

void launch(const GfJob *job, const Tiles &k) {
  const GfIntegrateSpec &spec = k.sums.spec;
  auto stream = (cudaStream_t)job->stream;
  Pass pass = pass_for(spec.shape.format, k.sums.parameters.statistic == GF_BIN_STD);
  dim3 tiles(job->frames, gf_bin_tiles(spec.shape.width, spec.shape.height));
  pass.kernel<<<tiles, TILE_THREADS, pass.shared_bytes, stream>>>(k);
  gsize threads = gf_round_up(gf_divide_up(spec.most_strands, STRANDS_A_THREAD), WARP);
  sum_bins<<<dim3(spec.bins, job->frames), MIN(threads, MOST_BIN_THREADS), 0, stream>>>(k.sums);
}

void run(const GfJob *job) {
  const auto &spec = *(const GfIntegrateSpec *)job->plan->spec;
  int at_once = ((const State *)job->plan->state)->frames_at_once;
  for (int first = 0; first < job->frames; first += at_once) {
    GfJob part = gf_job_part(job, first, at_once, gf_shape_frame_bytes(&spec.shape),
                             spec.bins * gf_format_size(spec.output_format));
    Tiles k = tiles_of(&part);
    if (k.sums.parameters.statistic == GF_BIN_STD) {
      Tiles of_means = k;
      of_means.sums.parameters.statistic = GF_BIN_MEAN;
      of_means.sums.out = k.sums.means;
      of_means.sums.grid.format = GF_FLOAT64;
      launch(&part, of_means);
    }
    launch(&part, k);
  }
  cuda_check_launch("the kernels of the integration", job->error);
}

} // namespace

const GfCandidate cuda_integrate = {&gf_op_integrate, "tiled", GF_UNSTATED,
                                    make_plan,        run,     nullptr};
