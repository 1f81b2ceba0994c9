/* Clusters in one pass. A block reads a stretch of a frame and flags the samples over their level.
 * Those are few, so its threads then take one each, and read round it from the cache.
 *
 * For a list, a block learns from the earlier ones how many seeds come before its own. That rests
 * on the GPU's starting blocks in order. */
#include "core/formulas/gaps.h"
#include "core/operations/clusters.h"
#include "cuda/toolkit/runtime.h"

#include <type_traits>

namespace {

constexpr int WARP = 32, PIXELS_A_LOAD = 4;

template <int THREADS_, int LOADS_, int BLOCKS_> struct Layout {
  static constexpr int THREADS = THREADS_, LOADS = LOADS_, BLOCKS = BLOCKS_;
  static constexpr int PIXELS = THREADS * LOADS * PIXELS_A_LOAD;
  using Flags = std::conditional_t<LOADS == 8, GfUint64, unsigned>;
};

struct Search {
  const float *in, *levels;
  void *out;
  float level, max_valid;
  int width, height, stretches; /* in a frame */
  GfUint64 first_frame, room;
  GfUint64 *count;
  /* See Tally. */
  volatile GfUint64 *runs, *of_blocks, *of_groups;
};

template <int SIZE> struct Entry {
  GfClusterPlace place;
  float sum, samples[SIZE * SIZE];
};

template <typename T> struct Sums {
  T before, total;
};

/* Over the block's threads, which must all call it. */
template <int THREADS, typename T> __device__ Sums<T> add_up(T own) {
  __shared__ T of_warps[THREADS / WARP];
  int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP;
  T so_far = own;
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2)
    if (T more = __shfl_up_sync(~0U, so_far, distance); lane >= distance)
      so_far += more;
  if (lane == WARP - 1)
    of_warps[warp] = so_far;
  __syncthreads();
  Sums<T> sums = {so_far - own, 0};
#pragma unroll
  for (int other = 0; other < THREADS / WARP; other++) {
    sums.before += other < warp ? of_warps[other] : 0;
    sums.total += of_warps[other];
  }
  __syncthreads();
  return sums;
}

/* The flagged pixels of a stretch, in shared memory. */
template <typename L> struct Candidates {
  /* A byte for each load, with a bit for each of its pixels. */
  typename L::Flags flags[L::THREADS];
  int before[L::THREADS];

  __device__ void flag(int load, float4 samples, float4 levels) {
    ((unsigned char *)flags)[load] = (samples.x > levels.x) | (samples.y > levels.y) << 1 |
                                     (samples.z > levels.z) << 2 | (samples.w > levels.w) << 3;
  }

  /* Once all are flagged. */
  __device__ int count() {
    __syncthreads();
    Sums<int> sums = add_up<L::THREADS>(__popcll(flags[threadIdx.x]));
    before[threadIdx.x] = sums.before;
    __syncthreads();
    return sums.total;
  }

  /* The place in the stretch of the candidate `index`, in row order. */
  __device__ int operator[](int index) const {
    int word = 0;
#pragma unroll
    for (int step = L::THREADS / 2; step > 0; step /= 2)
      word += before[word + step] <= index ? step : 0;
    auto left = flags[word];
    for (int skipped = before[word]; skipped < index; skipped++)
      left &= left - 1;
    int bit = __ffsll((long long)left) - 1;
    return (word * L::LOADS + bit / 8) * PIXELS_A_LOAD + bit % 8;
  }
};

