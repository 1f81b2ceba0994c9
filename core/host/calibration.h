/* Calibration maps on the host: from the frames of a file to the tables of a correction. */
#pragma once

#include "core/frame.h"
#include "core/operations/correct.h"
#include "core/operations/flat-field.h"

typedef enum { GF_MAP_DARK, GF_MAP_FLAT, GF_MAP_GAIN, GF_MAP_MASK, GF_N_MAPS } GfMapId;

/* {0} is no map. */
typedef struct {
  int width, height, planes;
  double *values;
} GfMap;

/* Of zeros. */
gboolean gf_map_allocate(GfMap *map, int width, int height, int planes, GError **error);
gsize gf_map_bytes(const GfMap *map);
void gf_map_clear(GfMap *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfMap, gf_map_clear)

/* Takes a stack frame by frame, and averages the samples that have data. But a mask marks what any
 * frame marks, and a Jungfrau's dark and gain have a plane for each gain: raw darks are sorted into
 * those by their gain bits, and other files have a frame for each. */
typedef struct {
  GfMapId id;
  gboolean is_jungfrau;
  double max_valid; /* of the frames to be corrected, which holds for darks and flats too */
  double largest;   /* of the samples so far that the file itself takes for data */
  /* private */
  GfMap sums, counts;
  GfMap first_frames; /* of raw darks, in case they are one for each gain */
  guint64 frames;
} GfMapBuilder;

gboolean gf_map_builder_add(GfMapBuilder *builder, const GfFrameInfo *info, const void *frame,
                            GError **error);
gboolean gf_map_builder_finish(GfMapBuilder *builder, GfMap *map, GError **error);
void gf_map_builder_clear(GfMapBuilder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfMapBuilder, gf_map_builder_clear)

/* The `scales` of GfCorrectParameters, or no map if they would all be 1. `dark` is the plane to
 * take off the flat field, or NULL. */
gboolean gf_make_scales(const GfMap maps[GF_N_MAPS], const double *dark, const GfShape *shape,
                        int planes, GfMap *scales, GError **error);
/* The maps of gf_op_flat_field, from the first planes of those and of the dark, either of which may
 * be no map. For g_free. NULL where single precision is not enough: a mean of darks keeps all its
 * digits unless there is a flat, beside whose level they are nothing. */
GfFlatField *gf_make_flat_field(const GfMap maps[GF_N_MAPS], const GfMap *scales, gsize pixels);
