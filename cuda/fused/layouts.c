/* The rules here are fitted to timings on an H100 and an H200. Most of those for double follow from
 * single's, by bytes and registers. */
#include "cuda/fused/layouts.h"

#include "core/shape.h"

#define SHORTEST_LINE 32
#define LARGEST_RADIX 32
#define LARGEST_SMALL_RADIX 20
#define WARP 32
#define MOST_THREADS 1024
#define REGISTERS 65536
#define RELAY_BLOCK_SAMPLES 4096
#define RELAY_MOST_WANTED_SAMPLES 6656 /* what comes near that still lets two blocks fit */
#define SHARED_BYTES_RESERVED 1024     /* by CUDA, for each block */

int line_largest_radix(LineLayout layout) {
  return MAX(layout.outer, MAX(layout.middle, layout.inner));
}

/* A sample in double takes twice the registers, banks and bytes. */
static int weight(LineLayout layout) {
  return layout.precision == GF_DOUBLE ? 2 : 1;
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
  int threads = WARP * divide_up(length / MAX(line_largest_radix(layout), 2), WARP);
  double idle = 0;
  for (int i = 0; i < 3 && layout.middle > 1; i++)
    idle += (double)threads * divide_up(length / radices[i], threads) * radices[i] / length - 1;
  return layout.middle > 1 ? idle
                           : 0.2 * line_largest_radix(layout) / MIN(layout.outer, layout.inner);
}

static double layout_cost(LineLayout layout) {
  int largest = line_largest_radix(layout);
  double exchanges = layout.middle > 1 ? 2 : 1;
  /* Threads step through the runs first, which spreads them over the banks if there are as many. */
  int banks = 16 / weight(layout);
  double conflicts = layout.outer % banks == 0 ? 0 : layout.outer % (banks / 2) == 0 ? 2 : 3;
  double registers = MAX(largest - 17, 0) * 0.4 * weight(layout) * weight(layout);
  return arithmetic_cost(line_length(layout)) + exchanges * (10 + conflicts) + registers +
         1.5 * idleness(layout) + 0.01 * layout.inner;
}

/* The cost of a whole line; infinite if the length has no radices. */
static double choose_radices(int length, int largest, LineLayout *best) {
  double least = INFINITY;
  for (int outer = 2; outer <= largest; outer++)
    for (int inner = 2; inner <= largest && length % outer == 0; inner++) {
      LineLayout layout = {.outer = outer,
                           .middle = length / (outer * inner),
                           .inner = inner,
                           .precision = best->precision};
      if (line_length(layout) != length || layout.middle > largest || layout_cost(layout) >= least)
        continue;
      least = layout_cost(layout);
      *best = layout;
    }
  return least * length;
}

gboolean line_choose_length(int n, gboolean may_lengthen, LineLayout *best) {
  double least = n < SHORTEST_LINE ? INFINITY : choose_radices(n, LARGEST_RADIX, best);
  if (isfinite(least) || n < SHORTEST_LINE || !may_lengthen)
    return isfinite(least);
  for (int length = (int)gf_round_up(2 * n - 1, 16); length < 3 * n; length += 16) {
    LineLayout layout = {.precision = best->precision};
    double cost = choose_radices(length, LARGEST_RADIX, &layout);
    if (cost < least) {
      least = cost;
      *best = layout;
    }
  }
  return isfinite(least);
}

void line_prefer_small_radices(LineLayout *layout) {
  if (line_largest_radix(*layout) > LARGEST_SMALL_RADIX)
    choose_radices(line_length(*layout), LARGEST_SMALL_RADIX, layout);
}

gboolean line_shape_for(LineLayout *layout, int threads, int registers, int shared_bytes) {
  int most = MIN(MOST_THREADS, REGISTERS / registers * 9 / 8);
  layout->threads = WARP * divide_up(threads, WARP * divide_up(threads, most));
  int by_memory =
      (shared_bytes + SHARED_BYTES_RESERVED) / (line_shared_bytes(*layout) + SHARED_BYTES_RESERVED);
  layout->blocks = CLAMP(MIN(by_memory, most / MAX(layout->threads, WARP)), 1, 16);
  layout->twiddle_step = line_largest_radix(*layout) <= 20 ? 4 : 6;
  return line_shared_bytes(*layout) <= shared_bytes;
}

static int butterflies(LineLayout layout) {
  return layout.lines * line_length(layout) / MAX(line_largest_radix(layout), 2);
}

