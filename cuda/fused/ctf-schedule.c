#include "cuda/fused/ctf-schedule.h"

#include "cuda/fused/layouts.h"
#include "cuda/fused/retrieval-schedule.h"

#define FEWEST_THREADS 64
#define MOST_COLUMNS 16 /* a row's spare end has room for so many */
#define STRIP_WIDTH 4

static int lines_for_enough_threads(LineLayout layout, int fewest, int most) {
  int lines = fewest;
  while (lines < most && lines * line_length(layout) < FEWEST_THREADS * line_largest_radix(layout))
    lines *= 2;
  return lines;
}

static gboolean shape_rows(LineLayout *layout, int registers, int shared_bytes) {
  return line_shape_by(layout, lines_for_enough_threads(*layout, 1, G_MAXINT), 1,
                       line_largest_radix(*layout) > 20 ? 168 : registers, shared_bytes);
}

/* A thread also holds its part of the sum over the distances. */
static gboolean shape_columns(LineLayout *layout, int shared_bytes) {
  return line_shape_by(layout, lines_for_enough_threads(*layout, 2, MOST_COLUMNS), 1,
                       line_largest_radix(*layout) > 20 ? 224 : 112, shared_bytes) ||
         line_shape_by(layout, 1, 1, 224, shared_bytes);
}

gboolean ctf_schedule(const GfRetrieveSpec *spec, int shared_bytes, CtfSchedule *schedule) {
  LineLayout rows = {.precision = GF_SINGLE}, columns = rows;
  if (!line_choose_length(spec->wave.padded_width, FALSE, &rows) ||
      !line_choose_length(spec->wave.padded_height, FALSE, &columns))
    return FALSE;
  line_prefer_small_radices(&rows);
  line_prefer_small_radices(&columns);
  LineLayout redo = rows;
  if (!shape_rows(&rows, 80, shared_bytes) || !shape_rows(&redo, 128, shared_bytes) ||
      !shape_columns(&columns, shared_bytes))
    return FALSE;
  redo.threads = rows.threads;
  *schedule = (CtfSchedule){
      {[CTF_ROWS] = rows,
       [CTF_SURVEY] = {1, 1, 1, 1, CTF_SURVEY_THREADS, 1, 1, GF_SINGLE},
       [CTF_REDO] = redo,
       [CTF_COLUMNS] = columns,
       [CTF_ROWS_BACK] = rows},
      {STRIP_WIDTH, (int)gf_round_up(spec->wave.shape.height, CACHE_LINE_SAMPLES), FALSE}};
  return TRUE;
}

char *ctf_kernel_source(const GfRetrieveSpec *spec, Between tiles, int kernel) {
  static const char *const steps[CTF_KERNELS] = {"transform_rows", "settle_holograms", "redo_rows",
                                                 "filter_columns", "transform_to_output"};
  const char *type = kernel == CTF_SURVEY    ? "CtfSurvey<RETRIEVAL, RAW>"
                     : kernel == CTF_COLUMNS ? "CtfColumns<RETRIEVAL, TILES, LAYOUT>"
                                             : "CtfRows<RETRIEVAL, RAW, TILES, LAYOUT>";
  /* The last two read no frames, so plans that differ only in those share their code. */
  GfRetrieveSpec seen = *spec;
  if (kernel >= CTF_COLUMNS) {
    seen.wave.shape.format = GF_FLOAT32;
    seen.wave.shape.gaps = GF_GAPS_NONE;
  }
  g_autofree char *constants = retrieval_spec_source(&seen);
  return g_strdup_printf("#include \"cuda/fused/ctf-passes.cuh\"\n%s"
                         "constexpr bool RAW = %d;\n"
                         "constexpr Between TILES = {%d, %d};\n"
                         "DEFINE_CTF_PASS(KERNEL, %s, LAYOUT, %s)\n",
                         constants, seen.wave.shape.gaps == GF_GAPS_AFTER_FLAT_FIELD,
                         tiles.tile_width, tiles.tile_height, steps[kernel], type);
}
