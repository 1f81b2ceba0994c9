/* GF_OP_CONVERT: layout, region, binning, part, scale and offset, format; in that order. */
#pragma once

#include "core/shape.h"
#include "core/spectrum.h"

typedef struct {
  GfShape shape;
  GfRelayout relayout;
  GfRegion roi; /* in the new layout */
  int binning;
  GfPart part;
  GfFormat output_format;
} GfConvertSpec;

typedef struct {
  double scale, offset;
} GfConvertParameters;

GF_INLINE int gf_convert_width(const GfConvertSpec *spec) {
  return spec->roi.width / spec->binning;
}

GF_INLINE int gf_convert_height(const GfConvertSpec *spec) {
  return spec->roi.height / spec->binning;
}
