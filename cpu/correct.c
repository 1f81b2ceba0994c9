/* Each step is a loop over a run of pixels, which stays in the cache from the first to the last. */
#include "core/formulas/correct.h"
#include "core/composites/tracking.h"
#include "core/kernel-table.h"
#include "cpu/pixel-runs.h"

typedef struct {
  const GfCorrectSpec *spec;
  GfCorrectParameters parameters;
  GfCorrectMaps maps;
  const unsigned *near;
  GfJob job;
} Correction;

GF_INLINE void calibrate(const GfCorrectParameters parameters, const GfCorrectMaps *maps,
                         PixelRun run, const double *samples, GfReal *values) {
  static const double zeros[RUN_PIXELS];
  static const double ones[RUN_PIXELS] = {[0 ... RUN_PIXELS - 1] = 1};
  const double *dark = maps->dark ? maps->dark + run.first : zeros;
  const double *scales = maps->scales ? maps->scales + run.first : ones;
  INDEPENDENT
  for (int i = 0; i < run.count; i++)
    values[i] = gf_in_first_gain(&parameters, gf_calibration(dark[i], scales[i], 0), samples[i]);
}

GF_INLINE void track(const Correction *correction, int frame, PixelRun run, const double *samples) {
  static const unsigned none[RUN_PIXELS];
  const GfCorrectParameters parameters = correction->parameters;
  double *dark = correction->maps.dark + run.first;
  const double *noise = correction->maps.noise + run.first;
  const unsigned *near = correction->near ? correction->near + run.first : none;
  unsigned bit = correction->near ? 1U << frame : 0;
  INDEPENDENT
  for (int i = 0; i < run.count; i++)
    dark[i] = gf_tracked(&parameters, gf_calibration(dark[i], 1, parameters.track * noise[i]),
                         samples[i], near[i] & bit);
}

GF_INLINE void calibrate_lower_gains(const Correction *correction, int frame, PixelRun run,
                                     GfReal *values) {
  gsize pixels = gf_shape_pixels(&correction->spec->shape);
  const guint16 *samples =
      (const guint16 *)gf_span_address(correction->job.in) + frame * pixels + run.first;
  guint16 any = 0;
  for (int i = 0; i < run.count; i++)
    any |= samples[i];
  for (int i = 0; any > GF_JUNGFRAU_LARGEST_VALUE && i < run.count; i++)
    if (samples[i] > GF_JUNGFRAU_LARGEST_VALUE)
      values[i] = gf_in_lower_gain(&correction->parameters, &correction->maps, pixels,
                                   run.first + i, samples[i]);
}

GF_INLINE void slide_windows(const GfHistory history, GfTurn turn, gsize pixels, PixelRun run,
                             GfBackground background, GfReal *values) {
  double *sums = history.sums + run.first, *fresh_sums = history.fresh_sums + run.first;
  GfReal *slot = history.values + turn.slot * pixels + run.first;
  int *counts = history.counts + run.first;
  INDEPENDENT
  for (int i = 0; i < run.count; i++) {
    GfSlidingSum window =
        gf_slide((GfSlidingSum){sums[i], fresh_sums[i], counts[i]}, turn, slot[i], values[i]);
    sums[i] = window.sum;
    fresh_sums[i] = window.fresh_sum;
    counts[i] = window.count;
    slot[i] = values[i];
    values[i] = gf_without_background(background, values[i], window.sum / window.count);
  }
}

VECTORISED static void correct_run(gpointer data, gsize index, int worker) {
  const Correction *correction = data;
  const GfCorrectSpec *spec = correction->spec;
  const GfCorrectParameters *parameters = &correction->parameters;
  gsize pixels = gf_shape_pixels(&spec->shape);
  PixelRun run = pixel_run(&spec->shape, index);
  GfFinish finish = gf_finish_of(spec, parameters, !gf_correct_takes_two_passes(spec));
  for (int frame = 0; frame < correction->job.frames; frame++) {
    double samples[RUN_PIXELS];
    GfReal *values = (GfReal *)gf_span_address(correction->job.out) + frame * pixels + run.first;
    load_run(&spec->shape, &correction->job, frame, run, samples);
    calibrate(*parameters, &correction->maps, run, samples, values);
    if (correction->maps.noise)
      track(correction, frame, run, samples);
    if (parameters->has_lower_gains)
      calibrate_lower_gains(correction, frame, run, values);
    if (spec->background_frames > 0)
      slide_windows(gf_history(spec, correction->maps.history),
                    gf_turn(spec, parameters->history_frames + frame), pixels, run,
                    spec->background, values);
    for (int i = 0; i < run.count; i++)
      values[i] = gf_finished(finish, values[i]);
  }
}

static void run_part(const GfJob *job, GfSpan near) {
  Correction correction = {.spec = job->plan->spec,
                           .parameters = *(const GfCorrectParameters *)job->parameters,
                           .near = gf_span_address(near),
                           .job = *job};
  gf_resolve_arrays(memcpy(&correction.maps, job->extra, sizeof correction.maps),
                    sizeof correction.maps / sizeof(GfSpan));
  gf_parallel_for(count_runs(&correction.spec->shape), correct_run, &correction);
}

static void run(const GfJob *job) {
  gf_run_between_photons(job, run_part);
}

const GfCandidate GF_PRECISE(cpu_calibrate) = {&gf_op_calibrate,        "runs", GF_PRECISION,
                                               gf_plan_between_photons, run,    NULL};
