#include "core/calibration.h"

#include "core/formulas/exact-sample.h"
#include "core/host-memory.h"
#include "core/parallel.h"

#define PIECE 4096

static gsize map_pixels(const GfMap *map) {
  return (gsize)map->width * map->height;
}

gsize gf_map_bytes(const GfMap *map) {
  return map_pixels(map) * map->planes * sizeof *map->values;
}

gboolean gf_map_allocate(GfMap *map, int width, int height, int planes, GError **error) {
  GfMap made = {width, height, planes, NULL};
  made.values = gf_host_memory_new(gf_map_bytes(&made), error);
  if (!made.values)
    return FALSE;
  gf_parallel_clear(made.values, gf_map_bytes(&made));
  *map = made;
  return TRUE;
}

void gf_map_clear(GfMap *map) {
  free(map->values);
  *map = (GfMap){0};
}

static gboolean has_frame_for_each_gain(const GfMapBuilder *builder) {
  return builder->is_jungfrau && builder->id != GF_MAP_MASK;
}

static gboolean refuse_frame_count(const char *count, GError **error) {
  return gf_fail(error, GF_ERROR_INPUT,
                 "With encoding=jungfrau the file must hold one frame, or three for the three "
                 "gains, but it holds %s. Average each gain's stack with pixelstats",
                 count);
}

typedef struct {
  const GfMapBuilder *builder;
  const GfFrameInfo *info;
  const void *frame;
  double *sums, *counts;
} Adding;

static void add_piece(gpointer data, gsize index, int worker) {
  const Adding *adding = data;
  gsize first = index * PIECE;
  int count = (int)MIN(PIECE, map_pixels(&adding->builder->sums) - first);
  gboolean is_mask = adding->builder->id == GF_MAP_MASK;
  double samples[PIECE];
  gf_load_exactly(adding->info->format, adding->frame, first, count, samples);
  for (int i = 0; i < count; i++)
    if (is_mask || samples[i] <= adding->info->max_valid) {
      adding->sums[first + i] += is_mask ? samples[i] != 0 : samples[i];
      adding->counts[first + i]++;
    }
}

gboolean gf_map_builder_add(GfMapBuilder *builder, const GfFrameInfo *info, const void *frame,
                            GError **error) {
  int planes = has_frame_for_each_gain(builder) ? GF_JUNGFRAU_GAINS : 1;
  if (gf_format_is_complex(info->format))
    return gf_fail(error, GF_ERROR_INPUT, "The file holds %s samples, and a map must be real",
                   gf_format_names[info->format]);
  if (planes > 1 && builder->frames == GF_JUNGFRAU_GAINS)
    return refuse_frame_count("more", error);
  if (builder->frames == 0 &&
      !(gf_map_allocate(&builder->sums, info->width, info->height, planes, error) &&
        gf_map_allocate(&builder->counts, info->width, info->height, planes, error)))
    return FALSE;
  gsize pixels = map_pixels(&builder->sums), start = builder->frames++ % planes * pixels;
  Adding adding = {builder, info, frame, builder->sums.values + start,
                   builder->counts.values + start};
  gf_parallel_for(gf_divide_up(pixels, PIECE), add_piece, &adding);
  return TRUE;
}

/* The mean of raw darks in a lower gain still has that gain's bits. */
static double without_gain_bits(double dark, gsize plane) {
  static const double bits[GF_JUNGFRAU_GAINS] = {0, 1 << GF_JUNGFRAU_VALUE_BITS,
                                                 3 << GF_JUNGFRAU_VALUE_BITS};
  return dark >= bits[plane] ? dark - bits[plane] : dark;
}

gboolean gf_map_builder_finish(GfMapBuilder *builder, GfMap *map, GError **error) {
  if (builder->frames == 0)
    return gf_fail(error, GF_ERROR_INPUT, "The file holds no frames");
  if (has_frame_for_each_gain(builder) && builder->frames == 2)
    return refuse_frame_count("two", error);
  *map = builder->sums;
  builder->sums = (GfMap){0};
  if (builder->frames == 1)
    map->planes = 1;
  gsize pixels = map_pixels(map);
  for (gsize plane = 0, i = 0; plane < (gsize)map->planes; plane++)
    for (; i < (plane + 1) * pixels; i++) {
      double mean = map->values[i] / builder->counts.values[i];
      map->values[i] = builder->id == GF_MAP_DARK ? without_gain_bits(mean, plane) : mean;
    }
  return TRUE;
}

void gf_map_builder_clear(GfMapBuilder *builder) {
  gf_map_clear(&builder->sums);
  gf_map_clear(&builder->counts);
}

gboolean gf_make_scales(const GfMap maps[GF_N_MAPS], const double *dark, const GfShape *shape,
                        int planes, GfMap *scales, GError **error) {
  const double *flat = maps[GF_MAP_FLAT].values, *gain = maps[GF_MAP_GAIN].values,
               *mask = maps[GF_MAP_MASK].values;
  if (!flat && !gain && !mask)
    return TRUE;
  if (!gf_map_allocate(scales, shape->width, shape->height, planes, error))
    return FALSE;
  gsize pixels = map_pixels(scales);
  for (gsize plane = 0, i = 0; plane < (gsize)planes; plane++)
    for (gsize pixel = 0; pixel < pixels; pixel++, i++) {
      double divisor = gain ? gain[i] : flat ? flat[pixel] - (dark ? dark[pixel] : 0) : 1;
      scales->values[i] =
          mask && mask[pixel] != 0 ? NAN : gf_correct_scale(divisor, shape->precision);
    }
  return TRUE;
}
