/* Each step is a loop over a run of pixels, which stays in the cache from the first to the last. */
#include "core/formulas/correct.h"
#include "cpu/pixel-runs.h"

#define CHUNK_BYTES ((gsize)8 << 20)

typedef struct {
  const GfCorrectSpec *spec;
  GfCorrectParameters parameters;
  GfJob job; /* of the first pass */

  /* Of one frame in the second pass. */
  const GfReal *frame;
  GfValidSum *row_sums;
  double mean;
  GfReal *out;
} Correction;

GF_INLINE void calibrate(const GfCorrectParameters parameters, PixelRun run, const double *samples,
                         GfReal *values) {
  static const double zeros[RUN_PIXELS];
  static const double ones[RUN_PIXELS] = {[0 ... RUN_PIXELS - 1] = 1};
  const double *dark = parameters.dark ? parameters.dark + run.first : zeros;
  const double *scales = parameters.scales ? parameters.scales + run.first : ones;
  INDEPENDENT
  for (int i = 0; i < run.count; i++)
    values[i] = gf_in_first_gain(&parameters, gf_calibration(dark[i], scales[i], 0), samples[i]);
}

GF_INLINE void track(const GfCorrectParameters parameters, PixelRun run, const double *samples) {
  double *dark = parameters.dark + run.first;
  const double *noise = parameters.noise + run.first;
  INDEPENDENT
  for (int i = 0; i < run.count; i++)
    dark[i] = gf_tracked(&parameters, gf_calibration(dark[i], 1, parameters.track * noise[i]),
                         samples[i]);
}

GF_INLINE void calibrate_lower_gains(const Correction *correction, int frame, PixelRun run,
                                     GfReal *values) {
  gsize pixels = gf_shape_pixels(&correction->spec->shape);
  const guint16 *samples = (const guint16 *)correction->job.in + frame * pixels + run.first;
  guint16 any = 0;
  for (int i = 0; i < run.count; i++)
    any |= samples[i];
  for (int i = 0; any > GF_JUNGFRAU_LARGEST_VALUE && i < run.count; i++)
    if (samples[i] > GF_JUNGFRAU_LARGEST_VALUE)
      values[i] = gf_in_lower_gain(&correction->parameters, pixels, run.first + i, samples[i]);
}

GF_INLINE void slide_windows(const GfHistory history, GfTurn turn, gsize pixels, PixelRun run,
                             GfBackground background, GfReal *values) {
  double *sums = history.sums + run.first, *fresh_sums = history.fresh_sums + run.first;
  GfReal *slot = history.values + turn.slot * pixels + run.first;
  int *counts = history.counts + run.first;
  INDEPENDENT
  for (int i = 0; i < run.count; i++) {
    GfWindow window =
        gf_window_slide((GfWindow){sums[i], fresh_sums[i], counts[i]}, turn, slot[i], values[i]);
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
    GfReal *values = (GfReal *)correction->job.out + frame * pixels + run.first;
    load_run(&spec->shape, &correction->job, frame, run, samples);
    calibrate(*parameters, run, samples, values);
    if (parameters->noise)
      track(*parameters, run, samples);
    if (parameters->has_lower_gains)
      calibrate_lower_gains(correction, frame, run, values);
    if (spec->background_frames > 0)
      slide_windows(gf_history(spec, parameters->history),
                    gf_turn(spec, parameters->history_frames + frame), pixels, run,
                    spec->background, values);
    for (int i = 0; i < run.count; i++)
      values[i] = gf_finished(finish, values[i]);
  }
}

static void sum_row(gpointer data, int y, int worker) {
  const Correction *correction = data;
  gsize width = correction->spec->shape.width;
  GfValidSum sum = {0, 0};
  for (gsize x = 0; x < width; x++)
    sum = gf_valid_sum_add(sum, correction->frame[y * width + x]);
  correction->row_sums[y] = sum;
}

static double frame_mean(Correction *correction) {
  const GfShape *shape = &correction->spec->shape;
  for_each_row(shape->width, shape->height, sum_row, correction);
  GfValidSum all = {0, 0};
  for (int y = 0; y < shape->height; y++)
    all = gf_valid_sum_join(all, correction->row_sums[y]);
  return all.sum / all.count;
}

static void finish_row(gpointer data, int y, int worker) {
  const Correction *correction = data;
  const GfCorrectSpec spec = *correction->spec;
  GfFinish finish = gf_finish_of(&spec, &correction->parameters, true);
  unsigned row = y * spec.shape.width;
  for (unsigned pixel = row; pixel < row + spec.shape.width; pixel++)
    correction->out[pixel] = gf_second_pass(&spec, finish, correction->frame, correction->mean,
                                            correction->frame[pixel], pixel);
}

static int chunk_frames(const GfShape *shape) {
  return gf_chunk_frames(shape, gf_shape_pixels(shape) * sizeof(GfReal), CHUNK_BYTES);
}

static void run_in_two_passes(Correction *correction, const GfJob *job) {
  const GfShape *shape = &correction->spec->shape;
  gsize pixels = gf_shape_pixels(shape);
  correction->row_sums = job->work;
  correction->job.out = correction->row_sums + shape->height;
  for (int done = 0; done < job->frames; done += correction->job.frames) {
    correction->job.in = (const char *)job->in + done * gf_shape_frame_bytes(shape);
    correction->job.frames = MIN(chunk_frames(shape), job->frames - done);
    gf_parallel_for(count_runs(shape), correct_run, correction);
    correction->parameters.history_frames += correction->job.frames;
    for (int i = 0; i < correction->job.frames; i++) {
      correction->frame = (const GfReal *)correction->job.out + i * pixels;
      correction->out = (GfReal *)job->out + (done + i) * pixels;
      if (gf_correct_uses_own_mean(correction->spec))
        correction->mean = frame_mean(correction);
      for_each_row(shape->width, shape->height, finish_row, correction);
    }
  }
}

static gboolean run(const GfPlanBody *plan, const GfJob *job, GError **error) {
  Correction correction = {
      .spec = plan->spec, .parameters = *(const GfCorrectParameters *)job->parameters, .job = *job};
  if (gf_correct_takes_two_passes(correction.spec))
    run_in_two_passes(&correction, job);
  else
    gf_parallel_for(count_runs(&correction.spec->shape), correct_run, &correction);
  return TRUE;
}

static gboolean make_plan(GfPlanBody *plan, GError **error) {
  const GfCorrectSpec *spec = plan->spec;
  plan->path = gf_correct_path(spec);
  if (gf_correct_takes_two_passes(spec))
    plan->work_bytes = spec->shape.height * sizeof(GfValidSum) +
                       chunk_frames(&spec->shape) * gf_shape_pixels(&spec->shape) * sizeof(GfReal);
  return TRUE;
}

const GfOperation GF_PRECISE(cpu_correct) = {make_plan, run, NULL};
