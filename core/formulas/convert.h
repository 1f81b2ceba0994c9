/* One sample of a converted frame. */
#pragma once

#include "core/formulas/sample.h"
#include "core/operations/convert.h"

/* Sample (x, y) in the new layout of a spectrum that is stored in the old one. */
GF_INLINE GfComplex gf_load_relaid(GfFormat format, const void *frame, const GfRelayout *change,
                                   int x, int y) {
  GfSpectrumSource source = gf_relayout_source(change, x, y);
  size_t stored_width = gf_layout_width(change->from, change->width);
  GfComplex z = gf_load(format, frame, source.y * stored_width + source.x);
  return source.conjugate && gf_format_is_complex(format) ? gf_conjugate(z) : z;
}

/* The same, in one of the frames of a buffer, which a new layout along time puts in a new order. */
GF_INLINE GfComplex gf_convert_load(GfFormat format, const GfConvertSpec *spec, const void *frames,
                                    size_t frame, int x, int y) {
  if (gf_relayout_moves_frames(&spec->relayout))
    frame = gf_relayout_source_frame(&spec->relayout, x, (int)frame, spec->shape.batch);
  size_t start = frame * gf_shape_pixels(&spec->shape) * gf_format_size(format);
  return gf_load_relaid(format, (const char *)frames + start, &spec->relayout, x, y);
}

/* Sample (x, y) of the output, up to and including the binning. */
GF_INLINE GfComplex gf_convert_gather(const GfConvertSpec *spec, const void *frames, size_t frame,
                                      int x, int y) {
  int n = spec->binning, left = spec->roi.x + x * n, top = spec->roi.y + y * n;
  if (n == 1)
    return gf_convert_load(spec->shape.format, spec, frames, frame, left, top);
  double re = 0, im = 0;
  for (int row = top; row < top + n; row++)
    for (int column = left; column < left + n; column++) {
      GfComplex z = gf_convert_load(spec->shape.format, spec, frames, frame, column, row);
      re += z.re;
      im += z.im;
    }
  return gf_complex((GfReal)(re / (n * n)), (GfReal)(im / (n * n)));
}

GF_INLINE GfComplex gf_scale_and_offset(GfComplex z, GfReal scale, GfReal offset) {
  /* Adding 0 would turn -0 into 0, and so a phase of -pi into pi. */
  return gf_complex(offset == 0 ? z.re * scale : z.re * scale + offset, z.im * scale);
}
