/* An axis of a plot: where values lie on it, and which of them get labels. */
#pragma once

#include "core/operations/render.h"

#include <glib.h>

#define MOST_TICKS 32

typedef struct {
  double min, max;
  GfStretch stretch;
} Axis;

typedef struct {
  double place; /* as from axis_place */
  char label[G_ASCII_DTOSTR_BUF_SIZE + 1];
} Tick;

/* `min` and `max` are the user's, or infinite. */
Axis axis_for_counts(GfStretch stretch, double min, double max, const double *counts, int bins);
/* The same for values of any size and sign. NaN stays out. */
Axis axis_for_curve(GfStretch stretch, double min, double max, const double *values, int bins);
/* Caps that give no range get the bins' numbers. */
Axis axis_for_bins(double min, double max, int bins);
/* From 0 at `min` to 1 at `max`; values outside, and NaN, go to the ends. */
double axis_place(const Axis *axis, double value);
/* The least of 1, 2 and 5 times a power of ten that is at least `step`. */
double axis_round_step(double step);
/* At round values, about `wanted` of them. `in_thousands` writes 20000 as 20k. */
int axis_ticks(const Axis *axis, int wanted, gboolean in_thousands, Tick ticks[MOST_TICKS]);
