#include "command/histogram-range.h"

#include "command/values.h"

#include <math.h>

#define PIXELS_TO_READ (1 << 22)
#define MOST_VALUES_A_BUFFER (1 << 15)
/* Dead and hot pixels lie past this share at either end, and would squeeze the rest into a bin. */
#define SHARE_LEFT_OUT 0.001
#define ROOM_TO_SPARE 0.25

static void take_values(GArray *values, GstSample *sample) {
  GstMapInfo map;
  if (!gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ))
    return;
  const double *samples = (const double *)map.data;
  gsize count = map.size / sizeof(double), valid = 0;
  for (gsize i = 0; i < count; i++)
    valid += isfinite(samples[i]) != 0;
  /* An odd stride does not keep to some columns. */
  gsize stride = valid / MOST_VALUES_A_BUFFER | 1, seen = 0;
  for (gsize i = 0; i < count; i++)
    if (isfinite(samples[i]) && seen++ % stride == 0)
      g_array_append_val(values, samples[i]);
  gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
}

/* A run may start with darks, so frames come from all over it, unless their order counts. */
static void spread_over_file(Chain *survey, const Glimpse *input, int frames) {
  Stage *source = chain_find(survey, "input");
  const Stage *correct = chain_find(survey, "correct");
  stage_set_value(source, "frames-per-buffer", 1);
  if (input->count <= frames || stage_has(correct, "pedestal-frames") ||
      stage_has(correct, "background-frames"))
    return;
  gint64 apart = input->count / frames;
  stage_set_value(
      source, "start",
      (int)(stage_number(source, "start") + stage_number(source, "step") * (double)(apart - 1)));
  stage_set_value(source, "step", (int)(stage_number(source, "step") * (double)apart));
  stage_set_value(source, "count", frames);
}

static gboolean gather(Chain *chain, const Glimpse *input, GArray *values, GError **error) {
  gint64 pixels = (gint64)input->frame.width * input->frame.height;
  int frames = pixels > 0 ? (int)CLAMP(PIXELS_TO_READ / pixels, 2, 1000) : 8;
  g_autoptr(Chain) survey = survey_new(chain, "histogram");
  spread_over_file(survey, input, frames);
  Stage *values_stage = stage_new((Step){"values", "gpuconvert", .defaults = "format=float64"});
  g_ptr_array_add(survey->trunk, values_stage);
  stage_take_over(values_stage, chain_find(chain, "histogram"), "roi");
  stage_take_over(values_stage, chain_find(chain, "histogram"), "backend");
  stage_take_over(values_stage, chain_find(chain, "histogram"), "device");
  g_autoptr(GfRunner) runner = survey_start(survey, error);
  /* A later fault is the run's own to tell, once it has saved what came before. */
  GstSample *sample = runner ? survey_pull_first(runner, error) : NULL;
  if (!sample)
    return FALSE;
  for (int taken = 1; sample; sample = taken++ < frames ? survey_pull(runner, NULL) : NULL) {
    take_values(values, sample);
    gst_sample_unref(sample);
  }
  return values->len > 0 ||
         gf_fail(error, GF_ERROR_INPUT,
                 "The frames that were tried have no value to choose a range by. "
                 "Set min and max");
}

static int by_value(gconstpointer a, gconstpointer b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Bins that hold unequal numbers of integers would make a comb of a smooth spectrum. */
static double round_width(double least, const GArray *values) {
  gboolean are_whole = TRUE;
  for (guint i = 0; are_whole && i < values->len; i++)
    are_whole = g_array_index(values, double, i) == floor(g_array_index(values, double, i));
  if (are_whole || least <= 0)
    return fmax(ceil(least), 1);
  double unit = pow(10, floor(log10(least)));
  return ceil(least / unit) * unit;
}

gboolean histogram_choose_range(Chain *chain, const Glimpse *input, GError **error) {
  Stage *histogram = chain_find(chain, "histogram");
  g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
  if (!gather(chain, input, values, error))
    return FALSE;
  g_array_sort(values, by_value);
  const double *sorted = (const double *)values->data;
  guint left_out = (guint)(values->len * SHARE_LEFT_OUT);
  double low = sorted[left_out], high = sorted[values->len - 1 - left_out];
  double room = (high - low) * ROOM_TO_SPARE, bins = fmax(stage_number(histogram, "bins"), 1);
  gboolean has_min = stage_has(histogram, "min"), has_max = stage_has(histogram, "max");
  double min =
      has_min ? stage_number(histogram, "min") : fmax(low - room, sorted[0] >= 0 ? 0 : -INFINITY);
  double max = has_max ? stage_number(histogram, "max") : high + room;
  /* The last edge lies outside, and the first is rounded down. */
  double width = round_width((max - min) / fmax(bins - 1, 0.5), values);
  if (!has_min)
    min = to_fifteen_digits(has_max ? max - bins * width : floor(min / width) * width);
  if (!has_max)
    max = to_fifteen_digits(min + bins * width);
  stage_set_value(histogram, "min", min);
  stage_set_value(histogram, "max", max);
  gst_structure_set(chain->found, "min", G_TYPE_DOUBLE, min, "max", G_TYPE_DOUBLE, max, NULL);
  return TRUE;
}
