/* The CPU back end: FFTW along lines, threads across them. */
#include "cpu/operations.h"

__attribute__((visibility("default")))
const GfBackend gf_backend = {.version = VERSION,
                              .name = "cpu",
                              .operations = {[GF_OP_FFT] = GF_BOTH_PRECISIONS(cpu_fft),
                                             [GF_OP_PROPAGATE] = GF_BOTH_PRECISIONS(cpu_propagate),
                                             [GF_OP_SIDEBAND] = GF_BOTH_PRECISIONS(cpu_sideband),
                                             [GF_OP_TIME_FFT] = GF_BOTH_PRECISIONS(cpu_time_fft),
                                             [GF_OP_UNWRAP] = GF_BOTH_PRECISIONS(cpu_unwrap),
                                             [GF_OP_PLANES] = GF_BOTH_PRECISIONS(cpu_planes),
                                             [GF_OP_CONVERT] = GF_BOTH_PRECISIONS(cpu_convert),
                                             [GF_OP_HISTOGRAM] = {[GF_DOUBLE] = &cpu_histogram},
                                             [GF_OP_MOMENTS] = {[GF_DOUBLE] = &cpu_moments},
                                             [GF_OP_STATISTIC] = {[GF_DOUBLE] = &cpu_statistic},
                                             [GF_OP_SUM_ROWS] = {[GF_DOUBLE] = &cpu_sum_rows},
                                             [GF_OP_MARK] = {[GF_DOUBLE] = &cpu_mark},
                                             [GF_OP_FILL] = GF_BOTH_PRECISIONS(cpu_fill),
                                             [GF_OP_CORRECT] = GF_BOTH_PRECISIONS(cpu_correct),
                                             [GF_OP_RENDER] = GF_BOTH_PRECISIONS(cpu_render)}};
