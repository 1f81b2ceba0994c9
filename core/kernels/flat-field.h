/* The kernel of gf_op_flat_field. */
#pragma once

#include "core/formulas/correct.h"
#include "core/operations/flat-field.h"

typedef struct {
  GF_ARRAY(const void, in);
  GF_ARRAY(const GfFlatField, maps);
  GF_ARRAY(float, out);
  GfGrid grid; /* a frame is one row, and the grid's frames are groups of them */
  GfFlatFieldParameters parameters;
  int frames;
} GfFlatFielding;

/* The frames of a group share one reading of the maps. */
enum { GF_FLAT_FIELD_GROUP = 16, GF_FLAT_FIELD_RUN = 2048 };

GF_INLINE void gf_flat_field_run(const GfFlatFielding *k, GfAt at, int count, GfFormat format) {
  GF_GLOBAL const GfFlatField *__restrict maps = k->maps + at.x;
  GfFinish finish = {k->parameters.masked, k->parameters.threshold};
  float max_valid = k->parameters.max_valid;
  int first = at.frame * GF_FLAT_FIELD_GROUP;
  int end = first + GF_FLAT_FIELD_GROUP < k->frames ? first + GF_FLAT_FIELD_GROUP : k->frames;
  GF_GLOBAL const char *__restrict in = (GF_GLOBAL const char *)k->in;
  GF_GLOBAL float *__restrict out = k->out;
  GF_UNROLLED_ON_GPU
  for (int frame = first; frame < end; frame++) {
    size_t start = (size_t)frame * k->grid.width + at.x;
    for (int i = 0; i < count; i++) {
      GfFlatField pixel = {maps[i].dark, maps[i].scale};
      float sample = (float)gf_load(format, in, start + i).re;
      float value = gf_flat_fielded(pixel, sample);
      out[start + i] = (float)gf_finished(finish, sample > max_valid ? GF_MASKED : value);
    }
  }
}

/* Only loads of a constant format become vector instructions, or are in flight together. */
GF_INLINE void flat_field_side_by_side(const GfFlatFielding *k, GfAt at, int count) {
  if (at.format == GF_UINT16)
    gf_flat_field_run(k, at, count, GF_UINT16);
  else if (at.format == GF_FLOAT32)
    gf_flat_field_run(k, at, count, GF_FLOAT32);
  else if (at.format == GF_UINT8)
    gf_flat_field_run(k, at, count, GF_UINT8);
  else
    gf_flat_field_run(k, at, count, GF_INT16);
}

GF_RUNS(flat_field, GfFlatFielding, GF_FLAT_FIELD_RUN, GF_FOR_ANY)
