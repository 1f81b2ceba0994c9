#include "cpu/field.h"

VECTORISED static void take_square_roots(GfComplex *line, int count) {
  for (int x = 0; x < count; x++)
    line[x].re = gf_field(GF_INPUT_INTENSITY, gf_complex(line[x].re, 0)).re;
}

void load_field(const Field *field, int y, GfComplex *line) {
  const GfShape *shape = &field->spec->shape;
  load_line(shape->format, field->in, (gsize)y * shape->width, shape->width, line);
  if (field->spec->input == GF_INPUT_INTENSITY)
    take_square_roots(line, shape->width);
}

GfComplex padding_constant(const Field *field, GfComplex *line) {
  const GfPropagateSpec *spec = field->spec;
  GfComplex128 sum = {0, 0};
  for (int y = 0; spec->padding == GF_PADDING_MEAN && y < spec->shape.height; y++) {
    load_field(field, y, line);
    for (int x = 0; x < spec->shape.width; x++) {
      sum.re += line[x].re;
      sum.im += line[x].im;
    }
  }
  return gf_padding_constant(spec->padding, &sum, gf_shape_pixels(&spec->shape));
}

void pad_line(GfPadding padding, GfComplex *line, int n, int padded, GfComplex constant) {
  int start = gf_padding_start(n, padded);
  for (int margin = 0; margin < padded - n; margin++) {
    int p = margin < start ? margin : margin + n;
    int source = gf_padding_source(padding, p, n, padded);
    line[p] = source < 0 ? constant : line[start + source];
  }
}

void output_row(const Field *field, int y, GfComplex *line) {
  int width = field->spec->shape.width;
  take_part(field->spec->output, line, width);
  store_line(gf_propagate_output_format(field->spec), field->out, (gsize)y * width, width, line);
}

/* A band of rows at a time, while the next band's place in the output is fetched. */
void output_columns(const Field *field, const GfComplex *lines, gsize pitch, int left,
                    int columns) {
  enum { BAND = 16 };
  GfFormat format = gf_propagate_output_format(field->spec);
  gsize width = field->spec->shape.width, sample_bytes = gf_format_size(format);
  int height = field->spec->shape.height;
  GfComplex band[BAND * TILE_COLUMNS];
  for (int top = 0; top < height; top += BAND) {
    int rows = MIN(BAND, height - top);
    for (int y = top + BAND; y < MIN(top + 2 * BAND, height); y++)
      prefetch((char *)field->out + (y * width + left) * sample_bytes, columns * sample_bytes);
    scatter_columns(lines + top, pitch, rows, columns, band, columns);
    take_part(field->spec->output, band, rows * columns);
    for (int y = 0; y < rows; y++)
      store_line(format, field->out, (top + y) * width + left, columns, band + (gsize)y * columns);
  }
}
