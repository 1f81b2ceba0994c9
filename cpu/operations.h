/* The CPU back end's operations, and what their files share. */
#pragma once

#include "core/backend.h"
#include "core/parallel.h"
#include "core/shape.h"

GF_DECLARE_OPERATION(cpu_fft);
GF_DECLARE_OPERATION(cpu_propagate);
GF_DECLARE_OPERATION(cpu_planes);
GF_DECLARE_OPERATION(cpu_convert);
GF_DECLARE_OPERATION(cpu_render);
GF_DECLARE_OPERATION(cpu_sideband);
GF_DECLARE_OPERATION(cpu_time_fft);
GF_DECLARE_OPERATION(cpu_unwrap);
GF_DECLARE_OPERATION(cpu_correct);
GF_DECLARE_OPERATION(cpu_fill);
extern const GfOperation cpu_moments, cpu_statistic, cpu_sum_rows, cpu_mark;
extern const GfOperation cpu_histogram;

/* A function compiled for each width of vector, and chosen when the module is loaded. Arm's
 * baseline already has its vectors, and with ThreadSanitizer the choice would crash. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* For places too far apart for the processor to foresee. */
static inline void prefetch(const void *start, gsize bytes) {
  for (gsize byte = 0; byte < bytes; byte += 64)
    __builtin_prefetch((const char *)start + byte, 0, 2);
}

typedef void (*RowBody)(gpointer data, int y, int worker);

/* Calls `body` for each row, on all cores where the frame is large enough. */
void for_each_row(int width, int height, RowBody body, gpointer data);
