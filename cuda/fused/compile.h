/* Compiles a pass of passes.cuh by NVRTC. This needs no GPU. */
#pragma once

#include "cuda/fused/schedule.h"

#define FUSED_KERNEL_NAME "fused_pass"

/* `architecture` is 90 for sm_90. */
gboolean fused_can_compile_for(int architecture);
/* Machine code with the one kernel, for g_free. */
char *fused_compile(const GfPropagateSpec *spec, const FusedPass *pass, int architecture,
                    GError **error);

/* The sources, which the build embeds. */
extern const char *const fused_header_names[];
extern const char *const fused_header_texts[];
extern const int fused_header_count;
