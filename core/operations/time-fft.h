/* GF_OP_TIME_FFT: GF_OP_FFT, with its spec, for the axes time and xy-time. Time runs over the
 * spec's batch, and every run has that many frames.
 *
 * For xy-time, GF_OP_FFT transforms the frames: before time does, or in an inverse after it, as in
 * numpy.fft.irfftn. Both back ends share that part, which is here. */
#pragma once

#include "core/operations/fft.h"
#include "core/step.h"

typedef struct {
  GfStep frames; /* planned for xy-time */
  gsize between; /* an offset into the work area: what an inverse passes on to `frames` */
} GfTimeSteps;

/* A transform along time. `in` may be `out`, in a forward one. */
typedef struct {
  GfFormat format;
  const void *in;
  void *out;
} GfTimePass;

typedef gboolean (*GfRunTimePass)(const GfPlanBody *plan, const GfJob *job, GfTimePass pass,
                                  GError **error);

/* Of a frame of the spectrum. */
static inline int gf_time_pixels(const GfFftSpec *spec) {
  return gf_layout_width(spec->layout, spec->shape.width) * spec->shape.height;
}

static inline gboolean gf_time_steps_plan(GfTimeSteps *steps, GfPlanBody *plan,
                                          const GfOperation *fft, GError **error) {
  GfFftSpec spec = *(const GfFftSpec *)plan->spec;
  if (spec.axes == GF_AXES_TIME)
    return TRUE;
  spec.axes = GF_AXES_XY;
  if (spec.inverse) {
    spec.shape.format = gf_complex_format(spec.shape.precision);
    steps->between = gf_reserve_work(plan, gf_format_size(spec.shape.format) * spec.shape.batch *
                                               gf_time_pixels(&spec));
  }
  return gf_step_plan(&steps->frames, plan, fft, &spec, sizeof spec, error);
}

static inline gboolean gf_time_steps_run(const GfTimeSteps *steps, const GfPlanBody *plan,
                                         const GfJob *job, GfRunTimePass along_time,
                                         GError **error) {
  const GfFftSpec *spec = (const GfFftSpec *)plan->spec;
  GfTimePass pass = {spec->shape.format, job->in, job->out};
  if (spec->axes == GF_AXES_TIME)
    return along_time(plan, job, pass, error);
  if (spec->inverse) {
    pass.out = (char *)job->work + steps->between;
    return along_time(plan, job, pass, error) &&
           gf_step_run(&steps->frames, job, pass.out, job->out, NULL, error);
  }
  pass.format = gf_fft_output_format(spec);
  pass.in = job->out;
  return gf_step_run(&steps->frames, job, job->in, job->out, NULL, error) &&
         along_time(plan, job, pass, error);
}
