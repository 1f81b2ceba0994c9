/* A thread transforms a pixel's samples in its registers, so the window and the conversion take no
 * pass of their own. */
#include "cuda/time/movie.cuh"

namespace {

static_assert(!GF_IN_DOUBLE);
constexpr int THREADS = 128;

template <GfFormat FORMAT, int N>
__global__ void __launch_bounds__(THREADS)
    transform_pixels(const __grid_constant__ Movie movie, const GfComplex *__restrict__ weights,
                     GfComplex *out) {
  size_t pixel = (size_t)blockIdx.x * THREADS + threadIdx.x;
  if (pixel >= movie.pixels)
    return;
  GfComplex x[N];
  UNROLLED for (int t = 0; t < N; t++) x[t] = load_sample<FORMAT>(movie, t * movie.pixels + pixel);
  UNROLLED for (int t = 0; t < N; t++) x[t] = gf_multiply(x[t], weights[t]);
  dft(x);
  UNROLLED for (int k = 0; k < N; k++) out[k * movie.pixels + pixel] = x[k];
}

} // namespace

gboolean spectra_take_length(int frames) {
  return frames == 16 || frames == 32 || frames == 64;
}

void launch_spectra(const Movie *movie, const GfComplex64 *weights, GfComplex64 *out,
                    cudaStream_t stream) {
  with_format(*movie, [&](auto format) {
    constexpr GfFormat FORMAT = format.value;
    auto *kernel = movie->frames == 16   ? transform_pixels<FORMAT, 16>
                   : movie->frames == 32 ? transform_pixels<FORMAT, 32>
                                         : transform_pixels<FORMAT, 64>;
    kernel<<<gf_divide_up(movie->pixels, THREADS), THREADS, 0, stream>>>(*movie, weights, out);
  });
}
