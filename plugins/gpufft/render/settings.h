/* gpurender's properties. */
#pragma once

typedef struct {
  int part, stretch, colormap, precision;
  int scale_bar, color_bar;
  double min, max, max_rate, play_rate;
  char *pixel;
} Settings;

extern const char *const render_colormap_names[];
