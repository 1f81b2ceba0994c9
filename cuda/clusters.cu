/* Clusters in one pass. A block reads a stretch of a frame and flags the samples over their level.
 * Those are few, so its threads then take one each, and read round it from the cache.
 *
 * For a list, a block learns from the earlier ones how many seeds come before its own. That rests
 * on the GPU's starting blocks in order. */
#include "core/formulas/gaps.h"
#include "core/operations/clusters.h"
#include "cuda/toolkit/runtime.h"

namespace {

constexpr int WARP = 32, THREADS = 256;
/* On a multiprocessor. Turing's hold only 1024 threads. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
constexpr int BLOCKS_AT_ONCE = 4;
#else
constexpr int BLOCKS_AT_ONCE = 5;
#endif
constexpr int PIXELS_A_LOAD = 4, LOADS = sizeof(GfUint64),
              STRETCH = THREADS * LOADS * PIXELS_A_LOAD;

struct Search {
  const float *in, *levels;
  void *out;
  float level, max_valid;
  int width, height, stretches; /* in a frame */
  GfUint64 first_frame, room;
  GfUint64 *count;
  /* See Tally. */
  volatile GfUint64 *runs, *of_blocks, *of_groups;
  int ahead; /* a block prefetches for one so many later; 0 for none */
};

template <int SIZE> struct Entry {
  GfClusterPlace place;
  float sum, samples[SIZE * SIZE];
};

struct Sums {
  int before, total;
};

/* Over the block's threads, which must all call it. */
__device__ Sums add_up(int own) {
  __shared__ int of_warps[THREADS / WARP];
  int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP;
  int so_far = own;
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2)
    if (int more = __shfl_up_sync(~0U, so_far, distance); lane >= distance)
      so_far += more;
  if (lane == WARP - 1)
    of_warps[warp] = so_far;
  __syncthreads();
  Sums sums = {so_far - own, 0};
#pragma unroll
  for (int other = 0; other < THREADS / WARP; other++) {
    sums.before += other < warp ? of_warps[other] : 0;
    sums.total += of_warps[other];
  }
  __syncthreads();
  return sums;
}

/* The flagged pixels of a stretch, in shared memory. */
struct Candidates {
  /* A byte for each load, with a bit for each of its pixels. */
  GfUint64 flags[THREADS];
  int before[THREADS];

  __device__ void flag(int load, float4 samples, float4 levels) {
    ((unsigned char *)flags)[load] = (samples.x > levels.x) | (samples.y > levels.y) << 1 |
                                     (samples.z > levels.z) << 2 | (samples.w > levels.w) << 3;
  }

  /* Once all are flagged. */
  __device__ int count() {
    __syncthreads();
    Sums sums = add_up(__popcll(flags[threadIdx.x]));
    before[threadIdx.x] = sums.before;
    __syncthreads();
    return sums.total;
  }

  /* The place in the stretch of the candidate `index`, in row order. */
  __device__ int operator[](int index) const {
    int word = 0;
#pragma unroll
    for (int step = THREADS / 2; step > 0; step /= 2)
      word += before[word + step] <= index ? step : 0;
    auto left = flags[word];
#pragma unroll 1
    for (int skipped = before[word]; skipped < index; skipped++)
      left &= left - 1;
    int bit = __ffsll((long long)left) - 1;
    return (word * LOADS + bit / 8) * PIXELS_A_LOAD + bit % 8;
  }
};

struct Stretch {
  const Search &search;
  Candidates &candidates;
  int frame, first_pixel, loads;
  size_t frame_start;

  __device__ Stretch(const Search &of, Candidates &shared)
      : search(of), candidates(shared), frame((int)(blockIdx.x / of.stretches)),
        first_pixel((int)(blockIdx.x % of.stretches) * STRETCH),
        loads((of.width * of.height - first_pixel) / PIXELS_A_LOAD),
        frame_start((size_t)frame * of.width * of.height) {}

  static __device__ int own_load(int i) {
    return i * THREADS + (int)threadIdx.x;
  }

