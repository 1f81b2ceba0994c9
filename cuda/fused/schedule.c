#include "cuda/fused/schedule.h"

#include "cuda/fused/compile.h"
#include "cuda/fused/layouts.h"

#define LONGEST_ROWS_TO_PAIR 2560

typedef struct {
  LineLayout row, column;
  gboolean paired;
  Between between;
} Layouts;

/* Tiles pay where a block has two rows anyway. These rules are fitted to timings on an H100. */
static Between choose_tiles(const Layouts *layouts) {
  int width = layouts->column.lines;
  gboolean pays = width * line_sample_bytes(layouts->column) == 64 && layouts->row.lines % 2 == 0;
  return (Between){.tile_width = pays ? width : 1, .tile_height = pays ? 2 : 1};
}

/* Planes come from registers and are bound by their stores, so for them it also pays to give a
 * block a second row. */
static void tile_large_planes(Layouts *layouts, int shared_bytes) {
  LineLayout row = layouts->row;
  if (layouts->column.lines == 4 && row.lines == 1 && line_length(row) <= LONGEST_ROWS_TO_PAIR &&
      line_shape_rows_by(&row, 2, shared_bytes)) {
    layouts->row = row;
    layouts->between = (Between){.tile_width = 4, .tile_height = 2};
  }
}

/* Fresnel's columns store twice as much of each cache line for it. That is worth a second row in a
 * block, and few registers, unless most of a row is margin. */
static void tile_long_rows(const GfPropagateSpec *spec, Layouts *layouts, int shared_bytes) {
  LineLayout row = layouts->row;
  if (row.precision != GF_SINGLE || row.lines != 1 || layouts->column.lines > 8 ||
      layouts->column.lines < 4 || line_largest_radix(row) > 16 ||
      2 * line_length(row) > 3 * spec->shape.width || !line_shape_by(&row, 2, 1, 64, shared_bytes))
    return;
  row.blocks = MIN(row.blocks, 3);
  layouts->row = row;
  layouts->between = (Between){.tile_width = 4, .tile_height = 2};
}

static gboolean choose_layouts(const GfPropagateSpec *spec, gboolean separable, int shared_bytes,
                               Layouts *layouts) {
  gboolean may_lengthen = separable && spec->padding == GF_PADDING_NONE;
  *layouts =
      (Layouts){.row.precision = spec->shape.precision, .column.precision = spec->shape.precision};
  if (spec->method == GF_METHOD_SINGLE_FFT ||
      !line_choose_length(spec->padded_width, may_lengthen, &layouts->row) ||
      !line_choose_length(spec->padded_height, may_lengthen, &layouts->column))
    return FALSE;

  /* A pair needs twice the registers, which the large radices do not leave. */
  layouts->paired = separable && !gf_format_is_complex(spec->shape.format) &&
                    line_largest_radix(layouts->column) <= 20;
  if (!line_shape_rows(&layouts->row, shared_bytes) ||
      !line_shape_columns(&layouts->column, layouts->paired, shared_bytes))
    return FALSE;
  layouts->between = choose_tiles(layouts);
  if (separable)
    tile_long_rows(spec, layouts, shared_bytes);
  return TRUE;
}

FusedSchedule fused_schedule(const GfPropagateSpec *spec, int shared_bytes, gsize cache_bytes) {
  gboolean separable = spec->method == GF_METHOD_FRESNEL;
  Layouts of;
  if (!choose_layouts(spec, separable, shared_bytes, &of))
    return (FusedSchedule){0};
  of.between.is_cached =
      (gsize)line_sample_bytes(of.row) * between_width(*spec) * spec->shape.height <=
      cache_bytes / 5 * 4;
  /* Columns go first: loads of part of a sector cost less than stores. */
  if (separable)
    return (FusedSchedule){
        2,
        {{of.paired ? "filter_real_input" : "filter_input", TRUE, of.column, FALSE},
         {"filter_to_output", FALSE, of.row, FALSE}},
        of.between,
        {0},
        0};
  return (FusedSchedule){3,
                         {{"transform_input", FALSE, of.row, FALSE},
                          {"filter_spectrum", TRUE, of.column, FALSE},
                          {"transform_to_output", FALSE, of.row, FALSE}},
                         of.between,
                         {0},
                         0};
}

FusedSchedule fused_planes_schedule(const GfPlanesSpec *spec, int shared_bytes) {
  Layouts of;
  if (!choose_layouts(&spec->wave, FALSE, shared_bytes, &of))
    return (FusedSchedule){0};
  tile_large_planes(&of, shared_bytes);
  return (FusedSchedule){4,
                         {{"transform_input", FALSE, of.row, TRUE},
                          {"keep_spectrum", TRUE, of.column, TRUE},
                          {"filter_kept", TRUE, of.column, TRUE},
                          {"plane_to_output", FALSE, of.row, TRUE}},
                         of.between,
                         {spectrum_width(spec->wave), of.column.lines, FALSE},
                         0};
}

gboolean fused_fills_gaps(const GfPropagateSpec *spec) {
  /* The mean that pads a frame is taken before its first pass. */
  return spec->shape.gaps != GF_GAPS_NONE && spec->padding != GF_PADDING_MEAN;
}

char *fused_spec_source(const GfPropagateSpec *spec, gboolean reads_frames) {
  g_autofree char *shape = line_shape_source(&spec->shape, reads_frames && fused_fills_gaps(spec));
  return g_strdup_printf("constexpr GfPropagateSpec SPEC = {%s, %d, %d,\n"
                         "    GfPadding(%d), GfMethod(%d), GfFieldInput(%d), GfPart(%d)};\n",
                         shape, spec->padded_width, spec->padded_height, spec->padding,
                         spec->method, spec->input, spec->output);
}

char *fused_pass_source(const GfPropagateSpec *spec, const FusedSchedule *schedule, int pass) {
  const FusedPass *it = &schedule->passes[pass];
  Between between = schedule->between;
  KeptSpectrum kept = schedule->kept;
  g_autofree char *constants = fused_spec_source(spec, pass == 0);
  g_autofree char *rest =
      it->of_planes ? g_strdup("KEPT")
                    : g_strdup_printf("between_width(SPEC), %d",
                                      pass == schedule->count - 1 ? schedule->channels : 0);
  return g_strdup_printf("#include \"cuda/fused/plane-passes.cuh\"\n%s"
                         "constexpr Between BETWEEN = {%d, %d, %d};\n"
                         "constexpr KeptSpectrum KEPT = {%d, %d, %d};\n"
                         "DEFINE_PASS(KERNEL, %s, %s, SPEC, BETWEEN, LAYOUT, %s, %s)\n",
                         constants, between.tile_width, between.tile_height, between.is_cached,
                         kept.width, kept.group, kept.paired, it->step,
                         it->of_planes ? "PlanePass" : "Pass", it->columns ? "true" : "false",
                         rest);
}