template <typename L> struct Stretch {
  const Search &search;
  Candidates<L> &candidates;
  int frame, first_pixel, loads;
  size_t frame_start;

  __device__ Stretch(const Search &of, Candidates<L> &shared)
      : search(of), candidates(shared), frame((int)(blockIdx.x / of.stretches)),
        first_pixel((int)(blockIdx.x % of.stretches) * L::PIXELS),
        loads((of.width * of.height - first_pixel) / PIXELS_A_LOAD),
        frame_start((size_t)frame * of.width * of.height) {}

  static __device__ int own_load(int i) {
    return i * L::THREADS + (int)threadIdx.x;
  }

  __device__ void flag() const {
    const auto *in = (const float4 *)(search.in + frame_start + first_pixel);
    float4 samples[L::LOADS];
#pragma unroll
    for (int i = 0; i < L::LOADS; i++)
      samples[i] = own_load(i) < loads ? __ldg(in + own_load(i)) : all(NAN);
    if (!search.levels) {
#pragma unroll
      for (int i = 0; i < L::LOADS; i++)
        candidates.flag(own_load(i), samples[i], all(search.level));
      return;
    }
    const auto *levels = (const float4 *)(search.levels + first_pixel);
#pragma unroll
    for (int i = 0; i < L::LOADS; i++)
      candidates.flag(own_load(i), samples[i], __ldg(levels + min(own_load(i), loads - 1)));
  }

  __device__ void blank() const {
    auto *out = (float4 *)((float *)search.out + frame_start + first_pixel);
#pragma unroll
    for (int i = 0; i < L::LOADS; i++)
      if (own_load(i) < loads)
        out[own_load(i)] = all(gf_no_data().re);
  }

  static __device__ float4 all(float value) {
    return make_float4(value, value, value, value);
  }

  /* Tells whether the candidate is a seed. */
  template <int SIZE> __device__ bool examine(int candidate, Entry<SIZE> &entry) const {
    constexpr int REACH = SIZE / 2, MIDDLE = SIZE * SIZE / 2;
    unsigned pixel = first_pixel + candidates[candidate], width = search.width;
    int x = (int)(pixel % width), y = (int)(pixel / width);
    const float *own = search.in + frame_start + pixel;
#pragma unroll
    for (int i = 0; i < SIZE * SIZE; i++) {
      int dx = i % SIZE - REACH, dy = i / SIZE - REACH;
      bool is_inside = (unsigned)(x + dx) < width && (unsigned)(y + dy) < (unsigned)search.height;
      entry.samples[i] = is_inside ? __ldg(own + (dy * search.width + dx)) : NAN;
    }
    entry.place = {search.first_frame + frame, x, y};
    entry.sum = 0;
    float largest = entry.samples[MIDDLE];
    bool is_seed = takes_part(largest);
#pragma unroll
    for (int i = 0; i < SIZE * SIZE; i++) {
      float sample = entry.samples[i];
      bool counts = takes_part(sample);
      is_seed &= !(counts & (i < MIDDLE ? sample >= largest : sample > largest));
      entry.sum += counts ? sample : 0;
      entry.samples[i] = counts ? sample : gf_no_data().re;
    }
    return is_seed;
  }

  __device__ bool takes_part(float sample) const {
    return (fabsf(sample) < INFINITY) & (sample <= search.max_valid);
  }
};

template <typename L, int SIZE>
__global__ void __launch_bounds__(L::THREADS, SIZE <= 3 ? L::BLOCKS : 1)
    draw_clusters(const __grid_constant__ Search search) {
  __shared__ Candidates<L> candidates;
  Stretch<L> stretch(search, candidates);
  stretch.flag();
  stretch.blank();
  for (int count = candidates.count(), i = (int)threadIdx.x; i < count; i += L::THREADS)
    if (Entry<SIZE> entry; stretch.examine(i, entry))
      ((float *)search.out)[stretch.frame_start + entry.place.y * search.width + entry.place.x] =
          entry.sum;
}

/* Each block posts its count of seeds, and the last of each group of THREADS blocks the group's. So
 * no block waits on a chain of others. A post has the run's number above the count, and nothing
 * needs clearing between runs. */
template <int THREADS> struct Tally {
  static constexpr int COUNT_BITS = 24;
  const Search &search;
  GfUint64 run;

  __device__ void post(volatile GfUint64 *place, GfUint64 count) const {
    if (threadIdx.x == 0)
      *place = run << COUNT_BITS | count;
  }

  __device__ GfUint64 await(const volatile GfUint64 *place) const {
    GfUint64 posted = *place;
    while ((posted ^ run << COUNT_BITS) >> COUNT_BITS != 0)
      posted = *place;
    return posted % (1U << COUNT_BITS);
  }

  __device__ GfUint64 seeds_before(int own) const {
    unsigned group = blockIdx.x / THREADS, place = blockIdx.x % THREADS;
    post(search.of_blocks + blockIdx.x, own);
    GfUint64 part =
        threadIdx.x < place ? await(search.of_blocks + group * THREADS + threadIdx.x) : 0;
    if (place == THREADS - 1)
      post(search.of_groups + group, add_up<THREADS>((int)part).total + own);
    for (unsigned earlier = threadIdx.x; earlier < group; earlier += THREADS)
      part += await(search.of_groups + earlier);
    GfUint64 before = add_up<THREADS>(part).total;
    /* All the others have posted, and so have read the run's number. */
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) {
      *search.count = before + own;
      *search.runs = run;
    }
    return before;
  }
};