  __device__ void flag() const {
    const auto *in = (const float4 *)(search.in + frame_start + first_pixel);
    float4 samples[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++)
      samples[i] = own_load(i) < loads ? __ldg(in + own_load(i)) : all(NAN);
    if (!search.levels) {
#pragma unroll
      for (int i = 0; i < LOADS; i++)
        candidates.flag(own_load(i), samples[i], all(search.level));
      return;
    }
    const auto *levels = (const float4 *)(search.levels + first_pixel);
#pragma unroll
    for (int i = 0; i < LOADS; i++)
      candidates.flag(own_load(i), samples[i], __ldg(levels + min(own_load(i), loads - 1)));
  }

  /* For a later block, while this one waits. */
  __device__ void prefetch() const {
    constexpr int A_LINE = STRETCH / THREADS;
    static_assert(A_LINE * sizeof(float) == 128);
    size_t pixel =
        frame_start + first_pixel + (size_t)search.ahead * STRETCH + (size_t)threadIdx.x * A_LINE;
    if (search.ahead &&
        pixel < (size_t)(gridDim.x / search.stretches) * search.width * search.height)
      /* NOLINTNEXTLINE(portability-no-assembler) */
      asm volatile("prefetch.global.L2 [%0];" ::"l"(search.in + pixel));
  }

  __device__ void blank() const {
    auto *out = (float4 *)((float *)search.out + frame_start + first_pixel);
#pragma unroll
    for (int i = 0; i < LOADS; i++)
      if (own_load(i) < loads)
        out[own_load(i)] = all(gf_no_data().re);
  }

  static __device__ float4 all(float value) {
    return make_float4(value, value, value, value);
  }

