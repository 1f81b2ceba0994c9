/* What a user may set of how OpenCL's kernels are built and run, for the whole process. It starts
 * from GST_GPUFFT_TUNING and GST_GPUFFT_BUILD_OPTIONS. */
#pragma once

#include "core/error.h"

G_BEGIN_DECLS

/* A value is within its range here, and the back end clamps it to the device. */
typedef enum {
  GF_TUNE_WORK_GROUP,
  GF_TUNE_LARGEST_WORK_GROUP,
  GF_TUNE_ITEMS,
  GF_TUNE_LOCAL_BYTES,
  GF_TUNE_CACHE_BYTES,
  GF_TUNE_TILED_FRAMES,
  GF_TUNE_DOUBLES,
  GF_TUNE_FUSED_COLUMNS,
  GF_TUNE_FUSED_ROWS,
  GF_TUNE_FUSED_POINTS,
  GF_TUNE_FUSED_LEAST_SIDE,
  GF_TUNE_UNPACK_LEAST_BYTES,
  GF_N_TUNABLES
} GfTunable;

typedef struct {
  int values[GF_N_TUNABLES];
  const char *build_options;
} GfTuning;

/* It never changes and is never freed: another takes its place. */
const GfTuning *gf_tuning(void);
/* Refuses a GST_GPUFFT_TUNING that cannot be read. */
gboolean gf_tuning_check(GError **error);

/* `text` is "name=value,...", and what it leaves out is the default. */
gboolean gf_tuning_set(const char *text, GError **error);
void gf_tuning_set_build_options(const char *options);

G_END_DECLS
