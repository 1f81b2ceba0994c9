#include "cuda/fused/schedule.h"

#include "cuda/fused/layouts.h"

FusedSchedule fused_schedule(const GfPropagateSpec *spec, int shared_bytes) {
  const FusedSchedule none = {0};
  gboolean separable = spec->method == GF_METHOD_FRESNEL;
  gboolean may_lengthen = separable && spec->padding == GF_PADDING_NONE;
  LineLayout row = {0}, column = {0};
  if (spec->shape.precision != GF_SINGLE ||
      !line_choose_length(spec->padded_width, may_lengthen, &row) ||
      !line_choose_length(spec->padded_height, may_lengthen, &column))
    return none;

  /* A pair needs twice the registers, which the large radices do not leave. */
  gboolean paired =
      separable && !gf_format_is_complex(spec->shape.format) && line_largest_radix(column) <= 20;
  if (!line_shape_rows(&row, shared_bytes) || !line_shape_columns(&column, paired, shared_bytes))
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

char *fused_pass_source(const GfPropagateSpec *spec, const FusedPass *pass) {
  return g_strdup_printf(
      "#include \"cuda/fused/passes.cuh\"\n"
      "constexpr GfPropagateSpec SPEC = {{GfFormat(%d), %d, %d, 1, GF_SINGLE}, %d, %d,\n"
      "    GfPadding(%d), GfMethod(%d), GfFieldInput(%d), GfPart(%d)};\n"
      "DEFINE_PASS(KERNEL, SPEC, LAYOUT, %s, %s)\n",
      spec->shape.format, spec->shape.width, spec->shape.height, spec->padded_width,
      spec->padded_height, spec->padding, spec->method, spec->input, spec->output,
      pass->columns ? "true" : "false", pass->step);
}