/* Entries pass through shared memory, so that the stores are whole lines. */
template <typename L, int SIZE>
__global__ void __launch_bounds__(L::THREADS, SIZE <= 3 ? L::BLOCKS : 1)
    list_clusters(const __grid_constant__ Search search) {
  constexpr int WORDS = sizeof(Entry<SIZE>) / sizeof(GfUint64);
  static_assert(L::THREADS * L::PIXELS < 1 << Tally<L::THREADS>::COUNT_BITS);
  __shared__ Candidates<L> candidates;
  __shared__ Entry<SIZE> staged[L::THREADS];
  __shared__ GfUint64 run;
  GfUint64 runs_before = threadIdx.x == 0 ? *search.runs : 0;
  Stretch<L> stretch(search, candidates);
  stretch.flag();
  if (threadIdx.x == 0)
    run = runs_before + 1;
  int count = candidates.count();

  auto is_seed = [&](int first, Entry<SIZE> &entry) {
    return first + (int)threadIdx.x < count && stretch.examine(first + (int)threadIdx.x, entry);
  };
  auto stage = [&](int first) {
    Entry<SIZE> entry;
    bool is_listed = is_seed(first, entry);
    Sums<int> seeds = add_up<L::THREADS>((int)is_listed);
    if (is_listed)
      staged[seeds.before] = entry;
    return seeds.total;
  };
  int waiting = stage(0), seeds = waiting;
  for (int first = L::THREADS; first < count; first += L::THREADS) {
    Entry<SIZE> unused;
    seeds += __syncthreads_count(is_seed(first, unused));
  }
  GfUint64 before = Tally<L::THREADS>{search, run}.seeds_before(seeds);
  if (before + seeds > search.room)
    return;

  GfUint64 *out = (GfUint64 *)search.out + before * WORDS;
  for (int next = L::THREADS;; next += L::THREADS) {
    for (int i = (int)threadIdx.x; i < waiting * WORDS; i += L::THREADS)
      out[i] = ((const GfUint64 *)staged)[i];
    if (next >= count)
      return;
    out += waiting * WORDS;
    waiting = stage(next);
    __syncthreads();
  }
}

#ifndef SWEEP
using Chosen = Layout<256, 8, 5>;
using Kernel = void (*)(Search);

template <int SIZE> Kernel kernel_of(GfClustersOutput output) {
  return output == GF_CLUSTERS_AS_LIST ? list_clusters<Chosen, SIZE> : draw_clusters<Chosen, SIZE>;
}

/* Offsets in the work area. */
struct Work {
  gsize runs, of_blocks, of_groups;
};

int stretches_a_frame(const GfShape &shape) {
  return (int)gf_divide_up(gf_shape_pixels(&shape), Chosen::PIXELS);
}

gboolean make_plan(GfPlan *plan, GError **error) {
  const auto &spec = *(const GfClustersSpec *)plan->spec;
  if (spec.shape.format != GF_FLOAT32 || gf_shape_pixels(&spec.shape) % PIXELS_A_LOAD != 0)
    return gf_decline(error, "it takes float32 frames whose pixels are a multiple of 4");
  if (spec.size > 5)
    return gf_decline(error, "its clusters have a side of up to 5");
  gsize blocks = (gsize)stretches_a_frame(spec.shape) * spec.shape.batch;
  Work *work = g_new0(Work, 1);
  plan->state = work;
  plan->path = "one pass";
  plan->overlaps = spec.output == GF_CLUSTERS_AS_FRAMES;
  if (spec.output == GF_CLUSTERS_AS_LIST)
    *work = {gf_reserve_work(plan, sizeof(GfUint64)),
             gf_reserve_work(plan, blocks * sizeof(GfUint64)),
             gf_reserve_work(plan, blocks / Chosen::THREADS * sizeof(GfUint64))};
  return TRUE;
}

void run(const GfJob *job) {
  const auto &spec = *(const GfClustersSpec *)job->plan->spec;
  const auto &parameters = *(const GfClustersParameters *)job->parameters;
  const auto &work = *(const Work *)job->plan->state;
  Search search = {(const float *)gf_span_address(job->in),
                   (const float *)gf_span_address(job->extra[GF_CLUSTERS_LEVELS]),
                   gf_span_address(job->out),
                   (float)gf_level_in(GF_SINGLE, parameters.level),
                   parameters.limit.as_float,
                   spec.shape.width,
                   spec.shape.height,
                   stretches_a_frame(spec.shape),
                   parameters.first_frame,
                   parameters.room,
                   (GfUint64 *)gf_span_address(job->extra[GF_CLUSTERS_COUNT]),
                   (GfUint64 *)gf_work_address(job, work.runs),
                   (GfUint64 *)gf_work_address(job, work.of_blocks),
                   (GfUint64 *)gf_work_address(job, work.of_groups)};
  Kernel kernel = spec.size == 1   ? kernel_of<1>(spec.output)
                  : spec.size == 3 ? kernel_of<3>(spec.output)
                                   : kernel_of<5>(spec.output);
  unsigned blocks = (unsigned)search.stretches * job->frames;
  kernel<<<blocks, Chosen::THREADS, 0, (cudaStream_t)job->stream>>>(search);
  cuda_check_launch("the clusters' kernel", job->error);
}
#endif

} // namespace

#ifndef SWEEP
const GfCandidate cuda_clusters = {&gf_op_clusters, "stretches", GF_SINGLE,
                                   make_plan,       run,         nullptr};
#endif
