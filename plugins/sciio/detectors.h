/* What holds for a detector's frames, whether they come from a file or a stream. */
#pragma once

#include "core/frame.h"

/* Of JSON, CBOR and virtual datasets. */
#define GF_MAX_NESTING 32

/* The property `incomplete`. */
typedef enum { GF_INCOMPLETE_DROP, GF_INCOMPLETE_KEEP } GfIncomplete;
extern const char *const gf_incomplete_names[];

/* Lowers `max_valid` so that the largest value of an unsigned format marks a gap. */
void gf_reserve_largest_value(GfFrameInfo *info);

/* As slsDetector's headers number them. */
typedef enum {
  GF_SLS_UNSTATED,
  GF_SLS_EIGER,
  GF_SLS_GOTTHARD,
  GF_SLS_JUNGFRAU,
  GF_SLS_CHIP_TEST_BOARD,
  GF_SLS_MOENCH,
  GF_SLS_MYTHEN3,
  GF_SLS_GOTTHARD2,
  GF_SLS_XILINX_CHIP_TEST_BOARD,
  GF_SLS_N_DETECTORS
} GfSlsDetector;

/* Sets it where the detector has pixels rather than strips. */
void gf_sls_set_pixel_size(GfFrameInfo *info, gint64 detector);
