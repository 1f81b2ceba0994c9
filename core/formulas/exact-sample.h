/* Real samples and counters as doubles, whatever the working precision. */
#pragma once

#include "core/format.h"

/* Expands CASE(format, type) for each. */
#define GF_FOR_REAL_FORMATS(CASE)                                                                  \
  CASE(GF_UINT8, unsigned char)                                                                    \
  CASE(GF_UINT16, unsigned short)                                                                  \
  CASE(GF_UINT32, unsigned)                                                                        \
  CASE(GF_UINT64, unsigned long long)                                                              \
  CASE(GF_INT16, short)                                                                            \
  CASE(GF_INT32, int)                                                                              \
  CASE(GF_FLOAT32, float)                                                                          \
  CASE(GF_FLOAT64, double)

/* Samples `first` to `first + count` of `data`. */
GF_INLINE void gf_load_exactly(GfFormat format, const void *data, size_t first, int count,
                               double *__restrict samples) {
#define GF_LOAD_CASE(name, Sample)                                                                 \
  case name:                                                                                       \
    for (int i = 0; i < count; i++)                                                                \
      samples[i] = (double)((const Sample *)data)[first + i];                                      \
    break;
  switch (format) {
    GF_FOR_REAL_FORMATS(GF_LOAD_CASE)
  default:
    for (int i = 0; i < count; i++)
      samples[i] = NAN;
  }
#undef GF_LOAD_CASE
}
