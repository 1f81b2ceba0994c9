/* The CUDA back end's operations. */
#pragma once

#include "cuda/runtime.h"

G_BEGIN_DECLS

GF_DECLARE_OPERATION(cuda_fft);
GF_DECLARE_OPERATION(cuda_fft_callbacks);
GF_DECLARE_OPERATION(cuda_propagate);
GF_DECLARE_OPERATION(cuda_planes);
GF_DECLARE_OPERATION(cuda_convert);
GF_DECLARE_OPERATION(cuda_render);
GF_DECLARE_OPERATION(cuda_sideband);
GF_DECLARE_OPERATION(cuda_time_fft);
GF_DECLARE_OPERATION(cuda_unwrap);
GF_DECLARE_OPERATION(cuda_correct);
GF_DECLARE_OPERATION(cuda_fill);
extern const GfOperation cuda_moments, cuda_statistic, cuda_sum_rows, cuda_mark;
extern const GfOperation cuda_histogram;

/* Whether this build has code that the current device can run. */
gboolean cuda_check_kernels(GError **error);

G_END_DECLS
