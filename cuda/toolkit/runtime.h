/* The CUDA runtime, with GErrors. */
#pragma once

#include "core/kernel-table.h"
#include "core/operation.h"

#include <cuda_runtime_api.h>

G_BEGIN_DECLS

GF_DECLARE_BOTH(cuda_calibrate);
GF_DECLARE_BOTH(cuda_track);
GF_DECLARE_BOTH(cuda_render);
extern const GfCandidate cuda_clusters;
extern const GfCandidate cuda_transform, cuda_fft_callbacks, cuda_histogram, cuda_unpack;
extern const GfCandidate cuda_fill;
extern const GfCandidate cuda_fused_fft, cuda_fused_propagate, cuda_fused_drawing,
    cuda_fused_planes, cuda_fused_sideband, cuda_fused_rounds, cuda_fused_ctf;

/* The plain kernels, and whether this build has code for them that the current device can run. */
extern GfCompiledKernel *cuda_kernels;
gboolean cuda_check_kernels(GError **error);

/* `action` completes "CUDA failed to ...". */
gboolean cuda_check(cudaError_t status, const char *action, GError **error);
/* After a launch. */
gboolean cuda_check_launch(const char *kernel, GError **error);
/* The error for `bytes` of device memory that are not to be had. */
gboolean cuda_fail_memory(gsize bytes, GError **error);

gsize cuda_free_bytes(void);
gpointer cuda_allocate(GfMemoryKind kind, gsize bytes, GError **error);
void cuda_release(GfMemoryKind kind, gpointer memory);
/* A plan's table: a copy in device memory, ready for any stream. */
gpointer cuda_upload_table(const void *table, gsize bytes, GError **error);

/* Of the current device. */
int cuda_attribute(enum cudaDeviceAttr attribute);
/* 90 for sm_90. */
int cuda_architecture(void);

G_END_DECLS
