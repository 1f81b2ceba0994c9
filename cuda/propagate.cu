/* Propagation: on the fused kernels where they cover the frame, and else by cuFFT, between passes
 * that pad, multiply and cut out. */
#include "core/formulas/chirps.h"
#include "cuda/field-steps.cuh"
#include "cuda/fused/fused.h"
#include "cuda/optics.h"
#include "cuda/transform.h"

namespace {

struct State {
  Fused *fused;
  Transform *transform;
  size_t transfer, sums, padded, cufft_work; /* offsets into the work area */
};

struct Multiply : Pad {
  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t frame) const {
    return gf_multiply(padded_at(x, y, frame), transfer[table_place(x, y)]);
  }
};

struct TabulateChirps {
  GfFormat format;
  GfShape shape;
  GfOptics optics;
  GfComplex *table;

  __device__ GfComplex read(GfFormat /*known*/, int x, int /*y*/, size_t /*frame*/) const {
    return gf_chirp_table_entry(&shape, &optics, x);
  }

  __device__ void write(GfComplex factor, int x, int /*y*/, size_t /*frame*/) const {
    table[x] = factor;
  }
};

struct NearChirp : Pad {
  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    return gf_multiply(load_field(known, x, y, frame),
                       gf_chirp(&spec.shape, transfer, false, x, y));
  }
};

struct FarChirp : PassOn {
  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t frame) const {
    return gf_multiply(padded_at(x, y, frame), gf_chirp(&spec.shape, transfer, true, x, y));
  }
};

gboolean run_chunk(const State *state, const GfJob *job, const Frames &frames, int count,
                   GError **error) {
  const GfPropagateSpec &spec = frames.spec;
  int width = spec.padded_width, height = spec.padded_height;
  auto transform = [&](gboolean inverse) {
    return transform_run(state->transform, inverse, frames.padded, frames.padded, count,
                         (char *)job->work + state->cufft_work, (cudaStream_t)job->stream, error);
  };
  if (spec.method == GF_METHOD_SINGLE_FFT)
    return launch_pointwise<>(NearChirp{{frames}}, width, height, count, job->stream, error) &&
           transform(((const GfOptics *)job->parameters)->distance < 0) &&
           launch_pointwise<>(FarChirp{{frames}}, width, height, count, job->stream, error);
  return (spec.padding != GF_PADDING_MEAN ||
          sum_fields(&spec, frames.in, count, (GfComplex128 *)frames.sums, job->stream, error)) &&
         launch_pointwise<GF_UINT16>(Pad{frames}, width, height, count, job->stream, error) &&
         transform(FALSE) &&
         launch_pointwise<>(Multiply{{frames}}, width, height, count, job->stream, error) &&
         transform(TRUE) &&
         launch_pointwise<>(CutOut{{frames}}, spec.shape.width, spec.shape.height, count,
                            job->stream, error);
}

gboolean tabulate(const GfPropagateSpec *spec, const GfJob *job, GfComplex *table, GError **error) {
  const auto *optics = (const GfOptics *)job->parameters;
  if (spec->method != GF_METHOD_SINGLE_FFT)
    return tabulate_transfer(spec, optics, FALSE, table, job->stream, error);
  return launch_pointwise<>(TabulateChirps{COMPLEX_FORMAT, spec->shape, *optics, table},
                            gf_chirp_table_length(&spec->shape), 1, 1, job->stream, error);
}

gboolean run_on_cufft(const State *state, const GfJob *job, Frames frames, GError **error) {
  const GfPropagateSpec *spec = &frames.spec;
  char *work = (char *)job->work;
  auto *transfer = (GfComplex *)(work + state->transfer);
  frames.transfer = transfer;
  frames.padded = (GfComplex *)(work + state->padded);
  frames.sums = (GfComplex128 *)(work + state->sums);
  if (job->parameters_changed && !tabulate(spec, job, transfer, error))
    return FALSE;
  for (int done = 0, count = 0; done < job->frames; done += count) {
    count = transform_chunk(state->transform, job->frames - done);
    frames.in = (const char *)job->in + done * gf_shape_frame_bytes(&spec->shape);
    frames.out = (char *)job->out + done * gf_propagate_output_bytes(spec);
    if (!run_chunk(state, job, frames, count, error))
      return FALSE;
  }
  return TRUE;
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfPropagateSpec *)plan->spec;
  const auto *state = (const State *)plan->state;
  const auto *optics = (const GfOptics *)job->parameters;
  Frames frames = {spec->shape.format, *spec, job->in, job->out, (GfReal)optics->delta_beta};
  if (gf_transfer_is_one(spec->method, optics->distance))
    return launch_pointwise<>(PassOn{frames}, spec->shape.width, spec->shape.height, job->frames,
                              job->stream, error);
  return state->fused ? fused_run(state->fused, job, error)
                      : run_on_cufft(state, job, frames, error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *spec = (const GfPropagateSpec *)plan->spec;
  auto *state = g_new0(State, 1);
  plan->state = state;
  if (!fused_plan(plan, &state->fused, error))
    return FALSE;
  if (state->fused)
    return TRUE;

  GfShape padded = padded_shape(*spec, spec->shape.batch);
  state->transform =
      transform_new(&padded, GF_AXES_XY, COMPLEX_TO_COMPLEX, CACHED_CHUNK_BYTES, error);
  if (!state->transform)
    return FALSE;
  size_t chunk = transform_chunk(state->transform, G_MAXINT);
  plan->path = "cufft";
  plan->overlaps = TRUE;
  state->transfer =
      gf_reserve_work(plan, spec->method == GF_METHOD_SINGLE_FFT
                                ? sizeof(GfComplex) * gf_chirp_table_length(&spec->shape)
                                : gf_transfer_table_bytes(spec));
  state->sums = gf_reserve_work(plan, chunk * sizeof(GfComplex128));
  state->padded = gf_reserve_work(plan, chunk * gf_shape_pixels(&padded) * sizeof(GfComplex));
  state->cufft_work = gf_reserve_work(plan, transform_work_bytes(state->transform));
  return TRUE;
}

void destroy(gpointer data) {
  auto *state = (State *)data;
  fused_free(state->fused);
  transform_free(state->transform);
  g_free(state);
}

} // namespace

const GfOperation GF_PRECISE(cuda_propagate) = {make_plan, run, destroy};
