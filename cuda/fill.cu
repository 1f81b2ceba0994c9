/* gf_op_fill of a camera's frames, four samples at a time. Raw ones go through their flat field on
 * the way, so that a dead pixel costs one pass and not two. */
#include "core/composites/fill.h"
#include "cuda/launch.cuh"

namespace {

constexpr int QUAD = 4;

struct alignas(QUAD * sizeof(float)) Quad {
  float each[QUAD];
};

struct QuadFill : GfFill {
  const GfFlatField *flat_field; /* or null */
};

template <GfFormat FORMAT> struct FillQuads {
  using Arguments = QuadFill;
  static constexpr unsigned FORMATS = GF_FOR(FORMAT);
  static constexpr int ITEMS = 4, TERMS = GF_FILL_TERMS;

  /* Samples with no data are NaN. */
  static __device__ Quad read(const QuadFill &k, GfAt at) {
    struct alignas(QUAD * gf_format_size(FORMAT)) Samples {
      char bytes[QUAD * gf_format_size(FORMAT)];
    };
    Samples samples = ((const Samples *)k.in)[gf_item(&k.grid, at)];
    Quad quad;
#pragma unroll
    for (int i = 0; i < QUAD; i++)
      quad.each[i] = gf_load_data(FORMAT, &samples, i, &k.limit).re;
    if (k.flat_field)
#pragma unroll
      for (int i = 0; i < QUAD; i += 2) {
        float4 maps = __ldg((const float4 *)(k.flat_field + (size_t)at.x * QUAD + i));
        quad.each[i] = gf_flat_fielded({maps.x, maps.y}, quad.each[i]);
        quad.each[i + 1] = gf_flat_fielded({maps.z, maps.w}, quad.each[i + 1]);
      }
    return quad;
  }

  /* `gaps` has a bit for each. Returns how many of them have no valid neighbour. */
  static __device__ __noinline__ int mend(const QuadFill &k, int first, int frame, unsigned gaps) {
    GfShape shape = k.shape;
    shape.format = FORMAT;
    int wide_gaps = 0;
    for (; gaps; gaps &= gaps - 1) {
      unsigned pixel = first + __ffs((int)gaps) - 1;
      GfComplex mean = gf_mean_round_corrected_gap(
          &shape, k.in + frame * gf_shape_frame_bytes(&shape), pixel, &k.limit, k.flat_field);
      ((float *)k.out)[frame * gf_shape_pixels(&shape) + pixel] = mean.re;
      wide_gaps += gf_is_gap(mean);
    }
    return wide_gaps;
  }

  static __device__ void add(const QuadFill &k, GfAt at, Quad quad, double *sums) {
    float mean = 0; /* since their sum might overflow */
    unsigned gaps = 0;
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
      bool is_gap = !isfinite(quad.each[i]);
      gaps |= (unsigned)is_gap << i;
      mean += is_gap ? 0 : quad.each[i] / QUAD;
    }
    ((Quad *)k.out)[gf_item(&k.grid, at)] = quad;
    sums[0] += (double)mean * QUAD;
    sums[2] += QUAD - __popc(gaps);
    if (gaps)
      sums[3] += mend(k, at.x * QUAD, at.frame, gaps);
  }

  static __device__ void total(const QuadFill &k, int frame, const double *sums) {
    fill_narrow_gaps_total(&k, frame, sums);
  }
};

template <GfFormat FORMAT> void launch_if(const GfJob *job, QuadFill k) {
  if (k.shape.format != FORMAT)
    return;
  GfLaunch launch = {};
  launch.arguments = &k;
  launch.grid = k.grid;
  launch.sums = gf_work(job, job->plan->sums);
  launch_for<FillQuads<FORMAT>, FORMAT>((cudaStream_t)job->stream, launch);
}

void run(const GfJob *job) {
  QuadFill k = {gf_fill_arguments(job), (const GfFlatField *)gf_span_address(job->flat_field)};
  gf_resolve_arrays(&k, offsetof(GfFill, grid) / sizeof(GfSpan));
  k.grid.width /= QUAD;
  launch_if<GF_UINT8>(job, k);
  launch_if<GF_UINT16>(job, k);
  launch_if<GF_INT16>(job, k);
  launch_if<GF_FLOAT32>(job, k);
  if (cuda_check_launch("the filling kernel", job->error))
    gf_fill_wide_gaps(job);
}

gboolean make_plan(GfPlan *plan, GError **error) {
  const auto *shape = (const GfShape *)plan->spec;
  if (!gf_flat_field_takes(shape->format) || shape->precision != GF_SINGLE)
    return gf_decline(error, "it is for real samples that a float holds, in single precision");
  if (gf_shape_pixels(shape) % QUAD != 0)
    return gf_decline(error, "4 does not divide a frame's pixels");
  gf_fill_plan(plan);
  return TRUE;
}

} // namespace

const GfCandidate cuda_fill = {&gf_op_fill, "quads", GF_UNSTATED, make_plan, run, nullptr};
