#include "plugins/gpufft/flat-series.h"

#include "core/parallel.h"

typedef struct {
  double position; /* of its middle */
  GfMap mean;
} Run;

static void clear_run(gpointer run) {
  gf_map_clear(&((Run *)run)->mean);
}

static gboolean end_run(GfFlatSeries *self, GError **error) {
  Run run = {.position = (self->first + self->last) / 2};
  gboolean ok = gf_map_builder_finish(&self->builder, &run.mean, error);
  gf_map_builder_clear(&self->builder);
  if (!ok)
    return FALSE;
  if (!self->runs) {
    self->runs = g_array_new(FALSE, FALSE, sizeof(Run));
    g_array_set_clear_func(self->runs, clear_run);
  }
  g_array_append_val(self->runs, run);
  return TRUE;
}

gboolean gf_flat_series_add(GfFlatSeries *self, const char *scan, double position,
                            const GfFrameInfo *info, const void *frame, double max_valid,
                            GError **error) {
  gboolean is_first = !self->scan;
  if (self->is_no_scan || !scan || isnan(position) || (!is_first && position <= self->last)) {
    gf_flat_series_clear(self);
    self->is_no_scan = TRUE;
    return TRUE;
  }
  if (is_first || position != self->last + 1) {
    if (is_first)
      self->scan = g_strdup(scan);
    else if (!end_run(self, error))
      return FALSE;
    self->builder = (GfMapBuilder){.id = GF_MAP_FLAT, .max_valid = max_valid};
    self->first = position;
  }
  self->last = position;
  return gf_map_builder_add(&self->builder, info, frame, error);
}

gboolean gf_flat_series_finish(GfFlatSeries *self, GError **error) {
  if (self->runs)
    return end_run(self, error);
  gf_flat_series_clear(self);
  return TRUE;
}

typedef struct {
  const GfMap *before, *after;
  double weight; /* of `after` */
  GfMap *flat;
} Blending;

/* A pixel that has no data in one run takes the other's. */
static void blend_row(gpointer data, gsize row, int worker) {
  const Blending *blending = data;
  gsize width = blending->flat->width;
  for (gsize i = row * width; i < (row + 1) * width; i++) {
    double before = blending->before->values[i], after = blending->after->values[i];
    double blend = before + blending->weight * (after - before);
    blending->flat->values[i] = isnan(blend) ? fmin(before, after) : blend;
  }
}

void gf_flat_series_interpolate(const GfFlatSeries *self, double position, GfMap *flat) {
  guint next = 1;
  while (next + 1 < self->runs->len && g_array_index(self->runs, Run, next).position < position)
    next++;
  const Run *after = &g_array_index(self->runs, Run, next), *before = after - 1;
  double weight = (position - before->position) / (after->position - before->position);
  gf_parallel_for(flat->height, blend_row,
                  &(Blending){&before->mean, &after->mean, CLAMP(weight, 0, 1), flat});
}

void gf_flat_series_clear(GfFlatSeries *self) {
  g_free(self->scan);
  g_clear_pointer(&self->runs, g_array_unref);
  gf_map_builder_clear(&self->builder);
  *self = (GfFlatSeries){0};
}
