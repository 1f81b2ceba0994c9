/* The CUDA runtime, with GErrors. */
#pragma once

#include "core/backend.h"

#include <cuda_runtime_api.h>

G_BEGIN_DECLS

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
