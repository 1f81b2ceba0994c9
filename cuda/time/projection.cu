/* A thread holds a pixel's samples in double, and takes the components out of them one by one. So
 * the frames are read once and written once. */
#include "cuda/time/movie.cuh"

namespace {

static_assert(GF_IN_DOUBLE);
/* Complex samples alone take 128 registers. */
constexpr int THREADS = 128, BLOCKS_A_MULTIPROCESSOR = 3;

using Samples = GfComplex[SVD_SIDE];

/* vectorᴴ·samples */
template <bool IS_COMPLEX> DEVICE GfComplex component_of(const Samples &x, const Samples &vector) {
  GfComplex by_real = {}, by_imaginary = {};
  UNROLLED for (int t = 0; t < SVD_SIDE; t++) {
    GfComplex entry = vector[t];
    by_real = add_scaled(by_real, x[t], entry.re);
    by_imaginary = add_scaled(by_imaginary, times_minus_i(x[t]), entry.im);
  }
  return IS_COMPLEX ? gf_add(by_real, by_imaginary) : gf_complex(by_real.re, 0);
}

template <bool IS_COMPLEX>
DEVICE void subtract(Samples &x, const Samples &vector, GfComplex component) {
  UNROLLED for (int t = 0; t < SVD_SIDE; t++) {
    GfComplex entry = vector[t];
    if constexpr (IS_COMPLEX)
      x[t] = add_scaled(add_scaled(x[t], component, -entry.re), times_minus_i(component), entry.im);
    else
      x[t].re = fma(component.re, -entry.re, x[t].re);
  }
}

template <GfFormat FORMAT, GfFormat OUT_FORMAT>
__global__ void __launch_bounds__(THREADS, BLOCKS_A_MULTIPROCESSOR)
    project(const __grid_constant__ Movie movie, const __grid_constant__ Projection projection) {
  constexpr bool IS_COMPLEX = FORMAT == GF_COMPLEX64;
  size_t pixel = (size_t)blockIdx.x * THREADS + threadIdx.x;
  GfComplex64 samples[SVD_SIDE];
  UNROLLED for (int t = 0; t < SVD_SIDE; t++) samples[t] =
      piece_or_zeros<FORMAT>(movie, t, pixel)[0];

  __shared__ Samples vectors[SVD_SIDE];
  int needed = projection.gives_components ? movie.frames : projection.removed;
  for (int i = (int)threadIdx.x; i < needed * SVD_SIDE; i += THREADS)
    vectors[i / SVD_SIDE][i % SVD_SIDE] = projection.vectors[i];
  __syncthreads();
  if (pixel >= movie.pixels)
    return;

  bool is_whole = true;
  UNROLLED for (int t = 0; t < SVD_SIDE; t++) is_whole &= has_data(movie, t, samples[t]);
  Samples x;
  UNROLLED for (int t = 0; t < SVD_SIDE; t++) x[t] =
      gf_complex(is_whole ? samples[t].re : NAN, is_whole ? samples[t].im : NAN);

  if (projection.gives_components) {
    for (int j = projection.removed; j < movie.frames; j++)
      gf_store(OUT_FORMAT, projection.out, (j - projection.removed) * movie.pixels + pixel,
               component_of<IS_COMPLEX>(x, vectors[j]));
    return;
  }
  for (int j = 0; j < projection.removed; j++) {
    GfComplex component = component_of<IS_COMPLEX>(x, vectors[j]);
    /* This makes the compiler read the vector again, which it has no registers to keep. */
    __syncwarp();
    subtract<IS_COMPLEX>(x, vectors[j], component);
  }
  UNROLLED for (int t = 0; t < SVD_SIDE; t++) {
    if (t < movie.frames)
      gf_store(OUT_FORMAT, projection.out, t * movie.pixels + pixel, x[t]);
  }
}

} // namespace

void launch_projection(const Movie *movie, const Projection *projection, cudaStream_t stream) {
  with_format(*movie, [&](auto format) {
    constexpr GfFormat FORMAT = format.value;
    constexpr GfFormat NARROW = FORMAT == GF_COMPLEX64 ? GF_COMPLEX64 : GF_FLOAT32,
                       WIDE = FORMAT == GF_COMPLEX64 ? GF_COMPLEX128 : GF_FLOAT64;
    auto *kernel =
        projection->precision == GF_DOUBLE ? project<FORMAT, WIDE> : project<FORMAT, NARROW>;
    kernel<<<gf_divide_up(movie->pixels, THREADS), THREADS, 0, stream>>>(*movie, *projection);
  });
}
