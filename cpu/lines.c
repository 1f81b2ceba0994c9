#include "cpu/lines.h"

/* With the choice a constant in each loop, the compiler can use vector instructions. */
#define LOOP_CASE(choice, statement)                                                               \
  case choice:                                                                                     \
    for (int i = 0; i < count; i++)                                                                \
      statement(choice);                                                                           \
    break;
#define FORMAT_CASES(statement)                                                                    \
  LOOP_CASE(GF_UINT8, statement)                                                                   \
  LOOP_CASE(GF_UINT16, statement)                                                                  \
  LOOP_CASE(GF_UINT32, statement)                                                                  \
  LOOP_CASE(GF_INT16, statement)                                                                   \
  LOOP_CASE(GF_INT32, statement)                                                                   \
  LOOP_CASE(GF_FLOAT32, statement)                                                                 \
  LOOP_CASE(GF_FLOAT64, statement)                                                                 \
  LOOP_CASE(GF_COMPLEX64, statement)                                                               \
  LOOP_CASE(GF_COMPLEX128, statement)

/* GCC turns no assignment of a whole struct into vector instructions. */
GF_INLINE void put(GfComplex *to, GfComplex z) {
  to->re = z.re;
  to->im = z.im;
}

GF_INLINE GfComplex get(const GfComplex *from) {
  return gf_complex(from->re, from->im);
}

#define LOAD(format) put(&line[i], gf_load(format, frame, first + i))
VECTORISED void load_line(GfFormat format, const void *frame, gsize first, int count,
                          GfComplex *restrict line) {
  switch (format) {
    FORMAT_CASES(LOAD)
  default:
    break;
  }
}

#define STORE(format) gf_store(format, frame, first + i, get(&line[i]))
VECTORISED void store_line(GfFormat format, void *frame, gsize first, int count,
                           const GfComplex *restrict line) {
  switch (format) {
    FORMAT_CASES(STORE)
  default:
    break;
  }
}

#define PART(part) put(&line[i], gf_part(part, get(&line[i])))
VECTORISED void take_part(GfPart part, GfComplex *line, int count) {
  switch (part) {
    LOOP_CASE(GF_PART_REAL, PART)
    LOOP_CASE(GF_PART_IMAG, PART)
    LOOP_CASE(GF_PART_AMPLITUDE, PART)
    LOOP_CASE(GF_PART_INTENSITY, PART)
    LOOP_CASE(GF_PART_PHASE, PART)
  default:
    break;
  }
}

VECTORISED void multiply_line(GfComplex *restrict line, const GfComplex *restrict factors,
                              int count) {
  for (int i = 0; i < count; i++)
    put(&line[i], gf_multiply(get(&line[i]), get(&factors[i])));
}

/* Rows of a frame are too far apart for the processor to foresee. */
#define ROWS_AHEAD 16

static inline void prefetch_columns(const GfComplex *row) {
  for (gsize byte = 0; byte < TILE_COLUMNS * sizeof *row; byte += 64)
    __builtin_prefetch((const char *)row + byte, 0, 2);
}

void gather_columns(const GfComplex *restrict from, gsize row_pitch, int rows, int columns,
                    GfComplex *restrict lines, gsize pitch) {
  for (int y = 0; y < rows; y++) {
    prefetch_columns(from + MIN(y + ROWS_AHEAD, rows - 1) * row_pitch);
    for (int x = 0; x < columns; x++)
      lines[x * pitch + y] = from[y * row_pitch + x];
  }
}

void scatter_columns(const GfComplex *restrict lines, gsize pitch, int rows, int columns,
                     GfComplex *restrict to, gsize row_pitch) {
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < columns; x++)
      to[y * row_pitch + x] = lines[x * pitch + y];
}
