/* The clutter filter, the transform along time and the band in one kernel, which reads the frames
 * once and writes only the result. */
#include "cuda/time/mending.cuh"
#include "cuda/time/moments.cuh"
#include "cuda/time/series.cuh"

namespace {

constexpr int WARPS = 4, THREADS = WARPS * WARP, BLOCK_PIXELS = WARPS * WARP_PIXELS;
/* Blocks make their tables once, and then take pixels until none are left. */
constexpr int BLOCKS_A_MULTIPROCESSOR = 3, MOST_BLOCKS = 384;
static_assert(MOST_BLOCKS <= MOST_NOTING_BLOCKS && GF_MOST_DOPPLER_FRAMES <= THREADS);

DEVICE bool holds(GfBinRange range, int bin) {
  return bin >= range.first && bin < range.end;
}

template <typename Real> DEVICE Real sum_over_sharers(Real own) {
  own += __shfl_xor_sync(~0U, own, 1);
  return own + __shfl_xor_sync(~0U, own, 2);
}

/* What a block knows of the band, in shared memory. */
template <GfFormat FORMAT, int N> struct Filter {
  using Removal = Clutter<FORMAT == GF_COMPLEX64, N>;
  using Transform = SharedTransform<N>;
  static constexpr int SAMPLES = Transform::SAMPLES;
  using Series = GfComplex[SAMPLES];

  Transform transform;
  /* Of each lane's results. */
  int is_in_band[SAMPLES][SHARERS];
  double weights[SAMPLES][SHARERS];

  static size_t shared_bytes(const Band &band) {
    return Removal::count_groups(band) * sizeof(typename Removal::Group);
  }

  DEVICE static typename Removal::Group *groups() {
    extern __shared__ double clutter_groups[];
    return (typename Removal::Group *)clutter_groups;
  }

  DEVICE void tabulate(const Band &band) {
    Removal::tabulate(band, groups());
    if (threadIdx.x < N) {
      int i = (int)threadIdx.x / SHARERS, sharer = lane_term(), bin = Transform::bin(i, sharer);
      transform.tabulate(band, i, sharer);
      is_in_band[i][sharer] = holds(band.bins.ranges[0], bin) || holds(band.bins.ranges[1], bin);
      weights[i][sharer] = weight_of(band.bins, bin);
    }
    __syncthreads();
  }

  /* By a whole warp: a pixel's result, from its samples. The moments are in double, since the
   * power itself may be out of a float's range. */
  DEVICE float reduce(const GfBandParameters &bins, Series &z) const {
    transform.run(z);
    if (bins.moment == GF_MOMENT_POWER) {
      float power = 0;
      UNROLLED for (int i = 0; i < SAMPLES; i++) power +=
          is_in_band[i][lane_term()] ? fmaf(z[i].re, z[i].re, z[i].im * z[i].im) : 0;
      return sum_over_sharers(power);
    }
    double power = 0, weighted = 0;
    UNROLLED for (int i = 0; i < SAMPLES; i++) {
      double re = z[i].re, im = z[i].im;
      double density = is_in_band[i][lane_term()] ? fma(re, re, im * im) : 0;
      power += density;
      weighted = fma(weights[i][lane_term()], density, weighted);
    }
    return moment_of(bins, sum_over_sharers(power), sum_over_sharers(weighted));
  }
};

DEVICE unsigned first_pixel_of_warp() {
  return blockIdx.x * BLOCK_PIXELS + threadIdx.x / WARP * WARP_PIXELS;
}

/* Lanes past the end take the last pixel again, and store nothing. */
DEVICE size_t pixel_to_load(const Movie &movie, unsigned first, int which) {
  return min(first + which * TILE_SIDE + lane_row(), (unsigned)movie.pixels - 1);
}

template <GfFormat FORMAT, int N>
__global__ void __launch_bounds__(THREADS, BLOCKS_A_MULTIPROCESSOR)
    map_band(const __grid_constant__ Movie movie, const __grid_constant__ Band band,
             const __grid_constant__ Gaps gaps, float *map) {
  using Removal = typename Filter<FORMAT, N>::Removal;
  constexpr int SAMPLES = N / SHARERS;
  constexpr bool LOADS_AHEAD = N <= SVD_SIDE; /* for more, there are no registers */
  __shared__ Filter<FORMAT, N> filter;
  Piece<FORMAT> next[PIXELS_A_LANE][SAMPLES];
  auto load = [&](unsigned first) {
    size_t start = lane_term() * movie.pixels;
    size_t own[] = {start + pixel_to_load(movie, first, 0), start + pixel_to_load(movie, first, 1)};
    UNROLLED for (size_t i = 0; i < SAMPLES; i++) {
      UNROLLED for (int p = 0; p < PIXELS_A_LANE; p++) next[p][i] =
          Piece<FORMAT>::load(movie, own[p] + i * SHARERS * movie.pixels);
    }
  };
  unsigned first = first_pixel_of_warp(), step = gridDim.x * BLOCK_PIXELS;
  if (LOADS_AHEAD)
    load(first);
  filter.tabulate(band);
  bool has_gaps = false;
  for (; first < movie.pixels; first += step) {
    if (!LOADS_AHEAD)
      load(first);
    GfComplex z[PIXELS_A_LANE][N / SHARERS];
    bool is_whole[PIXELS_A_LANE];
    UNROLLED for (int p = 0; p < PIXELS_A_LANE; p++) {
      bool is_flawed = false;
      UNROLLED for (int i = 0; i < SAMPLES; i++) {
        z[p][i] = next[p][i][0];
        is_flawed |= !has_data(movie, z[p][i]);
      }
      is_whole[p] = !in_any_sharer(is_flawed);
      has_gaps |= !is_whole[p];
    }
    if (LOADS_AHEAD && first + step < movie.pixels)
      load(first + step);
    auto widened = [&](int p, int i) { return GfComplex128{z[p][i].re, z[p][i].im}; };
    if (int groups = Removal::count_groups(band); groups > 0)
      Removal::remove(filter.groups(), groups, widened, z);
    UNROLLED for (int p = 0; p < PIXELS_A_LANE; p++) {
      float result = filter.reduce(band.bins, z[p]);
      unsigned pixel = first + p * TILE_SIDE + lane_row();
      if (pixel >= movie.pixels || lane_term() > 0)
        continue;
      map[pixel] = is_whole[p] ? result : NAN;
      if (gaps.counts)
        gaps.is_whole(pixel) = is_whole[p];
    }
  }
  has_gaps = __syncthreads_or(has_gaps);
  if (gaps.counts && threadIdx.x == 0)
    gaps.notes().block_has_gaps[blockIdx.x] = has_gaps;
}

/* By a whole warp, whose lanes each fetch a frame: the pixel's samples, for the lanes where
 * `keeps` holds. */
template <GfFormat FORMAT, int N>
DEVICE void fetch_filled(const Movie &movie, const Gaps &gaps, const GfDataSum (&in_frames)[N],
                         size_t pixel, bool keeps, GfComplex128 (&samples)[N / SHARERS]) {
  constexpr int FRAMES = N < WARP ? N : WARP;
  UNROLLED for (int first = 0; first < N; first += WARP) {
    int frame = (first + (int)threadIdx.x % WARP) % N;
    GfComplex128 own = gaps.filled_sample<FORMAT>(movie, frame, pixel, in_frames[frame]);
    UNROLLED for (int t = 0; t < FRAMES; t += SHARERS) {
      GfComplex128 z = {__shfl_sync(~0U, own.re, t + lane_term()),
                        __shfl_sync(~0U, own.im, t + lane_term())};
      if (keeps)
        samples[(first + t) / SHARERS] = z;
    }
  }
}

/* The filter is linear, so it makes no difference that the gaps are filled before it. */
template <GfFormat FORMAT, int N>
__global__ void __launch_bounds__(THREADS)
    mend_map(const __grid_constant__ Movie movie, const __grid_constant__ Band band,
             const __grid_constant__ Gaps gaps, float *map) {
  using Removal = typename Filter<FORMAT, N>::Removal;
  __shared__ Filter<FORMAT, N> filter;
  __shared__ GfDataSum in_frames[N];
  if (!gaps.are_anywhere())
    return;
  if (threadIdx.x < N) {
    in_frames[threadIdx.x] = gaps.valid_in((int)threadIdx.x);
    if (blockIdx.x == 0)
      gaps.report(movie, in_frames[threadIdx.x]);
  }
  filter.tabulate(band);
  for (unsigned first = first_pixel_of_warp(); first < movie.pixels;
       first += gridDim.x * BLOCK_PIXELS) {
    unsigned own = first + threadIdx.x % WARP;
    unsigned flawed =
        __ballot_sync(~0U, own < first + WARP_PIXELS && own < movie.pixels && !gaps.is_whole(own));
    if (!flawed)
      continue;
    GfComplex128 x[PIXELS_A_LANE][N / SHARERS] = {};
    UNROLLED for (int p = 0; p < PIXELS_A_LANE; p++) {
      _Pragma("unroll 1") for (int row = 0; row < TILE_SIDE; row++) {
        if (int place = p * TILE_SIDE + row; flawed >> place & 1)
          fetch_filled<FORMAT>(movie, gaps, in_frames, first + place, row == lane_row(), x[p]);
      }
    }
    GfComplex z[PIXELS_A_LANE][N / SHARERS];
    Removal::remove(
        filter.groups(), Removal::count_groups(band), [&](int p, int i) { return x[p][i]; }, z);
    UNROLLED for (int p = 0; p < PIXELS_A_LANE; p++) {
      float result = filter.reduce(band.bins, z[p]);
      if (int place = p * TILE_SIDE + lane_row(); flawed >> place & 1 && lane_term() == 0)
        map[first + place] = result;
    }
  }
}

} // namespace

gsize mending_scratch_bytes(gsize pixels) {
  return sizeof(GapNotes) + pixels * sizeof(bool);
}

void launch_band(const Movie *movie, const Band *band, const Mending *mending, float *map,
                 cudaStream_t stream) {
  Gaps gaps = {*mending, (int)MIN(gf_divide_up(movie->pixels, BLOCK_PIXELS), MOST_BLOCKS)};
  with_shape(*movie, [&](auto format, auto length) {
    constexpr GfFormat FORMAT = format.value;
    constexpr int N = length.value;
    size_t shared = Filter<FORMAT, N>::shared_bytes(*band);
    map_band<FORMAT, N><<<gaps.blocks, THREADS, shared, stream>>>(*movie, *band, gaps, map);
    if (!gaps.counts)
      return;
    sum_valid_samples<FORMAT><<<dim3(PARTS_A_FRAME, N), SUMMING_THREADS, 0, stream>>>(*movie, gaps);
    mend_map<FORMAT, N><<<gaps.blocks, THREADS, shared, stream>>>(*movie, *band, gaps, map);
  });
}
