#include "plugins/gpufft/render/axis.h"

static Axis with_users_limits(Axis axis, double min, double max) {
  if (isfinite(min) && (min > 0 || axis.stretch == GF_STRETCH_LINEAR))
    axis.min = min;
  if (isfinite(max))
    axis.max = max;
  if (axis.max <= axis.min && axis.max > 0 && isfinite(max))
    axis.min = axis.max / 10;
  if (axis.max <= axis.min)
    axis.max = axis.min + MAX(fabs(axis.min), 1);
  return axis;
}

Axis axis_for_counts(GfStretch stretch, double min, double max, const double *counts, int bins) {
  double least = INFINITY, largest = 1;
  for (int i = 0; i < bins; i++) {
    least = counts[i] > 0 ? MIN(least, counts[i]) : least;
    largest = MAX(largest, counts[i]);
  }
  Axis axis = {0, 1.05 * largest, stretch};
  /* Under a labelled power of ten, so that the lowest bar shows. */
  if (stretch == GF_STRETCH_LOG)
    axis = (Axis){pow(10, floor(log10(MIN(least, largest)))) / 2, 2 * largest, stretch};
  return with_users_limits(axis, min, max);
}

Axis axis_for_curve(GfStretch stretch, double min, double max, const double *values, int bins) {
  double least = INFINITY, largest = -INFINITY;
  for (int i = 0; i < bins; i++)
    if (isfinite(values[i]) && (values[i] > 0 || stretch == GF_STRETCH_LINEAR)) {
      least = MIN(least, values[i]);
      largest = MAX(largest, values[i]);
    }
  if (least > largest)
    least = largest = 1;
  if (stretch == GF_STRETCH_LOG)
    return with_users_limits((Axis){least / 1.5, largest * 1.5, stretch}, min, max);
  least = MIN(least, 0);
  largest = MAX(largest, 0);
  return with_users_limits((Axis){1.05 * least, 1.05 * largest, stretch}, min, max);
}

Axis axis_for_bins(double min, double max, int bins) {
  gboolean has_range = max > min && isfinite(max - min);
  return (Axis){has_range ? min : 0, has_range ? max : bins, GF_STRETCH_LINEAR};
}

static double stretched(const Axis *axis, double value) {
  return axis->stretch == GF_STRETCH_LOG    ? log(value)
         : axis->stretch == GF_STRETCH_SQRT ? sqrt(value)
                                            : value;
}

double axis_place(const Axis *axis, double value) {
  double low = stretched(axis, axis->min);
  double place = (stretched(axis, value) - low) / (stretched(axis, axis->max) - low);
  return place > 1 ? 1 : place > 0 ? place : 0;
}

static Tick tick_at(const Axis *axis, double value, gboolean in_thousands) {
  static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
  Tick tick = {.place = axis_place(axis, value)};
  gsize prefix = 0;
  while (in_thousands && fabs(value) >= 1000 && prefix + 1 < G_N_ELEMENTS(prefixes)) {
    value /= 1000;
    prefix++;
  }
  g_ascii_formatd(tick.label, sizeof tick.label, "%.12g", value == 0 ? 0 : value);
  g_strlcat(tick.label, prefixes[prefix], sizeof tick.label);
  return tick;
}

double axis_round_step(double step) {
  double power = pow(10, floor(log10(step)));
  return power * (step <= power ? 1 : step <= 2 * power ? 2 : step <= 5 * power ? 5 : 10);
}

int axis_ticks(const Axis *axis, int wanted, gboolean in_thousands, Tick ticks[MOST_TICKS]) {
  gboolean by_decades = axis->stretch == GF_STRETCH_LOG && axis->max >= 20 * axis->min;
  double low = by_decades ? log10(axis->min) : axis->min;
  double high = by_decades ? log10(axis->max) : axis->max;
  double step = (high - low) / CLAMP(wanted, 2, MOST_TICKS - 1);
  step = by_decades ? ceil(step) : axis_round_step(step);
  double first = ceil(low / step - 1e-9), last = floor(high / step + 1e-9);
  int count = 0;
  for (; count < MOST_TICKS && first + count <= last; count++) {
    double at = (first + count) * step;
    ticks[count] = tick_at(axis, by_decades ? pow(10, at) : at, in_thousands);
  }
  return count;
}