  /* Tells whether the candidate is a seed. */
  template <int SIZE> __device__ bool examine(int candidate, Entry<SIZE> &entry) const {
    constexpr int REACH = SIZE / 2, MIDDLE = SIZE * SIZE / 2;
    unsigned pixel = first_pixel + candidates[candidate], width = search.width,
             height = search.height;
    int x = (int)(pixel % width), y = (int)(pixel / width);
    const float *samples = search.in + frame_start;
    auto column = [&](int i) { return (unsigned)(x + i % SIZE - REACH); };
    auto row = [&](int i) { return (unsigned)(y + i / SIZE - REACH); };
#pragma unroll
    for (int i = 0; i < SIZE * SIZE; i++)
      entry.samples[i] =
          samples[(row(i) < height ? row(i) : y) * width + (column(i) < width ? column(i) : x)];
    /* Or the compiler puts some loads off until others have come. */
    __syncwarp(__activemask());
    entry.place = {search.first_frame + frame, x, y};
    entry.sum = 0;
    float largest = entry.samples[MIDDLE];
    bool is_seed = takes_part(largest);
#pragma unroll
    for (int i = 0; i < SIZE * SIZE; i++) {
      float sample = entry.samples[i];
      bool counts = takes_part(sample) & (row(i) < height) & (column(i) < width);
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

template <int SIZE>
__global__ void __launch_bounds__(THREADS, SIZE <= 3 ? BLOCKS_AT_ONCE : 1)
    draw_clusters(const __grid_constant__ Search search) {
  __shared__ Candidates candidates;
  Stretch stretch(search, candidates);
  stretch.flag();
  stretch.blank();
  for (int count = candidates.count(), i = (int)threadIdx.x; i < count; i += THREADS)
    if (Entry<SIZE> entry; stretch.examine(i, entry))
      ((float *)search.out)[stretch.frame_start + entry.place.y * search.width + entry.place.x] =
          entry.sum;
}

/* Each block posts its count of seeds, and the last of each group of blocks the group's. So no
 * block waits on a chain of others. A post has the run's number above the count, and nothing needs
 * clearing between runs. One warp does all this. */
struct Tally {
  static constexpr int GROUP = 256, COUNT_BITS = 24;
  const Search &search;
  GfUint64 run;
  unsigned group = blockIdx.x / GROUP, place = blockIdx.x % GROUP;

  __device__ void post(volatile GfUint64 *at, GfUint64 count) const {
    if (threadIdx.x == 0)
      *at = run << COUNT_BITS | count;
  }

  /* Of the group's earlier blocks, and of the first `groups` groups. It waits for their posts. */
  __device__ GfUint64 sum(unsigned groups) const {
    constexpr int OF_BLOCKS = GROUP / WARP;
    const volatile GfUint64 *blocks = search.of_blocks + (group * GROUP + threadIdx.x);
    GfUint64 none = run << COUNT_BITS, total = 0;
    /* The first turn has all its loads in flight together, and later ones are for long buffers. */
    int blocks_left = (int)place - (int)threadIdx.x;
    for (unsigned first = 0; first == 0 || first < groups;) {
      GfUint64 posts[OF_BLOCKS + 1];
#pragma unroll
      for (int i = 0; i < OF_BLOCKS; i++)
        posts[i] = i * WARP < blocks_left ? blocks[(size_t)i * WARP] : none;
      posts[OF_BLOCKS] =
          first + threadIdx.x < groups ? search.of_groups[first + threadIdx.x] : none;
      GfUint64 differences = 0;
      unsigned counts = 0;
#pragma unroll
      for (GfUint64 posted : posts) {
        differences |= posted ^ none;
        counts += (unsigned)(posted ^ none);
      }
      if (__all_sync(~0U, differences >> COUNT_BITS == 0)) {
        total += counts;
        blocks_left = 0;
        first += WARP;
      }
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2)
      total += __shfl_xor_sync(~0U, total, distance);
    return total;
  }

  __device__ GfUint64 seeds_before(int own) const {
    post(search.of_blocks + blockIdx.x, own);
    if (place == GROUP - 1)
      post(search.of_groups + group, sum(0) + own);
    GfUint64 before = sum(group);
    /* All the others have posted, and so have read the run's number. */
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) {
      *search.count = before + own;
      *search.runs = run;
    }
    return before;
  }
};

/* Entries pass through shared memory, so that the stores are whole lines. */
template <int SIZE>
__global__ void __launch_bounds__(THREADS, SIZE <= 3 ? BLOCKS_AT_ONCE : 1)
    list_clusters(const __grid_constant__ Search search) {
  static_assert(Tally::GROUP * STRETCH < 1 << Tally::COUNT_BITS);
  __shared__ Candidates candidates;
  __shared__ Entry<SIZE> staged[THREADS];
  __shared__ GfUint64 run, seeds_before;
  GfUint64 runs_before = threadIdx.x == 0 ? *search.runs : 0;
  Stretch stretch(search, candidates);
  stretch.flag();
  stretch.prefetch();
  if (threadIdx.x == 0)
    run = runs_before + 1;
  int count = candidates.count();

  auto is_seed = [&](int first, Entry<SIZE> &entry) {
    return first + (int)threadIdx.x < count && stretch.examine(first + (int)threadIdx.x, entry);
  };
  auto stage = [&](int first) {
    Entry<SIZE> entry;
    bool is_listed = is_seed(first, entry);
    Sums seeds = add_up((int)is_listed);
    if (is_listed)
      staged[seeds.before] = entry;
    __syncthreads();
    return seeds.total;
  };
  auto store = [&](GfUint64 first, int entries, int threads) {
    constexpr int WORDS = sizeof(Entry<SIZE>) / sizeof(GfUint64);
    if (first + entries <= search.room)
#pragma unroll 4
      for (int i = (int)threadIdx.x; i < entries * WORDS; i += threads)
        ((GfUint64 *)search.out + first * WORDS)[i] = ((const GfUint64 *)staged)[i];
  };

  int entries = stage(0);
  /* One warp is enough to wait, and the others make way for the next block. */
  if (count <= THREADS) {
    if (threadIdx.x < WARP)
      store(Tally{search, run}.seeds_before(entries), entries, WARP);
    return;
  }

  int seeds = entries;
  for (int first = THREADS; first < count; first += THREADS) {
    Entry<SIZE> unused;
    seeds += __syncthreads_count(is_seed(first, unused));
  }
  if (threadIdx.x < WARP)
    if (GfUint64 before = Tally{search, run}.seeds_before(seeds); threadIdx.x == 0)
      seeds_before = before;
  __syncthreads();
  GfUint64 stored = seeds_before;
  for (int next = THREADS;; next += THREADS) {
    store(stored, entries, THREADS);
    if (next >= count)
      return;
    stored += entries;
    entries = stage(next);
  }
}

using Kernel = void (*)(Search);

template <int SIZE> Kernel kernel_of(GfClustersOutput output) {
  return output == GF_CLUSTERS_AS_LIST ? list_clusters<SIZE> : draw_clusters<SIZE>;
}

struct State {
  gsize runs, of_blocks, of_groups; /* in the work area */
  int multiprocessors;
};

int stretches_a_frame(const GfShape &shape) {
  return (int)gf_divide_up(gf_shape_pixels(&shape), STRETCH);
}

gboolean make_plan(GfPlan *plan, GError **error) {
  const auto &spec = *(const GfClustersSpec *)plan->spec;
  if (spec.shape.format != GF_FLOAT32 || gf_shape_pixels(&spec.shape) % PIXELS_A_LOAD != 0)
    return gf_decline(error, "it takes float32 frames whose pixels are a multiple of 4");
  if (spec.size > 5)
    return gf_decline(error, "its clusters have a side of up to 5");
  gsize blocks = (gsize)stretches_a_frame(spec.shape) * spec.shape.batch;
  State *state = g_new0(State, 1);
  plan->state = state;
  plan->path = "one pass";
  plan->overlaps = spec.output == GF_CLUSTERS_AS_FRAMES;
  if (spec.output == GF_CLUSTERS_AS_LIST)
    *state = {gf_reserve_work(plan, sizeof(GfUint64)),
              gf_reserve_work(plan, blocks * sizeof(GfUint64)),
              gf_reserve_work(plan, blocks / Tally::GROUP * sizeof(GfUint64)),
              cuda_attribute(cudaDevAttrMultiProcessorCount)};
  return TRUE;
}

void run(const GfJob *job) {
  const auto &spec = *(const GfClustersSpec *)job->plan->spec;
  const auto &parameters = *(const GfClustersParameters *)job->parameters;
  const auto &state = *(const State *)job->plan->state;
  int stretches = stretches_a_frame(spec.shape), blocks = stretches * job->frames;
  bool has_later_blocks = blocks > state.multiprocessors * BLOCKS_AT_ONCE;
  Search search = {(const float *)gf_span_address(job->in),
                   (const float *)gf_span_address(job->extra[GF_CLUSTERS_LEVELS]),
                   gf_span_address(job->out),
                   (float)gf_level_in(GF_SINGLE, parameters.level),
                   parameters.limit.as_float,
                   spec.shape.width,
                   spec.shape.height,
                   stretches,
                   parameters.first_frame,
                   parameters.room,
                   (GfUint64 *)gf_span_address(job->extra[GF_CLUSTERS_COUNT]),
                   (GfUint64 *)gf_work_address(job, state.runs),
                   (GfUint64 *)gf_work_address(job, state.of_blocks),
                   (GfUint64 *)gf_work_address(job, state.of_groups),
                   has_later_blocks ? state.multiprocessors * 3 / 2 : 0};
  Kernel kernel = spec.size == 1   ? kernel_of<1>(spec.output)
                  : spec.size == 3 ? kernel_of<3>(spec.output)
                                   : kernel_of<5>(spec.output);
  kernel<<<blocks, THREADS, 0, (cudaStream_t)job->stream>>>(search);
  cuda_check_launch("the clusters' kernel", job->error);
}

} // namespace

const GfCandidate cuda_clusters = {&gf_op_clusters, "stretches", GF_SINGLE,
                                   make_plan,       run,         nullptr};
