/* The rules here are fitted to timings of both passes side by side, on two or three streams. */
#include "cuda/fused/round-schedule.h"

#include "cuda/fused/layouts.h"
#include "cuda/fused/round-shape.h"

#define SECTOR_SAMPLES 4
#define FEWEST_THREADS 64
#define MOST_THREADS 384           /* of which two blocks fit */
#define SHARED_BYTES_RESERVED 1024 /* by CUDA, for each block */

/* A frame alone has few lines for a GPU, so blocks take no more than they need. A thread that
 * `holds_spectra` of several distances may need more registers for them. */
static gboolean shape_blocks(LineLayout *layout, int fewest_lines, gboolean holds_spectra,
                             int shared_bytes) {
  int radix = line_largest_radix(*layout), lines = fewest_lines;
  while (lines * line_length(*layout) < FEWEST_THREADS * radix)
    lines *= 2;
  for (; lines > 0; lines /= 2) {
    int turns = lines * line_length(*layout) > MOST_THREADS * radix ? 2 : 1;
    int registers = radix > 20 ? 168 : holds_spectra || turns > 1 ? 112 : 94;
    if (holds_spectra && (radix > 20 || turns > 1))
      registers += 3 * radix * turns;
    if (line_shape_by(layout, lines, turns, registers, shared_bytes))
      return TRUE;
  }
  return FALSE;
}

/* Two stages spare half of the traffic through shared memory, which bounds three. A thread for each
 * place of four lines must make whole warps. */
static gboolean take_two_large_radices(LineLayout *layout) {
  static const int radices[][2] = {{32, 32}, {32, 40}, {36, 40}, {32, 48},
                                   {40, 40}, {36, 48}, {40, 48}, {48, 48}};
  for (gsize i = 0; i < G_N_ELEMENTS(radices); i++)
    if (radices[i][0] * radices[i][1] == line_length(*layout)) {
      *layout = (LineLayout){radices[i][0], 1, radices[i][1], .precision = GF_SINGLE};
      return TRUE;
    }
  return FALSE;
}

/* With 1280, a third block is worth a few spills. */
static int registers_for_large(LineLayout layout) {
  return line_length(layout) == 1280 ? 140 : 168;
}

/* Four such lines then have a thread for each place, and two blocks still fit. */
static gboolean take_outer_radix_of_32(LineLayout *layout) {
  int length = line_length(*layout);
  if (length % 256 != 0 || length < 2048 || length > 2560)
    return FALSE;
  *layout = (LineLayout){32, 8, length / 256, .precision = GF_SINGLE};
  return TRUE;
}

/* The inner stage has the most arithmetic for each load. */
static void put_larger_radix_inside(LineLayout *layout) {
  int middle = layout->middle;
  layout->middle = MIN(middle, layout->inner);
  layout->inner = MAX(middle, layout->inner);
}

/* A thread for each butterfly of the outer stage. */
static gboolean shape_in_one_turn(LineLayout *layout, int lines, int registers, int shared_bytes) {
  layout->lines = lines;
  return line_shape_for(layout, lines * layout->middle * layout->inner, registers, shared_bytes);
}

static void shape_columns(LineLayout *columns, int shared_bytes) {
  LineLayout large = *columns;
  gboolean has_two = take_two_large_radices(&large);
  if ((has_two || take_outer_radix_of_32(&large)) &&
      shape_in_one_turn(&large, SECTOR_SAMPLES, has_two ? registers_for_large(large) : 112,
                        shared_bytes))
    *columns = large;
  else if (line_largest_radix(*columns) <= 16)
    line_shape_for(columns, columns->threads, 94, shared_bytes);
}

/* It pays where two blocks still fit. */
static gboolean shape_for_staging(LineLayout *rows, int lines, int registers, int shared_bytes) {
  if (rows->outer % 2 != 0 || !shape_in_one_turn(rows, lines, registers, shared_bytes) ||
      rows->threads < lines * rows->middle * rows->inner)
    return FALSE;
  rows->blocks = MIN(rows->blocks, (shared_bytes + SHARED_BYTES_RESERVED) /
                                       (staged_shared_bytes(*rows) + SHARED_BYTES_RESERVED));
  return rows->blocks >= 2;
}

/* Only a field's prior at one distance reads enough for that. */
static gboolean may_stage_drafts(const GfRetrieveSpec *spec, LineLayout rows) {
  return spec->distances == 1 && !gf_object_is_a_phase(spec->object) &&
         line_length(rows) == spec->wave.padded_width;
}

/* The code of two large radices would not fit in the instruction cache beside other columns'. But
 * equal ones take half as much. */
static gboolean rows_gain_by(LineLayout large, gboolean is_square) {
  return is_square || (large.outer == large.inner && large.outer >= 40);
}

static gboolean stage_drafts(LineLayout *rows, gboolean is_square, int shared_bytes) {
  LineLayout large = *rows, small = *rows;
  if (take_two_large_radices(&large) && rows_gain_by(large, is_square) &&
      shape_for_staging(&large, SECTOR_SAMPLES, registers_for_large(large), shared_bytes)) {
    *rows = large;
    /* Only the smallest radix leaves registers for all the twiddles: see twists_are_halved. */
    rows->twiddle_step = large.inner == 32 ? 1 : large.twiddle_step;
    return TRUE;
  }
  line_prefer_small_radices(&small);
  put_larger_radix_inside(&small);
  int threads = rows->lines * small.middle * small.inner;
  int registers = line_largest_radix(small) > 20 ? 168 : threads > 128 ? 94 : 140;
  if (!shape_for_staging(&small, rows->lines, registers, shared_bytes))
    return FALSE;
  *rows = small;
  return TRUE;
}

gboolean round_schedule(const GfRetrieveSpec *spec, int shared_bytes, RoundSchedule *schedule) {
  LineLayout rows = {.precision = GF_SINGLE}, columns = rows;
  if (!line_choose_length(spec->wave.padded_width, TRUE, &rows) ||
      !line_choose_length(spec->wave.padded_height, TRUE, &columns))
    return FALSE;
  line_prefer_small_radices(&columns);
  /* Two rows are each other's neighbours, and share their tiles. */
  if (!shape_blocks(&rows, 2, spec->distances > 1, shared_bytes) ||
      !shape_blocks(&columns, SECTOR_SAMPLES, FALSE, shared_bytes))
    return FALSE;
  *schedule = (RoundSchedule){.layouts = {[SEND_FIRST_TRIALS] = rows, [MAKE_WAVES] = columns}};
  gboolean is_square = line_length(rows) == line_length(columns);
  shape_columns(&columns, shared_bytes);
  schedule->stages_drafts =
      may_stage_drafts(spec, rows) && stage_drafts(&rows, is_square, shared_bytes);
  /* The largest radix leaves no registers for both passes' addresses. */
  schedule->shares_kernel =
      schedule->stages_drafts && is_square && rows.lines >= SECTOR_SAMPLES && rows.outer < 48;
  schedule->layouts[CONSTRAIN] = rows;
  schedule->layouts[IMPOSE_MODULI] = schedule->shares_kernel ? rows : columns;
  schedule->tiles = (Between){SECTOR_SAMPLES, MIN(rows.lines, SECTOR_SAMPLES), FALSE};
  return TRUE;
}
