/* Compiles a pass over lines. This needs no GPU. */
#pragma once

#include "core/error.h"
#include "core/shape.h"
#include "cuda/fused/line-layout.h"

#define LINE_KERNEL_NAME "line_pass"

/* The definition of a constant, for g_free. */
char *line_layout_source(const char *name, LineLayout layout);
/* A GfShape's initialiser. Only a pass that reads the frames `minds_gaps`. */
char *line_shape_source(const GfShape *shape, gboolean minds_gaps);

/* `source` defines one kernel with the name KERNEL, and finds `layout` in the constant LAYOUT. It
 * can include the headers that the build embeds, and GfReal has the layout's precision. Returns
 * machine code, for g_free. */
char *line_kernel_compile(const char *source, LineLayout layout, int architecture, GError **error);
