/* A pass over lines (see lines.cuh), compiled by NVRTC when its plan is made. */
#pragma once

#include "core/formulas/sample.h"
#include "core/operation.h"
#include "cuda/fused/line-layout.h"

G_BEGIN_DECLS

typedef struct {
  char *source; /* owned; see line_kernel_compile */
  LineLayout layout;
  LineLayout second_layout; /* or zeros. Its twiddles follow those of the first */
  gboolean has_half_steps;  /* then come the first's again, for outputs half a sample further on */
  gboolean takes_twists;    /* the table of twists.h, in place of all those */
  int shared_bytes;         /* or 0, for those of `layout` */
  gboolean is_urgent;       /* its blocks start before those that other streams have waiting */
  void *twiddles;           /* on the device */

  /* private */
  char *code; /* between compiling and loading */
  GError *error;
  struct CUmod_st *module;
  struct CUfunc_st *function;
  gboolean can_start_early;
} LineKernel;

/* The most shared memory that a block can have on the current device, or 0 if NVRTC cannot compile
 * for that device. */
int line_kernel_shared_limit(void);

/* For a plan that has found no layout for its lines of `width` and `height`: says why. */
gboolean line_kernels_decline(int width, int height, GError **error);

/* Copies an array of GfComplex128 to the device in the plan's precision, for cuda_release. */
void *line_table_upload(GArray *table, GfPlan *plan, GError **error);

/* Compiles the kernels side by side, from their `source` and `layout`, and loads them. */
gboolean line_kernels_build(LineKernel *kernels, int count, GfPlan *plan, GError **error);
/* Blocks enough for `lines`, for each of `frames` along y. `arguments` is the kernel's one struct.
 */
void line_kernel_launch(const GfJob *job, const LineKernel *kernel, int lines, int frames,
                        const void *arguments);
/* The same, but where the GPU can, it spares the gap after the kernel before. The kernel must call
 * await_the_kernel_before, and that one must not write what this reads by load_constant. */
void line_kernel_launch_early(const GfJob *job, const LineKernel *kernel, int lines, int frames,
                              const void *arguments);
void line_kernel_clear(LineKernel *kernel);

G_END_DECLS
