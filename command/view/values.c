#include "command/view/values.h"

#include "command/view/json.h"
#include "command/view/samples.h"
#include "gst/gpufft/allocator.h"

#define LONGEST_HISTORY 1000000
#define MOST_BINS 128
#define SAMPLES_FOR_RANGE 16384

struct Values {
  GstElement *render;
  Processor *pixel, *whole;
  GArray *history; /* of double; once it is full, the oldest make room */
  guint64 noted;
  double last;
};

Values *values_new(GstElement *render, GError **error) {
  Values *self = g_new0(Values, 1);
  self->render = render;
  self->history = g_array_new(FALSE, FALSE, sizeof(double));
  self->pixel = processor_new_beside(render, "gpuconvert format=float64", error);
  self->whole =
      self->pixel ? processor_new_beside(render, "gpuconvert format=float32", error) : NULL;
  if (self->whole)
    return self;
  values_free(self);
  return NULL;
}

void values_free(Values *self) {
  g_clear_pointer(&self->pixel, processor_free);
  g_clear_pointer(&self->whole, processor_free);
  g_array_unref(self->history);
  g_free(self);
}

static const char *shown_part(const Values *self, GstSample *frames) {
  g_auto(GValue) part = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(self->render), "part", &part);
  if (g_value_get_enum(&part) == GF_UNSTATED)
    return gf_format_is_complex(sample_info(frames).frame.format) ? "amplitude" : "all";
  return g_enum_get_value(g_type_class_peek(G_VALUE_TYPE(&part)), g_value_get_enum(&part))
      ->value_nick;
}

static GstSample *convert(const Values *self, Processor *processor, GstSample *frames,
                          GstMapInfo *map, GError **error) {
  gst_util_set_object_arg(processor_elements(processor)->pdata[0], "part",
                          shown_part(self, frames));
  g_autoptr(GstSample) converted = processor_convert(processor, frames, error);
  return converted && gf_buffer_map_read(gst_sample_get_buffer(converted), map, error)
             ? g_steal_pointer(&converted)
             : NULL;
}

void values_forget_history(Values *self) {
  g_array_set_size(self->history, 0);
  self->noted = 0;
}

gboolean values_note_pixel(Values *self, GstSample *frames, int x, int y, GError **error) {
  GfFrameInfo info = sample_info(frames).frame;
  if (info.kind != GF_RECORD_FRAME || x >= info.width || y >= info.height)
    return TRUE;
  g_autofree char *region = g_strdup_printf("%d,%d,1,1", x, y);
  g_object_set(processor_elements(self->pixel)->pdata[0], "roi", region, NULL);
  GstMapInfo map;
  g_autoptr(GstSample) values = convert(self, self->pixel, frames, &map, error);
  if (!values)
    return FALSE;
  for (gsize i = 0; i < map.size / sizeof(double); i++) {
    g_array_set_size(self->history, MIN(self->noted + 1, LONGEST_HISTORY));
    self->last = ((const double *)map.data)[i];
    g_array_index(self->history, double, self->noted++ % LONGEST_HISTORY) = self->last;
  }
  gst_buffer_unmap(gst_sample_get_buffer(values), &map);
  return TRUE;
}

typedef struct {
  guint count;
  double least, greatest, mean, squares; /* the last is of the differences from the mean */
  gboolean are_whole;
} Moments;

static Moments moments_of_finite(const GArray *values) {
  Moments all = {.least = INFINITY, .greatest = -INFINITY, .are_whole = TRUE};
  for (guint i = 0; i < values->len; i++) {
    double value = g_array_index(values, double, i), off = value - all.mean;
    if (!isfinite(value))
      continue;
    all.mean += off / ++all.count;
    all.squares += off * (value - all.mean);
    all.least = fmin(all.least, value);
    all.greatest = fmax(all.greatest, value);
    all.are_whole &= value == floor(value);
  }
  return all;
}

/* Whole numbers need whole steps, or some bins would hold more of them than others. */
static void add_bins(JsonObject *to, const GArray *values, const Moments *all) {
  double span = all->greatest - all->least;
  int most_bins = CLAMP(4 * (int)sqrt(all->count), 1, MOST_BINS);
  gboolean takes_whole_steps = all->are_whole || span == 0;
  double step = takes_whole_steps ? ceil((span + 1) / most_bins) : span / most_bins;
  double first = takes_whole_steps ? all->least - 0.5 : all->least;
  int bins = (int)fmin(floor((all->greatest - first) / step) + 1, most_bins);
  guint counts[MOST_BINS] = {0};
  for (guint i = 0; i < values->len; i++) {
    double value = g_array_index(values, double, i);
    if (isfinite(value))
      counts[(int)fmin((value - first) / step, bins - 1)]++;
  }
  JsonArray *list = json_array_new();
  for (int i = 0; i < bins; i++)
    json_array_add_int_element(list, counts[i]);
  json_object_set_array_member(to, "counts", list);
  json_put_number(to, "first", first);
  json_put_number(to, "step", step);
}

JsonObject *values_describe_history(const Values *self) {
  Moments all = moments_of_finite(self->history);
  JsonObject *to = json_object_new();
  json_object_set_int_member(to, "frames", self->history->len);
  json_object_set_int_member(to, "no_data", self->history->len - all.count);
  if (all.count == 0)
    return to;
  json_put_number(to, "last", self->last);
  json_put_number(to, "mean", all.mean);
  json_put_number(to, "std", sqrt(all.squares / all.count));
  add_bins(to, self->history, &all);
  return to;
}

static int compare_floats(gconstpointer a, gconstpointer b) {
  return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

JsonObject *values_describe_range(Values *self, GstSample *frames, GError **error) {
  GstMapInfo map;
  g_autoptr(GstSample) converted = convert(self, self->whole, frames, &map, error);
  if (!converted)
    return NULL;
  g_autoptr(GArray) some = g_array_new(FALSE, FALSE, sizeof(float));
  const float *samples = (const float *)map.data;
  gsize count = map.size / sizeof(float);
  /* An odd stride meets every column of the usual widths. */
  for (gsize i = 0; i < count; i += (count / SAMPLES_FOR_RANGE) | 1)
    if (isfinite(samples[i]))
      g_array_append_val(some, samples[i]);
  gst_buffer_unmap(gst_sample_get_buffer(converted), &map);

  g_array_sort(some, compare_floats);
  JsonObject *to = json_object_new();
  if (some->len > 0) {
    json_put_number(to, "low", g_array_index(some, float, some->len / 1000));
    json_put_number(to, "high", g_array_index(some, float, some->len - 1 - some->len / 1000));
  }
  return to;
}
