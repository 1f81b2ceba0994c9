/* One sample of a converted frame. */
#pragma once

#include "core/formulas/gaps.h"
#include "core/operations/convert.h"

/* Sample (x, y) in the new layout of a spectrum that is stored in the old one. With a `limit`, it
 * is loaded as by gf_load_data. */
GF_INLINE GfComplex gf_load_relaid_data(GfFormat format, const void *frame,
                                        const GfRelayout *change, int x, int y,
                                        const GfLimit *limit) {
  GfSpectrumSource source = gf_relayout_source(change, x, y);
  size_t place = source.y * (size_t)gf_layout_width(change->from, change->width) + source.x;
  GfComplex z = limit ? gf_load_data(format, frame, place, limit) : gf_load(format, frame, place);
  return source.conjugate && gf_format_is_complex(format) ? gf_conjugate(z) : z;
}

GF_INLINE GfComplex gf_load_relaid(GfFormat format, const void *frame, const GfRelayout *change,
                                   int x, int y) {
  return gf_load_relaid_data(format, frame, change, x, y, NULL);
}

/* The same, in one of the frames of a buffer, which a new layout along time puts in a new order. */
GF_INLINE GfComplex gf_convert_load(GfFormat format, const GfConvertSpec *spec,
                                    const GfLimit *limit, const void *frames, size_t frame, int x,
                                    int y) {
  if (gf_relayout_moves_frames(&spec->relayout))
    frame = gf_relayout_source_frame(&spec->relayout, x, (int)frame, spec->shape.batch);
  size_t start = frame * gf_shape_pixels(&spec->shape) * gf_format_size(format);
  return gf_load_relaid_data(format, (const char *)frames + start, &spec->relayout, x, y, limit);
}

/* Sample (x, y) of the output, up to and including the binning. */
GF_INLINE GfComplex gf_convert_gather(const GfConvertSpec *spec, const GfLimit *limit,
                                      const void *frames, size_t frame, int x, int y) {
  int n = spec->binning, left = spec->roi.x + x * n, top = spec->roi.y + y * n;
  if (n == 1)
    return gf_convert_load(spec->shape.format, spec, limit, frames, frame, left, top);
  GfDataSum sum = {0, 0, 0};
  for (int row = top; row < top + n; row++)
    for (int column = left; column < left + n; column++) {
      GfComplex z = gf_convert_load(spec->shape.format, spec, limit, frames, frame, column, row);
      sum = gf_data_sum_add(sum, z, !isnan(z.re));
    }
  return gf_data_mean(sum);
}

/* GfConvertParameters' numbers for the last step, in the working precision. */
typedef struct {
  GfReal scale, offset, no_data, most;
} GfRescaling;

GF_INLINE GfRescaling gf_rescaling(const GfConvertParameters *parameters) {
  GfRescaling rescaling = {(GfReal)parameters->scale, (GfReal)parameters->offset,
                           (GfReal)parameters->no_data, (GfReal)parameters->most};
  return rescaling;
}

GF_INLINE GfComplex gf_rescale(GfRescaling by, GfComplex z) {
  /* Adding 0 would turn -0 into 0, and so a phase of -pi into pi. */
  GfReal re = by.offset == 0 ? z.re * by.scale : z.re * by.scale + by.offset;
  GfReal kept = re > by.most ? by.most : re;
  return gf_complex(isnan(re) ? by.no_data : kept, isnan(re) ? by.no_data : z.im * by.scale);
}
