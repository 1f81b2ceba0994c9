/* gf_op_svd, gf_op_time_fft and gf_op_doppler for short buffers. The host waits for nothing. */
#pragma once

#include "core/operation.h"

extern const GfCandidate cuda_short_svd, cuda_short_fft, cuda_short_doppler;
