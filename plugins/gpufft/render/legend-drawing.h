/* Draws a scale bar at the bottom left of a picture, and a colour bar at its right. */
#pragma once

#include "core/error.h"
#include "plugins/gpufft/render/axis.h"

typedef struct {
  double pixel_size; /* in metres; 0 for no scale bar */
  GfColormap colormap;
  Tick ticks[MOST_TICKS];
  int tick_count; /* 0 for no colour bar */
} LegendMarks;

/* Over rows of `picture`'s size, channels and stride. */
gboolean draw_legends(const LegendMarks *marks, const GfRenderSpec *picture, guint8 *pixels,
                      GError **error);
