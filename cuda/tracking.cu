/* correct.cu's pass, where tracking leaves out a photon's neighbours. A block has a tile of the
 * frame, and more threads for the pixels round it, which only look for photons. The threads hold a
 * few frames, and tell each other of all those frames' photons in one word. */
#include "core/formulas/photons.h"
#include "cuda/correct.cuh"

#include <type_traits>

namespace {

constexpr int MOST_THREADS = 384;

/* Readers. Counts stay packed until they are used, so that their loads stay in flight. */
template <int N, int FRAMES_> struct Counts {
  static constexpr int PIXELS = N, FRAMES = FRAMES_;
  using Held = Group<unsigned, N / 2>;
  using Rise = int;

  static __device__ Held read(GfFormat, const void *frames, size_t index) {
    return *(const Held *)((const unsigned short *)frames + index);
  }
  static __device__ Group<unsigned short, N> samples(Held held) {
    Group<unsigned short, N> all;
#pragma unroll
    for (int i = 0; i < N; i++)
      all.at[i] = (unsigned short)(held.at[i / 2] >> (i % 2 * 16));
    return all;
  }
  /* A whole number is over one just when it is over the other. */
  static __device__ Rise rise(double exact) {
    return exact < G_MAXUINT16 ? (int)exact : G_MAXUINT16;
  }
  /* Shifts in whether `now` is a photon. */
  static __device__ unsigned append(unsigned photons, int before, int now, Rise rise) {
    return __funnelshift_l(before + rise - now, photons, 1);
  }
  /* As in core/formulas/photons.h, zeros stand for a sample that none rises over. */
  static __device__ Held complement(Held held) {
#pragma unroll
    for (unsigned &pair : held.at)
      pair = ~pair;
    return held;
  }
};

struct AnySamples : OneOfAny {
  static constexpr int FRAMES = 8;
  using Held = Samples;
  using Rise = double;

  static __device__ Samples samples(Held held) {
    return held;
  }
  static __device__ Rise rise(double exact) {
    return exact;
  }
  static __device__ unsigned append(unsigned photons, double before, double now, Rise rise) {
    return photons << 1 | (now - before > rise);
  }
  static __device__ Held complement(Held held) {
    return {{gf_complement(held.at[0])}};
  }
};

/* In threads, without those round it. */
struct Tile {
  int width, height;

  __host__ __device__ int cells() const {
    return (width + 2) * (height + 2);
  }
  int threads() const {
    return (int)gf_round_up(cells(), 32);
  }
};

struct Tracking {
  FirstPass pass;
  Tile tile;
  int tiles_across;
  /* The last frame, as each thread has seen it. Tiles overlap, and each has its own copy. */
  void *last;
};

/* A thread's place in its tile. The inner ones come first, so that they fill their warps. */
struct Cell {
  int x, y;
  bool is_inner;

