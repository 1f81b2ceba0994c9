/* GF_OP_CONVERT: layout, region, binning, part, scale and offset, format; in that order. */
#pragma once

#include "core/no-data.h"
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
  GfLimit limit; /* of the input */
  /* What stands for no data in the output, and where other results are clamped to stay under it. */
  double no_data, most;
} GfConvertParameters;

GF_INLINE int gf_convert_width(const GfConvertSpec *spec) {
  return spec->roi.width / spec->binning;
}

GF_INLINE int gf_convert_height(const GfConvertSpec *spec) {
  return spec->roi.height / spec->binning;
}
