/* The rules here are fitted to timings on an H100. */
#include "cuda/fused/schedule.h"

#define SHORTEST_LINE 32
#define LARGEST_RADIX 32
#define WARP 32
#define MOST_THREADS 1024
#define REGISTERS 65536
#define SHARED_BYTES_RESERVED 1024 /* by CUDA, for each block */

static int largest_radix(LineLayout layout) {
  return MAX(layout.outer, MAX(layout.middle, layout.inner));
}

/* Roughly the instructions for each sample. */
static double arithmetic_cost(int length) {
  double cost = 0;
  for (int prime = 2; length > 1; prime++)
    for (; length % prime == 0; length /= prime)
      cost += prime == 2 ? 2.3 : prime + 1.5;
  return cost;
}

static int divide_up(int count, int step) {
  return (int)gf_divide_up(count, MAX(step, 1));
}

/* The share of threads with nothing to do, summed over the stages, where one line has a block. */
static double idleness(LineLayout layout) {
  const int radices[] = {layout.outer, layout.middle, layout.inner};
  int length = line_length(layout);
  int threads = WARP * divide_up(length / MAX(largest_radix(layout), 2), WARP);
  double idle = 0;
  for (int i = 0; i < 3 && layout.middle > 1; i++)
    idle += (double)threads * divide_up(length / radices[i], threads) * radices[i] / length - 1;
  return layout.middle > 1 ? idle : 0.2 * largest_radix(layout) / MIN(layout.outer, layout.inner);
}

static double layout_cost(LineLayout layout) {
  int largest = largest_radix(layout);
  double exchanges = layout.middle > 1 ? 2 : 1;
  /* Threads step through the runs first, which spreads them over the banks if there are 16. */
  double conflicts = layout.outer % 16 == 0 ? 0 : layout.outer % 8 == 0 ? 2 : 3;
  double registers = MAX(largest - 17, 0) * 0.4;
  return arithmetic_cost(line_length(layout)) + exchanges * (10 + conflicts) + registers +
         1.5 * idleness(layout) + 0.01 * layout.inner;
}

/* The cost of a whole line; infinite if the length has no radices. */
static double choose_radices(int length, LineLayout *best) {
  double least = INFINITY;
  for (int outer = 2; outer <= LARGEST_RADIX; outer++)
    for (int inner = 2; inner <= LARGEST_RADIX && length % outer == 0; inner++) {
      LineLayout layout = {.outer = outer, .middle = length / (outer * inner), .inner = inner};
      if (line_length(layout) != length || layout.middle > LARGEST_RADIX ||
          layout_cost(layout) >= least)
        continue;
      least = layout_cost(layout);
      *best = layout;
    }
  return least * length;
}

/* A filter along a line of n is a circular convolution, which a transform of any length from
 * 2 n - 1 up computes exactly. */
static gboolean choose_length(int n, gboolean may_lengthen, LineLayout *best) {
  double least = n < SHORTEST_LINE ? INFINITY : choose_radices(n, best);
  if (isfinite(least) || n < SHORTEST_LINE || !may_lengthen)
    return isfinite(least);
  for (int length = (int)gf_round_up(2 * n - 1, 16); length < 3 * n; length += 16) {
    LineLayout layout = {0};
    double cost = choose_radices(length, &layout);
    if (cost < least) {
      least = cost;
      *best = layout;
    }
  }
  return isfinite(least);
}

/* `registers` is about what a thread should have. */
static void fit_blocks(LineLayout *layout, int threads, int registers, int shared_bytes) {
  int most = MIN(MOST_THREADS, REGISTERS / registers * 9 / 8);
  layout->threads = WARP * divide_up(threads, WARP * divide_up(threads, most));
  int by_memory =
      (shared_bytes + SHARED_BYTES_RESERVED) / (line_shared_bytes(*layout) + SHARED_BYTES_RESERVED);
  layout->blocks = CLAMP(MIN(by_memory, most / MAX(layout->threads, WARP)), 1, 16);
  layout->twiddle_step = largest_radix(*layout) <= 20 ? 4 : 6;
}

static int butterflies(LineLayout layout) {
  return layout.lines * line_length(layout) / MAX(largest_radix(layout), 2);
}

/* Rows are bound by memory in any shape, so they take small blocks, which overlap best. */
static void shape_rows(LineLayout *layout, int shared_bytes) {
  layout->lines = 1;
  while (butterflies(*layout) < 3 * WARP)
    layout->lines *= 2;
  fit_blocks(layout, butterflies(*layout), largest_radix(*layout) <= 20 ? 90 : 140, shared_bytes);
}

/* Four columns fill a sector of memory. More are faster, while two blocks still fit. */
static void shape_columns(LineLayout *layout, gboolean paired, int shared_bytes) {
  layout->lines = 32;
  while (line_shared_bytes(*layout) > (layout->lines > 4 ? shared_bytes / 3 : shared_bytes) &&
         layout->lines > 2)
    layout->lines /= 2;
  int turns = paired || largest_radix(*layout) <= 17 ? 2 : 1;
  fit_blocks(layout, divide_up(butterflies(*layout), turns), 128, shared_bytes);
}

FusedSchedule fused_schedule(const GfPropagateSpec *spec, int shared_bytes) {
  const FusedSchedule none = {0};
  gboolean separable = spec->method == GF_METHOD_FRESNEL;
  gboolean may_lengthen = separable && spec->padding == GF_PADDING_NONE;
  LineLayout row = {0}, column = {0};
  if (spec->shape.precision != GF_SINGLE ||
      !choose_length(spec->padded_width, may_lengthen, &row) ||
      !choose_length(spec->padded_height, may_lengthen, &column))
    return none;

  /* A pair needs twice the registers, which the large radices do not leave. */
  gboolean paired =
      separable && !gf_format_is_complex(spec->shape.format) && largest_radix(column) <= 20;
  shape_rows(&row, shared_bytes);
  shape_columns(&column, paired, shared_bytes);
  if (line_shared_bytes(row) > shared_bytes || line_shared_bytes(column) > shared_bytes)
    return none;
  /* Columns go first: loads of part of a sector cost less than stores. */
  if (separable)
    return (FusedSchedule){2,
                           {{paired ? "filter_real_input" : "filter_input", TRUE, column},
                            {"filter_to_output", FALSE, row}}};
  return (FusedSchedule){3,
                         {{"transform_input", FALSE, row},
                          {"filter_spectrum", TRUE, column},
                          {"transform_to_output", FALSE, row}}};
}
