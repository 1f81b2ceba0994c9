#include "cuda/fused/compile.h"

#include "cuda/compiler.h"

static char *complete_source(const char *source, LineLayout layout) {
  return g_strdup_printf("#include \"cuda/fused/line-layout.h\"\n"
                         "#define KERNEL " LINE_KERNEL_NAME "\n"
                         "constexpr LineLayout LAYOUT = {%d, %d, %d, %d, %d, %d, %d};\n%s",
                         layout.outer, layout.middle, layout.inner, layout.lines, layout.threads,
                         layout.blocks, layout.twiddle_step, source);
}

char *line_kernel_compile(const char *source, LineLayout layout, int architecture, GError **error) {
  g_autofree char *whole = complete_source(source, layout);
  GBytes *code = compiler_run(whole, COMPILE_FOR_LOADING, architecture, FALSE, error);
  gsize bytes = 0;
  return code ? g_bytes_unref_to_data(code, &bytes) : NULL;
}
