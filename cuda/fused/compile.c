#include "cuda/fused/compile.h"

#include "cuda/toolkit/compiler.h"

char *line_layout_source(const char *name, LineLayout layout) {
  return g_strdup_printf("constexpr LineLayout %s = {%d, %d, %d, %d, %d, %d, %d, GF_PRECISION};\n",
                         name, layout.outer, layout.middle, layout.inner, layout.lines,
                         layout.threads, layout.blocks, layout.twiddle_step);
}

char *line_shape_source(const GfShape *shape, gboolean minds_gaps) {
  return g_strdup_printf("{GfFormat(%d), %d, %d, 1, GF_PRECISION, GfGaps(%d)}", shape->format,
                         shape->width, shape->height, minds_gaps ? shape->gaps : GF_GAPS_NONE);
}

char *line_kernel_compile(const char *source, LineLayout layout, int architecture, GError **error) {
  g_autofree char *constant = line_layout_source("LAYOUT", layout);
  g_autofree char *whole = g_strdup_printf("#define GF_IN_DOUBLE %d\n"
                                           "#include \"core/formulas/sample.h\"\n"
                                           "#include \"cuda/fused/line-layout.h\"\n"
                                           "#define KERNEL " LINE_KERNEL_NAME "\n%s%s",
                                           layout.precision == GF_DOUBLE, constant, source);
  GBytes *code = compiler_run(whole, COMPILE_FOR_LOADING, architecture, FALSE, error);
  gsize bytes = 0;
  return code ? g_bytes_unref_to_data(code, &bytes) : NULL;
}
