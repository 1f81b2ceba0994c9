/* GF_OP_UNWRAP: GF_OP_CONVERT, with its spec and parameters, for GF_PART_UNWRAPPED_PHASE.
 *
 * The phase whose differences best fit the wrapped ones solves a Poisson equation, which cosine
 * transforms solve for reflecting edges. Those are real FFTs of the samples in another order. The
 * steps that both back ends take from their other operations are planned here. */
#pragma once

#include "core/operations/convert.h"
#include "core/operations/fft.h"
#include "core/step.h"

typedef struct {
  GfStep take_phase, forward, inverse;
  /* Offsets into the work area. The inverse transform overwrites `laplacian`. */
  gsize phase, laplacian, spectrum;
} GfUnwrapSteps;

static inline gboolean gf_unwrap_steps_plan(GfUnwrapSteps *steps, GfPlanBody *plan,
                                            const GfOperation *convert, const GfOperation *fft,
                                            GError **error) {
  GfConvertSpec phase = *(const GfConvertSpec *)plan->spec;
  /* Real samples are phases already. */
  phase.part = gf_format_is_complex(phase.shape.format) ? GF_PART_PHASE : GF_PART_REAL;
  phase.output_format = gf_real_format(phase.shape.precision);
  GfShape shape = {phase.output_format, gf_convert_width(&phase), gf_convert_height(&phase),
                   phase.shape.batch,   phase.shape.precision,    GF_GAPS_NONE};
  GfFftSpec forward = gf_fft_spec(&shape, GF_LAYOUT_HALF), inverse = forward;
  inverse.shape.format = gf_fft_output_format(&forward);
  inverse.inverse = TRUE;

  steps->phase = gf_reserve_work(plan, shape.batch * gf_shape_frame_bytes(&shape));
  steps->laplacian = gf_reserve_work(plan, shape.batch * gf_shape_frame_bytes(&shape));
  steps->spectrum = gf_reserve_work(plan, gf_format_size(inverse.shape.format) * shape.batch *
                                              shape.height * gf_fft_output_width(&forward));
  if (!gf_step_plan(&steps->take_phase, plan, convert, &phase, sizeof phase, error) ||
      !gf_step_plan(&steps->forward, plan, fft, &forward, sizeof forward, error) ||
      !gf_step_plan(&steps->inverse, plan, fft, &inverse, sizeof inverse, error))
    return FALSE;
  plan->path = steps->inverse.body.path;
  plan->overlaps = steps->inverse.body.overlaps;
  return TRUE;
}

static inline gboolean gf_unwrap_take_phase(const GfUnwrapSteps *steps, const GfJob *job,
                                            GError **error) {
  const GfConvertParameters unscaled = {1, 0, ((const GfConvertParameters *)job->parameters)->limit,
                                        NAN, INFINITY};
  return gf_step_run(&steps->take_phase, job, job->in, (char *)job->work + steps->phase, &unscaled,
                     error);
}

static inline void gf_unwrap_steps_free(GfUnwrapSteps *steps) {
  gf_step_free(&steps->take_phase);
  gf_step_free(&steps->forward);
  gf_step_free(&steps->inverse);
}
