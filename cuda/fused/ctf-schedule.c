#include "cuda/fused/ctf-schedule.h"

#include "cuda/fused/layouts.h"
#include "cuda/fused/retrieval-source.h"

#define FEWEST_THREADS 96
#define MOST_COLUMNS 16 /* the spare ones between the passes make room for so many */

static int lines_for_enough_threads(LineLayout layout, int fewest, int most) {
  int lines = fewest;
  while (lines < most && lines * line_length(layout) < FEWEST_THREADS * line_largest_radix(layout))
    lines *= 2;
  return lines;
}

/* Small blocks with few registers overlap best. */
static gboolean shape_rows(LineLayout *layout, int shared_bytes) {
  int radix = line_largest_radix(*layout);
  return line_shape_by(layout, lines_for_enough_threads(*layout, 1, G_MAXINT), 1,
                       radix <= 16 ? 64 : 5 * radix, shared_bytes);
}

/* A thread also holds its part of the sum over the distances. */
static gboolean shape_columns(LineLayout *layout, int shared_bytes) {
  int registers = MAX(7 * line_largest_radix(*layout), 128);
  return line_shape_by(layout, lines_for_enough_threads(*layout, 2, MOST_COLUMNS), 1, registers,
                       shared_bytes) ||
         line_shape_by(layout, 1, 1, registers, shared_bytes);
}

gboolean ctf_schedule(const GfRetrieveSpec *spec, int shared_bytes,
                      LineLayout layouts[CTF_KERNELS]) {
  LineLayout rows = {.precision = GF_SINGLE}, columns = rows;
  if (!line_choose_length(spec->wave.padded_width, FALSE, &rows) ||
      !line_choose_length(spec->wave.padded_height, FALSE, &columns))
    return FALSE;
  line_prefer_small_radices(&rows);
  line_prefer_small_radices(&columns);
  if (!shape_rows(&rows, shared_bytes) || !shape_columns(&columns, shared_bytes))
    return FALSE;
  layouts[CTF_ROWS] = layouts[CTF_REDO] = layouts[CTF_ROWS_BACK] = rows;
  layouts[CTF_REDO].blocks = (2 * rows.blocks + 2) / 3; /* the beam takes registers too */
  layouts[CTF_SURVEY] = (LineLayout){1, 1, 1, 1, CTF_SURVEY_THREADS, 1, 1, GF_SINGLE};
  layouts[CTF_COLUMNS] = columns;
  return TRUE;
}

char *ctf_kernel_source(const GfRetrieveSpec *spec, int kernel) {
  static const char *const steps[CTF_KERNELS] = {"transform_rows", "settle_holograms", "redo_rows",
                                                 "filter_columns", "transform_to_output"};
  const char *type = kernel == CTF_SURVEY    ? "CtfSurvey<RETRIEVAL, RAW>"
                     : kernel == CTF_COLUMNS ? "CtfColumns<RETRIEVAL, LAYOUT>"
                                             : "CtfRows<RETRIEVAL, RAW, LAYOUT>";
  /* The last two read no frames, so plans that differ only in those share their code. */
  GfRetrieveSpec seen = *spec;
  if (kernel >= CTF_COLUMNS) {
    seen.wave.shape.format = GF_FLOAT32;
    seen.wave.shape.gaps = GF_GAPS_NONE;
  }
  g_autofree char *constants = retrieval_spec_source(&seen);
  return g_strdup_printf("#include \"cuda/fused/ctf-passes.cuh\"\n%s"
                         "constexpr bool RAW = %d;\n"
                         "DEFINE_STEP(KERNEL, CtfArguments, %s, LAYOUT, %s)\n",
                         constants, seen.wave.shape.gaps == GF_GAPS_AFTER_FLAT_FIELD, steps[kernel],
                         type);
}
