/* Propagation: on the fused kernels where they cover the frame, and else by cuFFT, between passes
 * that pad, multiply and cut out. */
#include "cuda/fused/fused.h"
#include "cuda/optics.h"
#include "cuda/pointwise.cuh"
#include "cuda/transform.h"

namespace {

struct State {
  Fused *fused;
  Transform *transform;
  size_t transfer, sums, padded, cufft_work; /* offsets into the work area */
};

/* The frames that the steps below work on. */
struct Frames {
  GfFormat format;
  GfPropagateSpec spec;
  const void *in;
  void *out;
  GfComplex *padded = nullptr;
  const GfComplex *transfer = nullptr;
  const GfComplex128 *sums = nullptr;

  __device__ size_t index(int x, int y, size_t frame) const {
    return (frame * spec.shape.height + y) * spec.shape.width + x;
  }

  __device__ GfComplex &padded_at(int x, int y, size_t frame) const {
    return padded[(frame * spec.padded_height + y) * spec.padded_width + x];
  }

  __device__ GfComplex load_field(GfFormat known, int x, int y, size_t frame) const {
    return gf_field(spec.input, gf_load(known, in, index(x, y, frame)));
  }

  __device__ void store_output(GfComplex u, int x, int y, size_t frame) const {
    if (spec.output == GF_PART_ALL)
      gf_store(COMPLEX_FORMAT, out, index(x, y, frame), u);
    else
      gf_store(REAL_FORMAT, out, index(x, y, frame), gf_part(spec.output, u));
  }
};

struct Pad : Frames {
  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    int column = gf_padding_source(spec.padding, x, spec.shape.width, spec.padded_width);
    int row = gf_padding_source(spec.padding, y, spec.shape.height, spec.padded_height);
    return column < 0 || row < 0
               ? gf_padding_constant(spec.padding, sums + frame, gf_shape_pixels(&spec.shape))
               : load_field(known, column, row, frame);
  }

  __device__ void write(GfComplex u, int x, int y, size_t frame) const {
    padded_at(x, y, frame) = u;
  }
};

struct Multiply : Pad {
  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t frame) const {
    size_t row = (size_t)gf_fold(y, spec.padded_height) * gf_folded_length(spec.padded_width);
    return gf_multiply(padded_at(x, y, frame), transfer[row + gf_fold(x, spec.padded_width)]);
  }
};

/* At a distance of 0. */
struct PassOn : Frames {
  __device__ GfComplex read(GfFormat known, int x, int y, size_t frame) const {
    return load_field(known, x, y, frame);
  }

  __device__ void write(GfComplex u, int x, int y, size_t frame) const {
    store_output(u, x, y, frame);
  }
};

struct CutOut : PassOn {
  __device__ GfComplex read(GfFormat /*known*/, int x, int y, size_t frame) const {
    return padded_at(x + gf_padding_start(spec.shape.width, spec.padded_width),
                     y + gf_padding_start(spec.shape.height, spec.padded_height), frame);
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
  return (spec.padding != GF_PADDING_MEAN ||
          sum_fields(&spec, frames.in, count, (GfComplex128 *)frames.sums, job->stream, error)) &&
         launch_pointwise<GF_UINT16>(Pad{frames}, width, height, count, job->stream, error) &&
         transform(FALSE) &&
         launch_pointwise<>(Multiply{{frames}}, width, height, count, job->stream, error) &&
         transform(TRUE) &&
         launch_pointwise<>(CutOut{{frames}}, spec.shape.width, spec.shape.height, count,
                            job->stream, error);
}

gboolean run_on_cufft(const State *state, const GfJob *job, Frames frames, GError **error) {
  const GfPropagateSpec *spec = &frames.spec;
  char *work = (char *)job->work;
  auto *transfer = (GfComplex *)(work + state->transfer);
  frames.transfer = transfer;
  frames.padded = (GfComplex *)(work + state->padded);
  frames.sums = (GfComplex128 *)(work + state->sums);
  if (job->parameters_changed && !tabulate_transfer(spec, (const GfOptics *)job->parameters, FALSE,
                                                    transfer, job->stream, error))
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
  Frames frames = {spec->shape.format, *spec, job->in, job->out};
  if (((const GfOptics *)job->parameters)->distance == 0)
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

  GfShape padded = spec->shape;
  padded.width = spec->padded_width;
  padded.height = spec->padded_height;
  state->transform =
      transform_new(&padded, GF_AXES_XY, COMPLEX_TO_COMPLEX, CACHED_CHUNK_BYTES, error);
  if (!state->transform)
    return FALSE;
  size_t chunk = transform_chunk(state->transform, G_MAXINT);
  plan->path = "cufft";
  plan->overlaps = TRUE;
  state->transfer = gf_reserve_work(plan, gf_transfer_table_bytes(spec));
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
