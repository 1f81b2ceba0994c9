/* From samples to the pixels of a picture. */
#pragma once

#include "core/formulas/linear-tone.h"
#include "core/formulas/percentile.h"
#include "core/formulas/relayout.h"
#include "core/operations/render.h"

/* NaN where the sample is not valid. */
GF_INLINE GfReal gf_shown_value(const GfRenderParameters *parameters, GfComplex z) {
  if (z.re > GF_AS_REAL(parameters->max_valid) || isnan(z.re) || isnan(z.im))
    return (GfReal)NAN;
  return gf_part(parameters->part, z).re;
}

GF_INLINE GfReal gf_view_value(const GfRenderSpec *spec, const GfRenderParameters *parameters,
                               GF_GLOBAL const void *frame, int x, int y) {
  return gf_shown_value(parameters,
                        gf_load_relaid(spec->shape.format, frame, &spec->relayout, x, y));
}

GF_INLINE size_t gf_view_pixels(const GfRenderSpec *spec) {
  return (size_t)spec->relayout.width * spec->relayout.height;
}

/* The value under pixel (x, y) of the picture: the mean of the valid ones where it covers several,
 * but for phases, whose mean across a wrap would be wrong. */
GF_INLINE GfReal gf_picture_value(const GfRenderSpec *spec, const GfRenderParameters *parameters,
                                  GF_GLOBAL const void *frame, int x, int y) {
  size_t view_width = spec->relayout.width, view_height = spec->relayout.height;
  if ((int)view_width == spec->width && (int)view_height == spec->height)
    return gf_view_value(spec, parameters, frame, x, y);
  int left = (int)(x * view_width / spec->width), right = (int)((x + 1) * view_width / spec->width);
  int top = (int)(y * view_height / spec->height);
  int bottom = (int)((y + 1) * view_height / spec->height);
  if (parameters->part == GF_PART_PHASE)
    right = bottom = 0;
  GfReal sum = 0;
  int count = 0;
  for (int row = top; row == top || row < bottom; row++)
    for (int column = left; column == left || column < right; column++) {
      GfReal value = gf_view_value(spec, parameters, frame, column, row);
      sum += isnan(value) ? 0 : value;
      count += !isnan(value);
    }
  return count > 0 ? sum / (GfReal)count : (GfReal)NAN;
}

GF_INLINE bool gf_needs_percentiles(const GfRenderParameters *parameters) {
  return !GF_IS_FINITE(parameters->min) || !GF_IS_FINITE(parameters->max);
}

typedef struct {
  GfStretch stretch;
  GfReal low, high;
  GfReal log_low, log_span; /* where `low` is above 0 */
  GfReal slope;             /* of a linear stretch, or 0 */
} GfTone;

GF_INLINE GfTone gf_tone(const GfRenderParameters *parameters, const GfKey percentiles[2]) {
  GfTone tone = {
      parameters->stretch, GF_AS_REAL(parameters->min), GF_AS_REAL(parameters->max), 0, 0, 0};
  if (!GF_IS_FINITE(parameters->min))
    tone.low = gf_value_of_key(percentiles[0]);
  if (!GF_IS_FINITE(parameters->max))
    tone.high = gf_value_of_key(percentiles[1]);
  if (tone.stretch == GF_STRETCH_LOG && tone.low > 0 && tone.high > tone.low) {
    tone.log_low = GF_MATH(log)(tone.low);
    tone.log_span = GF_MATH(log)(tone.high) - tone.log_low;
  }
  if (tone.stretch == GF_STRETCH_LINEAR)
    tone.slope = gf_linear_slope(tone.low, tone.high);
  return tone;
}

/* From 0 to 1. */
GF_INLINE GfReal gf_brightness(const GfTone *tone, GfReal value) {
  /* With an empty range, the few pixels that differ stand out from the rest. */
  if (!(tone->high > tone->low))
    return value > tone->low ? 1 : value == tone->low && value != 0 ? (GfReal)0.5 : 0;
  if (value <= tone->low || value >= tone->high)
    return value <= tone->low ? 0 : 1;
  if (tone->log_span > 0)
    return (GF_MATH(log)(value) - tone->log_low) / tone->log_span;
  GfReal linear = (value / 2 - tone->low / 2) / (tone->high / 2 - tone->low / 2);
  /* A range that reaches 0 has no logarithm: it shows three decades. */
  if (tone->stretch == GF_STRETCH_LOG)
    return GF_MATH(log10)(1 + 999 * linear) / 3;
  return tone->stretch == GF_STRETCH_SQRT ? GF_MATH(sqrt)(linear) : linear;
}

GF_INLINE unsigned gf_level(const GfTone *tone, GfReal value) {
  if (tone->slope > 0 || isnan(value))
    return gf_linear_level(tone->low, tone->slope, value);
  unsigned level = (unsigned)(gf_brightness(tone, value) * 255 + (GfReal)0.5);
  return level < 255 ? level : 255;
}

GF_INLINE unsigned gf_colour(const GfTone *tone, GF_GLOBAL const unsigned *colormap, int channels,
                             GfReal value) {
  return gf_colour_of_level(colormap, channels, value, gf_level(tone, value));
}

GF_INLINE void gf_pad_row(const GfRenderSpec *spec, GF_GLOBAL unsigned char *row) {
  for (int i = spec->width * spec->channels; i < spec->stride; i++)
    row[i] = 0;
}

/* Writes pixel `x` of a row, and after the last one the row's padding. */
GF_INLINE void gf_put_pixel(const GfRenderSpec *spec, GF_GLOBAL unsigned char *row, int x,
                            unsigned colour) {
  gf_put_colour(spec->channels, row, x, colour);
  if (x == spec->width - 1)
    gf_pad_row(spec, row);
}
