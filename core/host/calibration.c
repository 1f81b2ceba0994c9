#include "core/host/calibration.h"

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

static gboolean has_plane_for_each_gain(const GfMapBuilder *builder) {
  return builder->is_jungfrau && builder->id != GF_MAP_MASK;
}

static gboolean sorts_by_gain_bits(const GfMapBuilder *builder) {
  return builder->first_frames.planes > 0;
}

static gboolean refuse_frame_count(const GfMapBuilder *builder, const char *count, GError **error) {
  return gf_fail(error, GF_ERROR_INPUT,
                 "With encoding=jungfrau the file must hold one frame, or three for the three "
                 "gains, but it holds %s%s",
                 count,
                 builder->id == GF_MAP_DARK ? ". Or give the raw uint16 pedestal run itself" : "");
}

typedef struct {
  GfMapBuilder *builder;
  const GfFrameInfo *info;
  const void *frame;
  double *largest; /* for each worker */
} Adding;

static void add_sample(GfMapBuilder *builder, gsize pixel, double sample) {
  int plane = (int)(builder->frames % builder->sums.planes);
  if (sorts_by_gain_bits(builder)) {
    plane = gf_jungfrau_gain((unsigned)sample);
    sample = (unsigned)sample & GF_JUNGFRAU_LARGEST_VALUE;
  }
  if (plane < 0)
    return;
  builder->sums.values[plane * map_pixels(&builder->sums) + pixel] += sample;
  builder->counts.values[plane * map_pixels(&builder->sums) + pixel]++;
}

static void add_piece(gpointer data, gsize index, int worker) {
  const Adding *adding = data;
  GfMapBuilder *builder = adding->builder;
  gsize first = index * PIECE;
  int count = (int)MIN(PIECE, map_pixels(&builder->sums) - first);
  double samples[PIECE], largest = adding->largest[worker];
  gf_load_exactly(adding->info->format, adding->frame, first, count, samples);
  for (int i = 0; i < count; i++) {
    if (builder->id == GF_MAP_MASK) {
      add_sample(builder, first + i, samples[i] != 0);
    } else if (samples[i] <= adding->info->max_valid) {
      largest = MAX(largest, samples[i]);
      if (samples[i] <= builder->max_valid)
        add_sample(builder, first + i, samples[i]);
    }
  }
  adding->largest[worker] = largest;
}

static gboolean start_map(GfMapBuilder *builder, const GfFrameInfo *info, GError **error) {
  int planes = has_plane_for_each_gain(builder) ? GF_JUNGFRAU_GAINS : 1;
  gboolean is_raw = builder->is_jungfrau && builder->id == GF_MAP_DARK && info->format == GF_UINT16;
  builder->largest = -INFINITY;
  return gf_map_allocate(&builder->sums, info->width, info->height, planes, error) &&
         gf_map_allocate(&builder->counts, info->width, info->height, planes, error) &&
         (!is_raw ||
          gf_map_allocate(&builder->first_frames, info->width, info->height, planes, error));
}

gboolean gf_map_builder_add(GfMapBuilder *builder, const GfFrameInfo *info, const void *frame,
                            GError **error) {
  if (gf_format_is_complex(info->format))
    return gf_fail(error, GF_ERROR_INPUT, "The file holds %s samples, and a map must be real",
                   gf_format_names[info->format]);
  if (builder->frames == 0 && !start_map(builder, info, error))
    return FALSE;
  gsize pixels = map_pixels(&builder->sums);
  gboolean is_one_of_three = builder->frames < GF_JUNGFRAU_GAINS;
  if (sorts_by_gain_bits(builder) && is_one_of_three)
    gf_load_exactly(info->format, frame, 0, (int)pixels,
                    builder->first_frames.values + builder->frames * pixels);
  if (has_plane_for_each_gain(builder) && !sorts_by_gain_bits(builder) && !is_one_of_three)
    return refuse_frame_count(builder, "more", error);

  int workers = gf_parallel_workers();
  g_autofree double *largest = g_new(double, workers);
  for (int i = 0; i < workers; i++)
    largest[i] = builder->largest;
  gf_parallel_for(gf_divide_up(pixels, PIECE), add_piece, &(Adding){builder, info, frame, largest});
  for (int i = 0; i < workers; i++)
    builder->largest = MAX(builder->largest, largest[i]);
  builder->frames++;
  return TRUE;
}

/* Three pedestals may have been saved as uint16 without their gain bits. They lie thousands of ADU
 * apart, where three darks of one gain differ only by their noise. */
static gboolean are_pedestals_without_bits(const GfMapBuilder *builder) {
  const double far_over_noise = 100;
  if (!sorts_by_gain_bits(builder) || builder->frames != GF_JUNGFRAU_GAINS)
    return FALSE;
  gsize pixels = map_pixels(&builder->sums), apart = 0;
  for (const double *first = builder->first_frames.values, *end = first + pixels; first < end;
       first++)
    apart += MAX(first[pixels], first[2 * pixels]) <= GF_JUNGFRAU_LARGEST_VALUE &&
             fabs(first[pixels] - *first) + fabs(first[2 * pixels] - *first) > far_over_noise;
  return 2 * apart > pixels;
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
  if (are_pedestals_without_bits(builder)) {
    *map = builder->first_frames;
    builder->first_frames = (GfMap){0};
    for (gsize i = 0; i < GF_JUNGFRAU_GAINS * map_pixels(map); i++)
      map->values[i] = map->values[i] <= GF_JUNGFRAU_LARGEST_VALUE ? map->values[i] : NAN;
    return TRUE;
  }
  gboolean is_frame_for_each = has_plane_for_each_gain(builder) && !sorts_by_gain_bits(builder);
  if (is_frame_for_each && builder->frames == 2)
    return refuse_frame_count(builder, "two", error);
  *map = builder->sums;
  builder->sums = (GfMap){0};
  if (is_frame_for_each && builder->frames == 1)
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
  gf_map_clear(&builder->first_frames);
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

static gboolean keeps_its_size(double value) {
  return !isnormal(value) || isnormal((float)value);
}

GfFlatField *gf_make_flat_field(const GfMap maps[GF_N_MAPS], const GfMap *scales, gsize pixels) {
  const double *darks = maps[GF_MAP_DARK].values;
  g_autofree GfFlatField *made = g_try_new(GfFlatField, pixels);
  for (gsize i = 0; made && i < pixels; i++) {
    double dark = darks ? darks[i] : 0, scale = scales->values ? scales->values[i] : 1;
    if (!keeps_its_size(dark) || !keeps_its_size(scale) ||
        (isfinite(dark) && (float)dark != dark && !maps[GF_MAP_FLAT].values))
      return NULL;
    made[i] = isfinite(dark) ? (GfFlatField){(float)dark, (float)scale} : (GfFlatField){0, NAN};
  }
  return g_steal_pointer(&made);
}
