#include "cuda/fused/schedule.h"

#include "cuda/fused/layouts.h"

typedef struct {
  LineLayout row, column;
  gboolean paired;
} Layouts;

static gboolean choose_layouts(const GfPropagateSpec *spec, gboolean separable, int shared_bytes,
                               Layouts *layouts) {
  gboolean may_lengthen = separable && spec->padding == GF_PADDING_NONE;
  *layouts = (Layouts){0};
  if (spec->shape.precision != GF_SINGLE || spec->method == GF_METHOD_SINGLE_FFT ||
      !line_choose_length(spec->padded_width, may_lengthen, &layouts->row) ||
      !line_choose_length(spec->padded_height, may_lengthen, &layouts->column))
    return FALSE;

  /* A pair needs twice the registers, which the large radices do not leave. */
  layouts->paired = separable && !gf_format_is_complex(spec->shape.format) &&
                    line_largest_radix(layouts->column) <= 20;
  return line_shape_rows(&layouts->row, shared_bytes) &&
         line_shape_columns(&layouts->column, layouts->paired, shared_bytes);
}

FusedSchedule fused_schedule(const GfPropagateSpec *spec, int shared_bytes) {
  gboolean separable = spec->method == GF_METHOD_FRESNEL;
  Layouts of;
  if (!choose_layouts(spec, separable, shared_bytes, &of))
    return (FusedSchedule){0};
  /* Columns go first: loads of part of a sector cost less than stores. */
  if (separable)
    return (FusedSchedule){
        2,
        {{of.paired ? "filter_real_input" : "filter_input", TRUE, of.column, FALSE},
         {"filter_to_output", FALSE, of.row, FALSE}}};
  return (FusedSchedule){3,
                         {{"transform_input", FALSE, of.row, FALSE},
                          {"filter_spectrum", TRUE, of.column, FALSE},
                          {"transform_to_output", FALSE, of.row, FALSE}}};
}

FusedSchedule fused_planes_schedule(const GfPropagateSpec *spec, int shared_bytes) {
  Layouts of;
  if (!choose_layouts(spec, FALSE, shared_bytes, &of))
    return (FusedSchedule){0};
  return (FusedSchedule){4,
                         {{"transform_input", FALSE, of.row, TRUE},
                          {"keep_spectrum", TRUE, of.column, TRUE},
                          {"filter_kept", TRUE, of.column, TRUE},
                          {"tiles_to_output", FALSE, of.row, TRUE}}};
}

char *fused_pass_source(const GfPropagateSpec *spec, const FusedPass *pass) {
  return g_strdup_printf(
      "#include \"cuda/fused/plane-passes.cuh\"\n"
      "constexpr GfPropagateSpec SPEC = {{GfFormat(%d), %d, %d, 1, GF_SINGLE}, %d, %d,\n"
      "    GfPadding(%d), GfMethod(%d), GfFieldInput(%d), GfPart(%d)};\n"
      "DEFINE_PASS(KERNEL, %s, SPEC, LAYOUT, %s, %s)\n",
      spec->shape.format, spec->shape.width, spec->shape.height, spec->padded_width,
      spec->padded_height, spec->padding, spec->method, spec->input, spec->output,
      pass->of_planes ? "PlanePass" : "Pass", pass->columns ? "true" : "false", pass->step);
}
