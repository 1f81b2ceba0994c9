/* Chooses how blocks take the lines of method=ctf, and writes its kernels' source. */
#pragma once

#include "core/error.h"
#include "cuda/fused/ctf-arguments.h"
#include "cuda/fused/line-layout.h"

/* In the order in which they run. */
enum { CTF_ROWS, CTF_SURVEY, CTF_REDO, CTF_COLUMNS, CTF_ROWS_BACK, CTF_KERNELS };

/* FALSE where the kernels do not cover the frames. `shared_bytes` is the most that a block can
 * have. */
gboolean ctf_schedule(const GfRetrieveSpec *spec, int shared_bytes,
                      LineLayout layouts[CTF_KERNELS]);

/* For line_kernel_compile. */
char *ctf_kernel_source(const GfRetrieveSpec *spec, int kernel);
