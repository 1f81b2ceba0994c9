#include "plugins/gpufft/correction-maps.h"

#include "plugins/gpufft/files/frames.h"
#include "plugins/gpufft/module-gains.h"

static const char *const property_names[GF_N_MAPS] = {"dark", "flat", "gain", "mask"};

static void forget_file(GfCorrectionMaps *self, GfMapId id) {
  g_clear_pointer(&self->locations[id], g_free);
  gf_map_clear(&self->maps[id]);
  if (id == GF_MAP_FLAT) {
    gf_flat_series_clear(&self->flats);
    gf_map_clear(&self->interpolated);
  }
  self->has_module_gains &= id != GF_MAP_GAIN;
  self->are_stale = TRUE;
}

typedef struct {
  GfMapBuilder *builder;
  GfFlatSeries *flats; /* NULL for the other maps */
} Reading;

static gboolean add_frame(const GfFileFrame *frame, gpointer data, GError **error) {
  const Reading *reading = data;
  if (!gf_map_builder_add(reading->builder, &frame->info, frame->samples, error))
    return FALSE;
  return !reading->flats ||
         gf_flat_series_add(reading->flats, frame->scan, frame->position, &frame->info,
                            frame->samples, reading->builder->max_valid, error);
}

static gboolean visit_file(GfCorrectionMaps *self, GfElement *element, const char *location,
                           GfMapBuilder *builder, GError **error) {
  Reading reading = {builder, builder->id == GF_MAP_FLAT ? &self->flats : NULL};
  GfVisit visit = {location, builder->id == GF_MAP_MASK, add_frame, &reading};
  return gf_file_visit(element, property_names[builder->id], &visit, error) &&
         (!reading.flats || gf_flat_series_finish(reading.flats, error));
}

static gboolean read_module_gains(GfCorrectionMaps *self, const char *location, GError **error) {
  int planes = self->is_jungfrau ? GF_JUNGFRAU_GAINS : 1;
  if (!gf_module_gains_read(location, planes, &self->maps[GF_MAP_GAIN], error))
    return FALSE;
  self->locations[GF_MAP_GAIN] = g_strdup(location);
  self->max_valid[GF_MAP_GAIN] = INFINITY;
  self->has_module_gains = TRUE;
  return TRUE;
}

static gboolean read_file(GfCorrectionMaps *self, GfElement *element, GfMapId id,
                          const char *location, double max_valid, GError **error) {
  if (id == GF_MAP_GAIN && gf_names_module_gains(location))
    return read_module_gains(self, location, error);
  g_auto(GfMapBuilder)
      builder = {.id = id, .is_jungfrau = self->is_jungfrau, .max_valid = max_valid};
  if (!visit_file(self, element, location, &builder, error))
    return FALSE;
  if (!gf_map_builder_finish(&builder, &self->maps[id], error)) {
    g_prefix_error(error, "%s: ", property_names[id]);
    return FALSE;
  }
  self->locations[id] = g_strdup(location);
  self->max_valid[id] = max_valid;
  self->largest[id] = builder.largest;
  return TRUE;
}

static gboolean suits_limit(const GfCorrectionMaps *self, GfMapId id, double max_valid) {
  return !self->locations[id] || max_valid == self->max_valid[id] ||
         self->largest[id] <= MIN(max_valid, self->max_valid[id]);
}

