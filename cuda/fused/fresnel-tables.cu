/* For a lengthened line the table is the transform of H's impulse response, laid out periodically
 * from -(n - 1) to n - 1. Both are even, so each transform is a sum of cosines. */
#include "core/formulas/optics.h"
#include "core/formulas/retrieve.h"
#include "core/shape.h"
#include "cuda/fused/fresnel-tables.h"

namespace {

constexpr int WARP = 32, THREADS = 128;

struct Axes {
  FresnelAxis of[2];
};

__device__ void store_entry(const FresnelAxis &axis, int k, GfComplex h) {
  gf_store(axis.format, axis.table, axis.is_paired ? gf_paired_place(k, axis.length) : k,
           axis.goes_back ? gf_conjugate(h) : h);
}

__global__ void tabulate_factors(GfOptics optics, const __grid_constant__ Axes axes) {
  const FresnelAxis &axis = axes.of[blockIdx.y];
  int k = (int)(blockIdx.x * THREADS + threadIdx.x);
  if (k >= axis.samples)
    return;
  GfComplex h = gf_fresnel_factor(&optics, k, axis.samples, axis.pixel_size);
  if (axis.length == axis.samples)
    store_entry(axis, k, h);
  else
    axis.scratch[k] = h;
}

/* The sum over j of terms[j] * cos(2 pi j m / period), by a whole warp. Stepping from one
 * cosine to the next is quicker than making each `afresh`, but costs a double four digits. */
__device__ GfComplex sum_cosines(const GfComplex *terms, int count, int m, int period,
                                 bool afresh) {
  int lane = (int)threadIdx.x % WARP;
  GfComplex phasor = gf_phasor((double)lane * m / period);
  GfComplex step = gf_phasor((double)WARP * m / period), sum = gf_complex(0, 0);
  for (int j = lane; j < count; j += WARP) {
    if (afresh)
      phasor = gf_phasor((double)(j * m % period) / period);
    sum = gf_add(sum, gf_scale(terms[j], phasor.re));
    phasor = gf_multiply(phasor, step);
  }
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    sum = gf_add(sum, gf_complex(__shfl_xor_sync(~0U, sum.re, distance),
                                 __shfl_xor_sync(~0U, sum.im, distance)));
  return sum;
}

template <bool TO_RESPONSE> __global__ void transform_even(const __grid_constant__ Axes axes) {
  const FresnelAxis &axis = axes.of[blockIdx.y];
  int n = axis.samples, period = TO_RESPONSE ? n : axis.length;
  int m = (int)(blockIdx.x * THREADS + threadIdx.x) / WARP;
  if (axis.length == n || m >= gf_folded_length(period))
    return;
  GfComplex *response = axis.scratch + n;
  GfComplex sum = sum_cosines(TO_RESPONSE ? axis.scratch : response, n, m, period,
                              axis.format == GF_COMPLEX128);
  if (threadIdx.x % WARP != 0)
    return;
  int mirror = (period - m) % period;
  if constexpr (TO_RESPONSE) {
    response[m] = response[mirror] = sum;
  } else {
    GfComplex both_sides = gf_scale(gf_subtract(gf_scale(sum, 2), response[0]), 1.0 / period);
    store_entry(axis, m, both_sides);
    store_entry(axis, mirror, both_sides);
  }
}

} // namespace

gboolean tabulate_fresnel(const GfOptics *optics, const FresnelAxis axes[2], gpointer stream,
                          GError **error) {
  auto *queue = (cudaStream_t)stream;
  Axes both = {{axes[0], axes[1]}};
  int samples = MAX(axes[0].samples, axes[1].samples), length = MAX(axes[0].length, axes[1].length);
  auto warp_for_each = [](int period) {
    return dim3(gf_divide_up(gf_folded_length(period), THREADS / WARP), 2);
  };
  tabulate_factors<<<dim3(gf_divide_up(samples, THREADS), 2), THREADS, 0, queue>>>(*optics, both);
  if (axes[0].length > axes[0].samples || axes[1].length > axes[1].samples) {
    transform_even<true><<<warp_for_each(samples), THREADS, 0, queue>>>(both);
    transform_even<false><<<warp_for_each(length), THREADS, 0, queue>>>(both);
  }
  return cuda_check_launch("the kernels that tabulate H", error);
}
