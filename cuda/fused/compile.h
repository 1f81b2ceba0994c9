/* Compiles a pass over lines by NVRTC. This needs no GPU. */
#pragma once

#include "core/error.h"
#include "cuda/fused/line-layout.h"

#define LINE_KERNEL_NAME "line_pass"

/* `architecture` is 90 for sm_90. */
gboolean line_kernel_can_compile_for(int architecture);
/* `source` defines one kernel with the name KERNEL, and finds `layout` in the constant LAYOUT. It
 * can include the headers below. Returns machine code, for g_free. */
char *line_kernel_compile(const char *source, LineLayout layout, int architecture, GError **error);

/* The sources, which the build embeds. */
extern const char *const fused_header_names[];
extern const char *const fused_header_texts[];
extern const int fused_header_count;
