/* The rules here are fitted to timings on an H100. */
#include "cuda/fused/schedule.h"

#define SHORTEST_LINE 32
#define LARGEST_RADIX 32
#define WARP 32
#define MOST_THREADS 1024
#define REGISTERS 65536
#define THREADS_A_MULTIPROCESSOR 1536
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

static double layout_cost(LineLayout layout) {
  int largest = largest_radix(layout);
  int smallest = MIN(MIN(layout.outer, layout.inner), layout.middle > 1 ? layout.middle : G_MAXINT);
  double exchanges = layout.middle > 1 ? 2 : 1;
  /* Threads step through the runs first, which spreads them over the banks if there are 16. */
  double conflicts = layout.outer % 16 == 0 ? 0 : layout.outer % 8 == 0 ? 2 : 3;
  double registers = MAX(largest - 17, 0) * 0.4;
  return arithmetic_cost(line_length(layout)) + exchanges * (10 + conflicts) + registers +
         0.5 * largest / smallest + 0.01 * layout.inner;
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

static gboolean shape_block(FusedPass *pass, gboolean paired, int shared_bytes) {
  LineLayout *layout = &pass->layout;
  int radix = MAX(largest_radix(*layout), 2), butterflies = line_length(*layout) / radix;
  int wanted_threads = pass->columns ? 256 : 128, least_lines = pass->columns || paired ? 2 : 1;
  layout->lines = pass->columns ? 4 : least_lines;
  while (layout->lines * butterflies / (paired ? 2 : 1) < wanted_threads * 3 / 4)
    layout->lines *= 2;
  while (line_shared_bytes(*layout) > shared_bytes && layout->lines > least_lines)
    layout->lines /= 2;
  if (line_shared_bytes(*layout) > shared_bytes)
    return FALSE;

  int registers = (radix <= 17 ? 64 : radix <= 20 ? 80 : 128) * (paired ? 3 : 2) / 2;
  int threads = layout->lines * butterflies / (paired ? 2 : 1);
  int turns = (int)gf_divide_up(threads, MIN(MOST_THREADS, REGISTERS / registers / 128 * 128));
  layout->threads = (int)gf_round_up(gf_divide_up(threads, turns), WARP);
  int by_memory =
      (shared_bytes + SHARED_BYTES_RESERVED) / (line_shared_bytes(*layout) + SHARED_BYTES_RESERVED);
  int by_threads = MIN(REGISTERS / registers, THREADS_A_MULTIPROCESSOR) / layout->threads;
  layout->blocks = CLAMP(MIN(by_memory, by_threads), 1, 16);
  layout->twiddle_step = radix <= 20 ? 4 : 6;
  return TRUE;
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

  gboolean paired = separable && !gf_format_is_complex(spec->shape.format);
  FusedSchedule two = {2,
                       {{paired ? "filter_real_input" : "filter_input", FALSE, row},
                        {"filter_to_output", TRUE, column}}};
  FusedSchedule three = {3,
                         {{"transform_input", FALSE, row},
                          {"filter_spectrum", TRUE, column},
                          {"transform_to_output", FALSE, row}}};
  FusedSchedule schedule = separable ? two : three;
  for (int i = 0; i < schedule.count; i++)
    if (!shape_block(&schedule.passes[i], paired && i == 0, shared_bytes))
      return none;
  return schedule;
}