  __device__ explicit Cell(Tile tile) {
    int thread = (int)threadIdx.x, on_rim = thread - tile.width * tile.height;
    int on_side = on_rim - 2 * tile.width;
    is_inner = on_rim < 0;
    if (on_side >= 0) {
      x = on_side % 2 ? tile.width : -1;
      y = on_side / 2 - 1;
    } else {
      x = thread % tile.width;
      y = is_inner ? thread / tile.width : on_rim < tile.width ? -1 : tile.height;
    }
  }
};

/* A thread's photons, as FRAMES bits for each of its pixels. */
template <typename Reader>
using Photons = std::conditional_t<Reader::PIXELS * Reader::FRAMES <= 32, unsigned, GfUint64>;

template <typename Reader>
__device__ Photons<Reader> photons_in(const typename Reader::Held (&held)[Reader::FRAMES],
                                      typename Reader::Held last,
                                      const typename Reader::Rise (&rises)[Reader::PIXELS]) {
  Photons<Reader> photons = 0;
#pragma unroll
  for (int j = 0; j < Reader::PIXELS; j++) {
    unsigned own = 0;
#pragma unroll
    for (int i = Reader::FRAMES - 1; i >= 0; i--)
      own = Reader::append(own, Reader::samples(i > 0 ? held[i - 1] : last).at[j],
                           Reader::samples(held[i]).at[j], rises[j]);
    photons |= (Photons<Reader>)own << (j * Reader::FRAMES);
  }
  return photons;
}

/* The same bits for the photons round each pixel. */
template <typename Reader>
__device__ Photons<Reader> photons_round(const Photons<Reader> *own, int pitch) {
  constexpr int NEXT = Reader::FRAMES, LAST = (Reader::PIXELS - 1) * NEXT;
  constexpr Photons<Reader> OF_A_PIXEL = (1U << NEXT) - 1;
  auto beside = [&](int x) { return own[x - pitch] | own[x + pitch]; };
  Photons<Reader> middle = beside(0) | own[0], left = beside(-1) | own[-1],
                  right = beside(1) | own[1];
  return beside(0) | middle << NEXT | middle >> NEXT | (left >> LAST & OF_A_PIXEL) |
         (right & OF_A_PIXEL) << LAST;
}

template <int N, int FRAMES>
__device__ bool has_gain_bits(const Group<unsigned, N> (&held)[FRAMES]) {
  unsigned all = 0;
#pragma unroll
  for (int i = 0; i < FRAMES * N; i++)
    all |= held[i / N].at[i % N];
  return ((all | all << 16) >> 16) > GF_JUNGFRAU_LARGEST_VALUE;
}

/* A Jungfrau's lower gains are rare, and are put right afterwards so that the main loop is short.
 */
template <int N>
__device__ void correct_lower_gains(const FirstPass &pass, size_t pixel, int first, int end) {
  size_t pixels = gf_shape_pixels(&pass.spec.shape);
#pragma unroll 1
  for (size_t index = first * pixels + pixel; index < end * pixels; index += pixels) {
    auto samples = load_group<N>((const unsigned short *)pass.in + index);
#pragma unroll
    for (int j = 0; j < N; j++)
      if (samples.at[j] > GF_JUNGFRAU_LARGEST_VALUE)
        pass.out[index + j] =
            gf_finished(pass.finish, gf_in_lower_gain(&pass.parameters, &pass.maps, pixels,
                                                      pixel + j, samples.at[j]));
  }
}

template <typename Reader, bool HAS_HISTORY>
__global__ void __launch_bounds__(MOST_THREADS, 2)
    track_between_photons(const __grid_constant__ Tracking tracking) {
  constexpr int N = Reader::PIXELS, FRAMES = Reader::FRAMES;
  using Held = typename Reader::Held;
  __shared__ Photons<Reader> told[2][MOST_THREADS];
  const FirstPass &pass = tracking.pass;
  const GfShape &shape = pass.spec.shape;
  const Tile tile = tracking.tile;
  const Cell cell(tile);
  int x = ((int)blockIdx.x % tracking.tiles_across * tile.width + cell.x) * N;
  int y = (int)blockIdx.x / tracking.tiles_across * tile.height + cell.y;
  bool has_cell = (int)threadIdx.x < tile.cells();
  bool has_pixels = has_cell && x >= 0 && x < shape.width && y >= 0 && y < shape.height;
  bool corrects = has_pixels && cell.is_inner;
  int pitch = tile.width + 2, place = (cell.y + 1) * pitch + cell.x + 1;
  unsigned pixels = shape.width * shape.height, pixel = has_pixels ? y * shape.width + x : 0;
  auto index_in = [&](unsigned frame) { return (size_t)frame * pixels + pixel; };

  /* Past the end the last frame is read again, which adds no photon. */
  auto read = [&](int frame) {
    return Reader::read(shape.format, pass.in, index_in(min(frame, pass.frames - 1)));
  };
  Held held[FRAMES];
#pragma unroll
  for (int i = 0; i < FRAMES; i++)
    held[i] = read(i);
  Held *kept = (Held *)tracking.last + (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  Held last = Reader::complement(*kept);
  auto noise = load_group<N>(pass.maps.noise + pixel);
  Calibrations<N> calibrations(pass, corrects ? pixel : 0);
  std::conditional_t<HAS_HISTORY, Windows<N>, NoWindows> windows(pass, corrects ? pixel : 0);
  typename Reader::Rise rises[N];
#pragma unroll
  for (int j = 0; j < N; j++)
    rises[j] = Reader::rise(gf_photon_rise(noise.at[j]));

  for (int done = 0, turn = 0; done < pass.frames; done += FRAMES, turn ^= 1) {
    if (has_cell)
      told[turn][place] = has_pixels ? photons_in<Reader>(held, last, rises) : 0;
    last = held[FRAMES - 1];
    __syncthreads();
    int left = pass.frames - done;
    if (!corrects) {
#pragma unroll
      for (int i = 0; i < FRAMES; i++)
        held[i] = read(done + FRAMES + i);
      continue;
    }
    Photons<Reader> near = photons_round<Reader>(&told[turn][place], pitch);
    bool has_lower_gains = false;
    if constexpr (N > 1)
      has_lower_gains = pass.parameters.has_lower_gains && has_gain_bits(held);
#pragma unroll
    for (int i = 0; i < FRAMES; i++) {
      if (i == left)
        break;
      auto is_near = [&](int j) { return (near >> (j * FRAMES + i) & 1) != 0; };
      auto samples = Reader::samples(held[i]);
      auto values = N > 1 ? calibrations.in_first_gain(samples, is_near)
                          : calibrations.apply(samples, is_near);
      held[i] = read(done + FRAMES + i);
      store_finished(pass, index_in(done + i), windows.apply(values));
    }
    if (has_lower_gains)
      correct_lower_gains<N>(pass, pixel, done, done + min(left, FRAMES));
  }
  *kept = Reader::complement(last);
  if (corrects) {
    calibrations.keep();
    windows.keep();
  }
}

/* Calls `use` with the widest reader for the spec. */
template <typename Use> void with_tile_reader(const GfCorrectSpec &spec, Use use) {
#if !GF_IN_DOUBLE
  bool takes_counts = spec.shape.format == GF_UINT16 && spec.background_frames == 0;
  if (takes_counts && spec.shape.width % 4 == 0)
    return use(Counts<4, 8>());
  if (takes_counts && spec.shape.width % 2 == 0)
    return use(Counts<2, 16>());
#endif
  use(AnySamples());
}

struct Tiling {
  Tile tile;
  int across, down;
};

/* Of the widths whose rows are whole sectors of the cache, the widest that wastes the least. */
Tiling tiling_of(const GfShape &shape, int pixels_a_thread) {
  constexpr int NARROWEST = 16, WIDEST = 32, STEP = 4, HEIGHT = 8;
  static_assert((WIDEST + 2) * (HEIGHT + 2) <= MOST_THREADS);
  int columns = shape.width / pixels_a_thread, width = WIDEST;
  for (int other = WIDEST - STEP; other >= NARROWEST; other -= STEP)
    if (gf_round_up(columns, other) < gf_round_up(columns, width))
      width = other;
  return {
      {width, HEIGHT}, (int)gf_divide_up(columns, width), (int)gf_divide_up(shape.height, HEIGHT)};
}

gboolean make_plan(GfPlan *plan, GError **error) {
  const auto &spec = *(const GfCorrectSpec *)plan->spec;
  if (!spec.skips_neighbors)
    return gf_decline(error, "no pixel heeds its neighbours");
  with_tile_reader(spec, [&](auto reader) {
    using Reader = decltype(reader);
    Tiling tiling = tiling_of(spec.shape, Reader::PIXELS);
    gf_reserve_work(plan, sizeof(typename Reader::Held) * tiling.tile.threads() * tiling.across *
                              tiling.down);
  });
  return TRUE;
}

void run(const GfJob *job) {
  FirstPass pass = first_pass_of(job);
  with_tile_reader(pass.spec, [&](auto reader) {
    using Reader = decltype(reader);
    auto *kernel = track_between_photons<Reader, false>;
    if constexpr (std::is_same_v<Reader, AnySamples>)
      if (pass.spec.background_frames > 0)
        kernel = track_between_photons<Reader, true>;
    Tiling tiling = tiling_of(pass.spec.shape, Reader::PIXELS);
    Tracking tracking = {pass, tiling.tile, tiling.across, gf_work_address(job, 0)};
    kernel<<<tiling.across * tiling.down, tiling.tile.threads(), 0, (cudaStream_t)job->stream>>>(
        tracking);
  });
  cuda_check_launch("the tracking kernel", job->error);
}

} // namespace

const GfCandidate GF_PRECISE(cuda_track) = {&gf_op_calibrate, "tiled", GF_PRECISION,
                                            make_plan,        run,     nullptr};
