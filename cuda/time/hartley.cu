/* The clutter filter, the window and Hartley's transform of real frames, as one matrix. It is
 * applied in single precision, like the propagation that follows, but to the differences from the
 * first frame. So what stands still costs no digits. */
#include "cuda/time/moments.cuh"
#include "cuda/time/tiles.cuh"

namespace {

constexpr int THREADS = 128, PIXELS_A_THREAD = 2;

/* A warp takes a bin, and a lane every 32nd frame. The first frame gets the sum of all weights. */
__global__ void weigh_frames(const __grid_constant__ Band band, int n, float *matrix) {
  int place = (int)blockIdx.x, lane = (int)threadIdx.x, below = count_bins(band.bins.ranges[0]);
  int bin = band.bins.ranges[place >= below].first + (place < below ? place : place - below);
  auto weight = [&](int t) {
    double sine = 0, cosine = 0;
    sincospi(2.0 * (bin * t) / n, &sine, &cosine);
    return t < n ? band.weights[t] * (cosine + sine) : 0;
  };
  double early = weight(lane), late = weight(lane + WARP);
  for (int j = 0; j < band.removed; j++) {
    double entry = band.vectors[j * SVD_SIDE + lane].re;
    early -= entry * sum_over_warp(entry * early);
  }
  double all = sum_over_warp(early + late);
  if (lane < n)
    matrix[place * n + lane] = (float)(lane == 0 ? all : early);
  if (lane + WARP < n)
    matrix[place * n + lane + WARP] = (float)late;
}

/* COUNT divides the pixels. */
template <GfFormat FORMAT, int N, int COUNT>
__global__ void __launch_bounds__(THREADS)
    mix_frames(const __grid_constant__ Movie movie, const float4 *matrix, int bins, float *out) {
  struct alignas(COUNT * sizeof(float)) Neighbours {
    float of[COUNT];
  };
  size_t own = ((size_t)blockIdx.x * THREADS + threadIdx.x) * COUNT;
  size_t pixel = own < movie.pixels ? own : 0;
  Piece<FORMAT, COUNT> pieces[N];
  UNROLLED for (int t = 0; t < N; t++) pieces[t] =
      Piece<FORMAT, COUNT>::load(movie, t * movie.pixels + pixel);
  __shared__ float4 weights[N * N / 4];
  for (int i = (int)threadIdx.x; i < bins * N / 4; i += THREADS)
    weights[i] = matrix[i];
  __syncthreads();

  float x[COUNT][N];
  UNROLLED for (int p = 0; p < COUNT; p++) {
    UNROLLED for (int t = 0; t < N; t++) x[p][t] = pieces[t][p].re - (t > 0 ? x[p][0] : 0);
  }
  for (int bin = 0; bin < bins; bin++) {
    Neighbours sums = {};
    UNROLLED for (int t = 0; t < N; t += 4) {
      float4 w = weights[(bin * N + t) / 4];
      UNROLLED for (int p = 0; p < COUNT; p++) {
        float two = fmaf(w.y, x[p][t + 1], fmaf(w.x, x[p][t], sums.of[p]));
        sums.of[p] = fmaf(w.w, x[p][t + 3], fmaf(w.z, x[p][t + 2], two));
      }
    }
    if (own < movie.pixels)
      *(Neighbours *)(out + bin * movie.pixels + own) = sums;
  }
}

__global__ void __launch_bounds__(THREADS)
    sum_bins(const float *frames, size_t pixels, const __grid_constant__ GfBandParameters bins,
             float *map) {
  size_t pixel = (size_t)blockIdx.x * THREADS + threadIdx.x;
  if (pixel >= pixels)
    return;
  double power = 0, weighted = 0;
  for (GfBinRange range : bins.ranges) {
    _Pragma("unroll 8") for (int bin = range.first; bin < range.end; bin++, frames += pixels) {
      double density = __ldcs(frames + pixel);
      power += density;
      weighted = fma(weight_of(bins, bin), density, weighted);
    }
  }
  map[pixel] = moment_of(bins, power, weighted);
}

} // namespace

void launch_hartley_frames(const Movie *movie, const Band *band, float *matrix, float *frames,
                           cudaStream_t stream) {
  int bins = count_all_bins(&band->bins);
  weigh_frames<<<bins, WARP, 0, stream>>>(*band, movie->frames, matrix);
  with_shape(*movie, [&](auto format, auto length) {
    constexpr GfFormat FORMAT = format.value;
    if constexpr (FORMAT != GF_COMPLEX64) {
      int count = movie->pixels % PIXELS_A_THREAD == 0 ? PIXELS_A_THREAD : 1;
      auto *kernel = count > 1 ? mix_frames<FORMAT, length.value, PIXELS_A_THREAD>
                               : mix_frames<FORMAT, length.value, 1>;
      size_t blocks = gf_divide_up(movie->pixels / count, THREADS);
      kernel<<<blocks, THREADS, 0, stream>>>(*movie, (const float4 *)matrix, bins, frames);
    }
  });
}

void launch_sum_of_bins(const float *frames, gsize pixels, const GfBandParameters *bins, float *map,
                        cudaStream_t stream) {
  sum_bins<<<gf_divide_up(pixels, THREADS), THREADS, 0, stream>>>(frames, pixels, *bins, map);
}
