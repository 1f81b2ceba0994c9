#include "cuda/fused/retrieval-schedule.h"

#include "cuda/fused/layouts.h"
#include "cuda/fused/schedule.h"

#define SECTOR_SAMPLES 4
#define FEWEST_THREADS 64
#define MOST_THREADS 384 /* of which two blocks fit */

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

gboolean retrieval_schedule(const GfRetrieveSpec *spec, int shared_bytes,
                            RetrievalSchedule *schedule) {
  gboolean iterates = spec->method == GF_RETRIEVAL_ITERATIVE, sums = spec->distances > 1;
  *schedule = (RetrievalSchedule){.rows.precision = GF_SINGLE, .columns.precision = GF_SINGLE};
  LineLayout *rows = &schedule->rows, *columns = &schedule->columns;
  /* Two rows of the rounds are each other's neighbours, and share their tiles. */
  if (!line_choose_length(spec->wave.padded_width, iterates, rows) ||
      !line_choose_length(spec->wave.padded_height, iterates, columns))
    return FALSE;
  if (iterates)
    line_prefer_small_radices(columns);
  if (!shape_blocks(rows, iterates ? 2 : 1, iterates && sums, shared_bytes) ||
      !shape_blocks(columns, SECTOR_SAMPLES, !iterates && sums, shared_bytes))
    return FALSE;
  schedule->tiles = (Between){SECTOR_SAMPLES, MIN(rows->lines, SECTOR_SAMPLES), FALSE};
  return TRUE;
}

char *retrieval_spec_source(const GfRetrieveSpec *spec) {
  g_autofree char *wave = fused_spec_source(&spec->wave, FALSE);
  return g_strdup_printf(
      "%sconstexpr GfRetrieveSpec RETRIEVAL = {SPEC, GfRetrieval(%d), GfObject(%d), %d};\n", wave,
      spec->method, spec->object, spec->distances);
}

char *round_pass_source(const GfRetrieveSpec *spec, Between tiles, gboolean columns,
                        const char *step) {
  g_autofree char *constants = retrieval_spec_source(spec);
  return g_strdup_printf("#include \"cuda/fused/round-passes.cuh\"\n%s"
                         "constexpr Between TILES = {%d, %d};\n"
                         "DEFINE_ROUND_PASS(KERNEL, %s, %s, RETRIEVAL, TILES, LAYOUT)\n",
                         constants, tiles.tile_width, tiles.tile_height,
                         columns ? "DetectorPass" : "ObjectPass", step);
}