static int wanted_registers(LineLayout layout) {
  int largest = line_largest_radix(layout);
  if (layout.precision == GF_DOUBLE && largest <= 16)
    return 140;
  return (largest <= 20 ? 90 : 140) * weight(layout);
}

gboolean line_shape_by(LineLayout *layout, int lines, int turns, int registers, int shared_bytes) {
  layout->lines = lines;
  return line_shape_for(layout, divide_up(butterflies(*layout), turns), registers, shared_bytes);
}

gboolean line_shape_rows_by(LineLayout *layout, int lines, int shared_bytes) {
  return line_shape_by(layout, lines, 1, wanted_registers(*layout), shared_bytes);
}

/* Rows are bound by memory in any shape, so they take small blocks, which overlap best. */
gboolean line_shape_rows(LineLayout *layout, int shared_bytes) {
  layout->lines = 1;
  while (butterflies(*layout) < 3 * WARP)
    layout->lines *= 2;
  return line_shape_rows_by(layout, layout->lines, shared_bytes);
}

/* Four columns are worth a block that fits only once. More are faster, while two still fit. */
gboolean line_shape_columns(LineLayout *layout, gboolean paired, int shared_bytes) {
  layout->lines = 32 / weight(*layout);
  while (line_shared_bytes(*layout) > (layout->lines > 4 ? shared_bytes / 3 : shared_bytes) &&
         layout->lines > 2)
    layout->lines /= 2;
  int turns = paired || line_largest_radix(*layout) <= 17 ? 2 : 1;
  return line_shape_for(layout, divide_up(butterflies(*layout), turns),
                        layout->precision == GF_DOUBLE ? wanted_registers(*layout) : 128,
                        shared_bytes);
}

/* Of 16-bit samples, it takes eight pairs to fill a sector, which is worth the second block. */
gboolean line_shape_column_pairs(LineLayout *layout, gsize sample_bytes, int shared_bytes) {
  if (!line_shape_columns(layout, FALSE, shared_bytes))
    return FALSE;
  LineLayout wider = *layout;
  wider.lines = 8;
  if (layout->lines == 4 && sample_bytes <= 2 &&
      line_shape_for(&wider, 2 * layout->threads, 128, shared_bytes))
    *layout = wider;
  return TRUE;
}

static int block_samples(LineLayout layout) {
  return layout.lines * line_length(layout);
}

/* From four lines up, as near as a power of two comes. */
static void take_about(LineLayout *layout, int wanted_samples, int most_lines) {
  layout->lines = 4;
  while (layout->lines < most_lines && 3 * block_samples(*layout) <= 2 * wanted_samples)
    layout->lines *= 2;
}

/* An inverse transform loads for its inner stage, and more loads at once hide more of their wait.
 */
static void enlarge_inner_radix(LineLayout *layout) {
  int *before = layout->middle > 1 ? &layout->middle : &layout->outer, larger = *before;
  if (larger > layout->inner && (layout->middle > 1 || layout->inner % 16 == 0)) {
    *before = layout->inner;
    layout->inner = larger;
  }
}

/* The samples that the threads have room for, idle or not, over all stages. */
static int room_taken(LineLayout layout, int threads) {
  const int radices[] = {layout.outer, layout.middle, layout.inner};
  int room = 0;
  for (int i = 0; i < 3; i++)
    if (radices[i] > 1)
      room += divide_up(block_samples(layout) / radices[i], threads) * radices[i] * threads;
  return room;
}

gboolean line_shape_relay(LineLayout *column, LineLayout *row, int shared_bytes) {
  enlarge_inner_radix(column);
  enlarge_inner_radix(row);
  take_about(row, RELAY_BLOCK_SAMPLES, 64);
  take_about(column, MIN(block_samples(*row), RELAY_MOST_WANTED_SAMPLES), 16);
  int fewest =
      WARP * divide_up(MAX(block_samples(*column), block_samples(*row)), WARP * LARGEST_RADIX);
  int best = fewest;
  for (int threads = fewest; threads <= MIN(2 * fewest, MOST_THREADS / 4); threads += WARP)
    if (room_taken(*column, threads) + room_taken(*row, threads) <
        room_taken(*column, best) + room_taken(*row, best))
      best = threads;
  if (!line_shape_for(column, best, 128, shared_bytes) ||
      !line_shape_for(row, best, 128, shared_bytes))
    return FALSE;
  column->blocks = row->blocks = MIN(column->blocks, row->blocks);
  return line_banded_shared_bytes(*row) <= shared_bytes;
}