gboolean gf_correction_maps_read(GfCorrectionMaps *self, GfElement *element,
                                 char *const locations[GF_N_MAPS], gboolean is_jungfrau,
                                 double max_valid, GError **error) {
  gboolean means_otherwise = is_jungfrau != self->is_jungfrau;
  self->is_jungfrau = is_jungfrau;
  for (int id = 0; id < GF_N_MAPS; id++) {
    const char *location = gf_is_set(locations[id]) ? locations[id] : NULL;
    double limit = id == GF_MAP_DARK || id == GF_MAP_FLAT ? max_valid : INFINITY;
    if (!means_otherwise && g_strcmp0(location, self->locations[id]) == 0 &&
        suits_limit(self, id, limit))
      continue;
    forget_file(self, id);
    if (location && !read_file(self, element, id, location, limit, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean fit_module_gains(GfCorrectionMaps *self, const GfShape *shape, GError **error) {
  GfMap *gain = &self->maps[GF_MAP_GAIN];
  self->are_stale |= gain->width != shape->width;
  if (!gf_module_gains_arrange(gain, shape->width, shape->height, error))
    return FALSE;
  return (gain->width == shape->width && gain->height == shape->height) ||
         gf_fail(error, GF_ERROR_INPUT,
                 "gain=%s covers %dx%d, but the frames are %dx%d (width x height). Name a file for "
                 "each module of 1024x512, in the frame's order and with commas between",
                 self->locations[GF_MAP_GAIN], gain->width, gain->height, shape->width,
                 shape->height);
}

gboolean gf_correction_maps_fit(GfCorrectionMaps *self, const GfShape *shape, GError **error) {
  if (self->has_module_gains && !fit_module_gains(self, shape, error))
    return FALSE;
  for (int id = 0; id < GF_N_MAPS; id++) {
    const GfMap *map = &self->maps[id];
    if (map->planes > 0 && (map->width != shape->width || map->height != shape->height))
      return gf_fail(error, GF_ERROR_INPUT,
                     "%s=%s is %dx%d, but the frames are %dx%d (width x height). Give a file of "
                     "the frames' size",
                     property_names[id], self->locations[id], map->width, map->height, shape->width,
                     shape->height);
  }
  return TRUE;
}

gboolean gf_correction_maps_follow_scan(const GfCorrectionMaps *self, const char *scan) {
  return self->flats.runs && g_strcmp0(scan, self->flats.scan) == 0;
}

gboolean gf_correction_maps_move_to(GfCorrectionMaps *self, double position, GError **error) {
  const GfMap *mean = &self->maps[GF_MAP_FLAT];
  GfMap *flat = &self->interpolated;
  self->are_scales_stale = TRUE;
  if (isnan(position)) {
    gf_map_clear(flat);
    return TRUE;
  }
  if (flat->planes == 0 && !gf_map_allocate(flat, mean->width, mean->height, 1, error))
    return FALSE;
  gf_flat_series_interpolate(&self->flats, position, flat);
  return TRUE;
}

/* Replaces the table, with none if the map has no planes. */
static gboolean upload(GfElement *element, const GfMap *map, GfTable *table, GError **error) {
  gf_table_clear(table);
  if (map->planes == 0)
    return TRUE;
  table->block = gf_element_upload_table(element, map->values, gf_map_bytes(map), error);
  return table->block != NULL;
}

static gboolean make_tables(GfCorrectionMaps *self, GfElement *element, const GfShape *shape,
                            int planes, GfBlock *learned_dark, GError **error) {
  g_auto(GfMap) learned = {0};
  if (learned_dark && self->maps[GF_MAP_FLAT].planes > 0 &&
      !(gf_map_allocate(&learned, shape->width, shape->height, 1, error) &&
        gf_span_read(gf_span(learned_dark, 0), learned.values, gf_map_bytes(&learned), error)))
    return FALSE;
  const GfMap *dark = &self->maps[GF_MAP_DARK];
  GfMap maps[GF_N_MAPS];
  memcpy(maps, self->maps, sizeof maps);
  if (self->interpolated.planes > 0)
    maps[GF_MAP_FLAT] = self->interpolated;
  g_auto(GfMap) scales = {0};
  if (!gf_make_scales(maps, learned_dark ? learned.values : dark->values, shape, planes, &scales,
                      error))
    return FALSE;
  gsize pixels = gf_shape_pixels(shape);
  g_autofree GfFlatField *flat_field =
      self->wants_flat_field ? gf_make_flat_field(maps, &scales, pixels) : NULL;
  gf_table_clear(&self->flat_field);
  if (flat_field) {
    gf_table_clear(&self->darks);
    gf_table_clear(&self->scales);
    self->flat_field.block =
        gf_element_upload_table(element, flat_field, pixels * sizeof *flat_field, error);
    return self->flat_field.block != NULL;
  }
  return (!self->are_stale || upload(element, dark, &self->darks, error)) &&
         upload(element, &scales, &self->scales, error);
}

/* The lower gains count where some file gives them, and no source of a map lacks them. */
static gboolean has_lower_gains(const GfCorrectionMaps *self, gboolean is_learned) {
  int darks = MAX(self->maps[GF_MAP_DARK].planes, is_learned);
  int gains = self->maps[GF_MAP_GAIN].planes;
  return darks != 1 && gains != 1 && darks + gains > 0;
}

void gf_correction_maps_want_flat_field(GfCorrectionMaps *self, gboolean is_wanted) {
  gboolean has_maps = FALSE;
  for (int id = 0; id < GF_N_MAPS; id++)
    has_maps |= self->maps[id].planes > 0;
  is_wanted = is_wanted && has_maps && !self->flats.runs;
  self->are_stale |= is_wanted != self->wants_flat_field;
  self->wants_flat_field = is_wanted;
  if (!is_wanted)
    gf_table_clear(&self->flat_field);
}

gboolean gf_correction_maps_place(GfCorrectionMaps *self, GfElement *element, const GfShape *shape,
                                  GfBlock *learned_dark, GfCorrectParameters *parameters,
                                  GError **error) {
  parameters->has_lower_gains = has_lower_gains(self, learned_dark != NULL);
  int planes = parameters->has_lower_gains ? GF_JUNGFRAU_GAINS : 1;
  if ((self->are_stale || self->are_scales_stale) &&
      !make_tables(self, element, shape, planes, learned_dark, error))
    return FALSE;
  self->are_stale = self->are_scales_stale = FALSE;
  return TRUE;
}

gboolean gf_correction_maps_enter(GfCorrectionMaps *self, GfStream *stream, GfTable *learned_dark,
                                  GfJob *job, GError **error) {
  const GfMap *dark = &self->maps[GF_MAP_DARK];
  GfSpan darks;
  if (!gf_table_locate(&self->darks, stream, &darks, error))
    return FALSE;
  job->extra[GF_CORRECT_DARK] = darks;
  if (dark->planes > 1)
    job->extra[GF_CORRECT_LOWER_DARKS] = gf_span_at(darks, gf_map_bytes(dark) / dark->planes);
  return gf_table_locate(&self->scales, stream, &job->extra[GF_CORRECT_SCALES], error) &&
         (!learned_dark->block ||
          gf_table_locate(learned_dark, stream, &job->extra[GF_CORRECT_DARK], error));
}

void gf_correction_maps_clear(GfCorrectionMaps *self) {
  for (int id = 0; id < GF_N_MAPS; id++)
    forget_file(self, id);
  gf_table_clear(&self->darks);
  gf_table_clear(&self->scales);
  gf_table_clear(&self->flat_field);
}
