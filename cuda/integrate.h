/* gf_op_integrate, a tile at a time in shared memory. */
#pragma once

#include "core/operation.h"

GF_EXTERN const GfCandidate cuda_integrate;
