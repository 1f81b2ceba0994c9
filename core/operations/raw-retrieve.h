/* The parameters of gf_op_retrieve where its spec has GF_GAPS_AFTER_FLAT_FIELD. */
#pragma once

#include "core/operations/retrieve.h"

typedef struct {
  GfRetrieveParameters retrieve;
  float scale; /* of every sample, in place of a flat field where the job has none */
} GfRawRetrieveParameters;
