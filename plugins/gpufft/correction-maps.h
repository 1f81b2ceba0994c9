/* The maps that gpucorrect reads from files, and the tables on the device that it makes of them. */
#pragma once

#include "core/host/calibration.h"
#include "gst/gpufft/element.h"
#include "plugins/gpufft/flat-series.h"

typedef struct {
  char *locations[GF_N_MAPS]; /* that `maps` were read from; NULL for none */
  GfMap maps[GF_N_MAPS];
  /* The limit that each was read under, and its file's largest sample. */
  double max_valid[GF_N_MAPS], largest[GF_N_MAPS];
  gboolean is_jungfrau;
  gboolean has_module_gains; /* the gain is from PSI's files */
  GfFlatSeries flats;
  GfMap interpolated; /* stands in for the flat, unless it is no map */

  GfTable darks, scales; /* none where no file calls for them */
  GfTable flat_field;    /* in place of both, where it is wanted and will do */
  gboolean wants_flat_field;
  gboolean are_stale, are_scales_stale;
} GfCorrectionMaps;

/* Reads the files that are not at hand yet. A NULL or empty location is no file. `max_valid` is
 * that of the frames, which a dark or a flat from the same detector may not state. */
gboolean gf_correction_maps_read(GfCorrectionMaps *self, GfElement *element,
                                 char *const locations[GF_N_MAPS], gboolean is_jungfrau,
                                 double max_valid, GError **error);
/* Lays the gains of modules out for such frames, and refuses a map of another size. */
gboolean gf_correction_maps_fit(GfCorrectionMaps *self, const GfShape *shape, GError **error);
/* Whether the flat depends on a frame's position in that scan, which may be NULL. */
gboolean gf_correction_maps_follow_scan(const GfCorrectionMaps *self, const char *scan);
/* Chooses the flat for a position in that scan, or with NAN the mean of them all. */
gboolean gf_correction_maps_move_to(GfCorrectionMaps *self, double position, GError **error);
/* Says whether the correction needs no more than gf_op_flat_field does, as far as its settings go.
 */
void gf_correction_maps_want_flat_field(GfCorrectionMaps *self, gboolean is_wanted);
/* Makes the tables if they are stale, and sets `has_lower_gains`. `learned_dark`, unless it
 * is NULL, stands in for the first plane of the file's. */
gboolean gf_correction_maps_place(GfCorrectionMaps *self, GfElement *element, const GfShape *shape,
                                  GfBlock *learned_dark, GfCorrectParameters *parameters,
                                  GError **error);
/* Gives the job those tables as its extras, on the device of `stream`. */
gboolean gf_correction_maps_enter(GfCorrectionMaps *self, GfStream *stream, GfTable *learned_dark,
                                  GfJob *job, GError **error);
void gf_correction_maps_clear(GfCorrectionMaps *self);
