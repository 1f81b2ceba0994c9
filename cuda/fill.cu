/* gf_op_fill of a camera's frames. One kernel copies them, four samples at a time, and marks the
 * gaps. Another fills those all at once, so that no copy waits for a gap's neighbours.
 *
 * Raw frames go through their flat field on the way. */
#include "core/job.h"
#include "core/kernels/fill.h"
#include "cuda/launch.cuh"

namespace {

constexpr int QUAD = 4;

struct alignas(QUAD * sizeof(float)) Quad {
  float each[QUAD];
};

/* A byte for each quad, with a bit for each of its gaps. */
using Marks = unsigned long long;

/* The work area has each frame's marks, and before them its GfFrameGaps. */
struct Filling : GfFill {
  const GfFlatField *flat_field; /* or null */
  Marks *marks;
};

__host__ __device__ size_t marks_a_frame(const GfShape &shape) {
  return gf_divide_up(gf_shape_pixels(&shape), QUAD * sizeof(Marks));
}

template <GfFormat FORMAT> struct CopyQuads {
  using Arguments = Filling;
  static constexpr GfFormat KNOWN = FORMAT; /* clang-tidy does not know the parameter's value */
  static constexpr unsigned FORMATS = GF_FOR(FORMAT);
  static constexpr int ITEMS = 4, TERMS = 2;

  static __device__ Quad read(const Filling &k, GfAt at) {
    struct alignas(QUAD * gf_format_size(FORMAT)) Samples {
      char bytes[QUAD * gf_format_size(FORMAT)];
    };
    Samples samples = ((const Samples *)k.in)[gf_item(&k.grid, at)];
    Quad quad;
#pragma unroll
    for (int i = 0; i < QUAD; i++)
      quad.each[i] = gf_load_data(KNOWN, &samples, i, &k.limit).re;
    if (k.flat_field)
#pragma unroll
      for (int i = 0; i < QUAD; i += 2) {
        float4 maps = __ldg((const float4 *)(k.flat_field + (size_t)at.x * QUAD + i));
        quad.each[i] = gf_flat_fielded({maps.x, maps.y}, quad.each[i]);
        quad.each[i + 1] = gf_flat_fielded({maps.z, maps.w}, quad.each[i + 1]);
      }
    return quad;
  }

  static __device__ void add(const Filling &k, GfAt at, Quad quad, double *sums) {
    float mean = 0; /* since their sum might overflow */
    unsigned gaps = 0;
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
      bool is_gap = !isfinite(quad.each[i]);
      gaps |= (unsigned)is_gap << i;
      mean += is_gap ? 0 : quad.each[i] / QUAD;
    }
    ((Quad *)k.out)[gf_item(&k.grid, at)] = quad;
    ((unsigned char *)(k.marks + at.frame * marks_a_frame(k.shape)))[at.x] = gaps;
    sums[0] += (double)mean * QUAD;
    sums[1] += QUAD - __popc(gaps);
  }

  static __device__ void total(const Filling &k, int frame, const double *sums) {
    const double terms[GF_FILL_TERMS] = {sums[0], 0, sums[1], 0};
    fill_narrow_gaps_total(&k, frame, terms);
  }
};

template <GfFormat FORMAT> struct FillMarked {
  using Arguments = Filling;
  static constexpr int ITEMS = 1, TERMS = 0;

  static __device__ void run(const Filling &k, GfAt at) {
    GfShape shape = k.shape;
    shape.format = FORMAT;
    const char *frame = k.in + at.frame * gf_shape_frame_bytes(&shape);
    for (Marks marks = k.marks[gf_item(&k.grid, at)]; marks; marks &= marks - 1) {
      unsigned bit = __ffsll((long long)marks) - 1;
      unsigned pixel = (at.x * (unsigned)sizeof(Marks) + bit / 8) * QUAD + bit % 8;
      GfComplex mean = gf_mean_round_corrected_gap(&shape, frame, pixel, &k.limit, k.flat_field);
      if (gf_is_gap(mean))
        mean = gf_data_mean(k.found[at.frame].valid);
      ((float *)k.out)[at.frame * gf_shape_pixels(&shape) + pixel] = mean.re;
    }
  }
};

template <GfFormat FORMAT> void launch_if(const GfJob *job, Filling k) {
  if (k.shape.format != FORMAT)
    return;
  GfLaunch launch = {};
  launch.arguments = &k;
  launch.sums = gf_work(job, job->plan->sums);
  launch.grid = k.grid = {(int)(gf_shape_pixels(&k.shape) / QUAD), 1, job->frames, FORMAT};
  launch_for<CopyQuads<FORMAT>, FORMAT>((cudaStream_t)job->stream, launch);
  launch.grid.width = k.grid.width = (int)marks_a_frame(k.shape);
  launch_for<FillMarked<FORMAT>, FORMAT>((cudaStream_t)job->stream, launch);
}

void run(const GfJob *job) {
  Filling k = {};
  k.shape = *(const GfShape *)job->plan->spec;
  k.in = (const char *)gf_span_address(job->in);
  k.out = gf_span_address(job->out);
  k.found = (GfFrameGaps *)gf_span_address(job->work);
  k.counts = (GfGapCounts *)gf_span_address(job->gap_counts);
  k.limit = job->limit;
  k.flat_field = (const GfFlatField *)gf_span_address(job->flat_field);
  k.marks = (Marks *)(k.found + k.shape.batch);
  launch_if<GF_UINT8>(job, k);
  launch_if<GF_UINT16>(job, k);
  launch_if<GF_INT16>(job, k);
  launch_if<GF_FLOAT32>(job, k);
  cuda_check_launch("the filling kernels", job->error);
}

gboolean make_plan(GfPlan *plan, GError **error) {
  const auto &shape = *(const GfShape *)plan->spec;
  if (!gf_flat_field_takes(shape.format) || shape.precision != GF_SINGLE)
    return gf_decline(error, "it is for real samples that a float holds, in single precision");
  if (gf_shape_pixels(&shape) % QUAD != 0)
    return gf_decline(error, "4 does not divide a frame's pixels");
  gf_reserve_work(plan, shape.batch * (sizeof(GfFrameGaps) + marks_a_frame(shape) * sizeof(Marks)));
  gf_reserve_sums(plan, gf_shape_pixels(&shape), shape.batch, CopyQuads<GF_UINT8>::TERMS);
  plan->overlaps = TRUE;
  return TRUE;
}

} // namespace

const GfCandidate cuda_fill = {&gf_op_fill, "quads", GF_UNSTATED, make_plan, run, nullptr};
