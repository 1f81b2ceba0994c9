#include "core/composites/tracking.h"

#include "core/job.h"
#include "core/kernels/tracking.h"
#include "core/operations/correct.h"

/* Offsets in the work area. */
typedef struct {
  gsize last, photons, near;
} Work;

gboolean gf_plan_between_photons(GfPlan *plan, GError **error) {
  const GfCorrectSpec *spec = plan->spec;
  if (!spec->skips_neighbors)
    return TRUE;
  gsize pixels = gf_shape_pixels(&spec->shape);
  gsize with_border = (gsize)(spec->shape.width + 2) * (spec->shape.height + 2);
  Work *work = plan->state = g_new(Work, 1);
  work->last = gf_reserve_work(plan, pixels * sizeof(double));
  work->photons = gf_reserve_work(plan, with_border * sizeof(unsigned));
  work->near = gf_reserve_work(plan, pixels * sizeof(unsigned));
  return TRUE;
}

void gf_run_between_photons(const GfJob *job, GfCalibratePart calibrate) {
  const GfCorrectSpec *spec = job->plan->spec;
  const GfShape *shape = &spec->shape;
  const Work *work = job->plan->state;
  if (!spec->skips_neighbors) {
    calibrate(job, gf_span(NULL, 0));
    return;
  }
  gsize value_bytes = gf_shape_pixels(shape) * gf_format_size(gf_real_format(shape->precision));
  GfCorrectParameters parameters = *(const GfCorrectParameters *)job->parameters;
  for (int first = 0; first < job->frames; first += GF_FRAMES_A_WORD) {
    GfJob part =
        gf_job_part(job, first, GF_FRAMES_A_WORD, gf_shape_frame_bytes(shape), value_bytes);
    part.parameters = &parameters;
    GfPhotons k = {.in_span = part.in,
                   .noise_span = job->extra[GF_CORRECT_NOISE],
                   .last_span = gf_work(job, work->last),
                   .photons_span = gf_work(job, work->photons),
                   .near_span = gf_work(job, work->near),
                   .grid = gf_grid_of(shape, 1),
                   .frames = part.frames};
    GF_LAUNCH_WITH(job, find_photons, k);
    GF_LAUNCH_WITH(job, gather_photons, k);
    calibrate(&part, k.near_span);
    parameters.history_frames += part.frames;
  }
}
