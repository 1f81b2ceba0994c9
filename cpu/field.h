/* The two ends of a propagation: a frame's samples as a padded field, and the field as output. */
#pragma once

#include "core/formulas/optics.h"
#include "cpu/lines.h"

#define load_field GF_PRECISE(load_field)
#define padding_constant GF_PRECISE(padding_constant)
#define pad_line GF_PRECISE(pad_line)
#define output_row GF_PRECISE(output_row)
#define output_columns GF_PRECISE(output_columns)

typedef struct {
  const GfPropagateSpec *spec;
  const void *in;
  void *out;
} Field;

void load_field(const Field *field, int y, GfComplex *line);
/* `line` is room for a row. */
GfComplex padding_constant(const Field *field, GfComplex *line);
/* Fills the margins round the `n` samples in the middle of `line`. */
void pad_line(GfPadding padding, GfComplex *line, int n, int padded, GfComplex constant);

/* Spoils `line`. */
void output_row(const Field *field, int y, GfComplex *line);
void output_columns(const Field *field, const GfComplex *lines, gsize pitch, int left, int columns);
