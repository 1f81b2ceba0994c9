/* Makes the tables of gf_op_integrate from each pixel's bin. Pixels are sorted by tile and then by
 * bin, so that a frame is read once, a tile at a time, with two bytes of table for each pixel. */
#pragma once

#include "core/error.h"
#include "core/operations/integrate.h"

#define GF_NO_BIN (-1)

enum { GF_BIN_TILE_HEIGHT = 64, GF_LONGEST_STRAND = 64 };

static inline gsize gf_bin_tiles(int width, int height) {
  return gf_divide_up(width, GF_BIN_TILE_WIDTH) * gf_divide_up(height, GF_BIN_TILE_HEIGHT);
}

typedef struct {
  int width, height, bins;
  /* Gives the bins of `count` pixels of a row from x on, or GF_NO_BIN, and their weights, which are
   * above 0, unless `weights` is NULL. Several threads call it at once. */
  void (*assign)(gconstpointer data, int x, int y, int count, int *bins, float *weights);
  gconstpointer data;
  gboolean has_weights;
  int twice_from, twice_until; /* columns that count twice, as those of a half spectrum do */
} GfBinMap;

typedef struct {
  gpointer tables[GF_INTEGRATE_TABLES];
  gsize bytes[GF_INTEGRATE_TABLES]; /* 0 for one that is not needed */
  int strands, most_strands;        /* 0 if no pixel has a bin */
} GfBinLayout;

/* Clear `layout` also where it fails. */
gboolean gf_bin_layout_init(GfBinLayout *layout, const GfBinMap *map, GError **error);
void gf_bin_layout_clear(GfBinLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfBinLayout, gf_bin_layout_clear)
