/* The fused kernels where they cover the frames. Else a whole transform, a pass that cuts the disc
 * out of it, and cuFFT's inverse, which also finishes the fused kernels' cropped fields. */
#include "core/formulas/convert.h"
#include "core/formulas/sideband.h"
#include "core/operations/fft.h"
#include "core/step.h"
#include "cuda/fused/sideband.h"
#include "cuda/pointwise.cuh"
#include "cuda/transform.h"

namespace {

struct State {
  FusedSideband *fused;
  GfStep forward;
  Transform *inverse;
  size_t spectra, cufft_work; /* offsets into the work area */
};

GfLayout spectrum_layout(const GfShape *shape) {
  return gf_format_is_complex(shape->format) ? GF_LAYOUT_FULL : GF_LAYOUT_HALF;
}

struct ToField {
  GfFormat format;
  int width, height;
  GfComplex *fields;

  __device__ GfComplex &at(int x, int y, size_t frame) const {
    return fields[(frame * height + y) * width + x];
  }

  __device__ void write(GfComplex z, int x, int y, size_t frame) const {
    at(x, y, frame) = z;
  }
};

struct CutDisc : ToField {
  const GfComplex *spectra;
  GfRelayout to_full;
  GfSidebandParameters disc;
  int columns;
  GfReal scale;

  __device__ GfComplex read(GfFormat, int x, int y, size_t frame) const {
    int dx = gf_signed_frequency(x, width), dy = gf_signed_frequency(y, height);
    if (!gf_is_within(dx, columns / 2) ||
        !gf_is_within(dy, gf_disc_reach(disc.radius, to_full.height, (double)dx / to_full.width)))
      return gf_complex(0, 0);
    const GfComplex *spectrum =
        spectra + frame * gf_layout_width(to_full.from, to_full.width) * to_full.height;
    return gf_scale(gf_load_relaid(COMPLEX_FORMAT, spectrum, &to_full,
                                   gf_frequency_index(disc.carrier.x + dx, to_full.width),
                                   gf_frequency_index(disc.carrier.y + dy, to_full.height)),
                    scale);
  }
};

struct Divide : ToField {
  const GfComplex *reference;

  __device__ GfComplex read(GfFormat, int x, int y, size_t frame) const {
    return gf_divide_by_reference(at(x, y, frame), reference[(size_t)y * width + x]);
  }
};

gboolean cut_discs(const GfPlanBody *plan, const GfJob *job, const ToField &out, GError **error) {
  const GfShape *shape = &((const GfSidebandSpec *)plan->spec)->shape;
  const auto *state = (const State *)plan->state;
  const auto *disc = (const GfSidebandParameters *)job->parameters;
  auto *spectra = (GfComplex *)((char *)job->work + state->spectra);
  CutDisc cut = {out,
                 spectra,
                 {spectrum_layout(shape), GF_LAYOUT_FULL, GF_AXES_XY, shape->width, shape->height},
                 *disc,
                 gf_disc_side(disc->radius, shape->width),
                 (GfReal)(1 / (double)gf_shape_pixels(shape))};
  return gf_step_run(&state->forward, job, job->in, spectra, nullptr, error) &&
         launch_pointwise(cut, out.width, out.height, job->frames, job->stream, error);
}

gboolean transform_back(const State *state, const GfJob *job, size_t pixels, GError **error) {
  for (int done = 0, count = 0; done < job->frames; done += count) {
    count = transform_chunk(state->inverse, job->frames - done);
    GfComplex *fields = (GfComplex *)job->out + done * pixels;
    if (!transform_run(state->inverse, TRUE, fields, fields, count,
                       (char *)job->work + state->cufft_work, (cudaStream_t)job->stream, error))
      return FALSE;
  }
  return TRUE;
}

gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  const auto *spec = (const GfSidebandSpec *)plan->spec;
  const auto *state = (const State *)plan->state;
  ToField out = {COMPLEX_FORMAT, spec->field_width, spec->field_height, (GfComplex *)job->out};
  if (!(state->fused ? fused_sideband_run(state->fused, job, error)
                     : cut_discs(plan, job, out, error)))
    return FALSE;
  if (!state->inverse)
    return TRUE;
  Divide divide = {out,
                   (const GfComplex *)((const GfSidebandParameters *)job->parameters)->reference};
  return transform_back(state, job, gf_sideband_field_pixels(spec), error) &&
         (!spec->divides ||
          launch_pointwise(divide, out.width, out.height, job->frames, job->stream, error));
}

gboolean plan_forward(GfPlanBody *plan, const GfShape *shape, State *state, GError **error) {
  GfFftSpec spec = gf_fft_spec(shape, spectrum_layout(shape));
  state->spectra = gf_reserve_work(plan, sizeof(GfComplex) * shape->batch * shape->height *
                                             gf_fft_output_width(&spec));
  plan->path = "cufft";
  return gf_step_plan(&state->forward, plan, &GF_PRECISE(cuda_fft), &spec, sizeof spec, error);
}

gboolean make_plan(GfPlanBody *plan, GError **error) {
  const auto *spec = (const GfSidebandSpec *)plan->spec;
  auto *state = g_new0(State, 1);
  plan->state = state;
  plan->overlaps = TRUE;
  if (!fused_sideband_plan(plan, &state->fused, error) ||
      (!state->fused && !plan_forward(plan, &spec->shape, state, error)))
    return FALSE;
  if (state->fused && !gf_sideband_crops(*spec))
    return TRUE;
  GfShape field = {COMPLEX_FORMAT, spec->field_width, spec->field_height, spec->shape.batch,
                   GF_PRECISION};
  state->inverse = transform_new(&field, GF_AXES_XY, COMPLEX_TO_COMPLEX, CACHED_CHUNK_BYTES, error);
  if (state->inverse)
    state->cufft_work = gf_reserve_work(plan, transform_work_bytes(state->inverse));
  return state->inverse != nullptr;
}

void destroy(gpointer data) {
  auto *state = (State *)data;
  fused_sideband_free(state->fused);
  gf_step_free(&state->forward);
  transform_free(state->inverse);
  g_free(state);
}

} // namespace

const GfOperation GF_PRECISE(cuda_sideband) = {make_plan, run, destroy};
