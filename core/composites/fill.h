/* The parts of gf_op_fill round its first kernel, for a back end that has a faster one. */
#pragma once

#include "core/job.h"
#include "core/kernels/fill.h"

G_BEGIN_DECLS

void gf_fill_plan(GfPlan *plan);
GfFill gf_fill_arguments(const GfJob *job);
void gf_fill_wide_gaps(const GfJob *job);

G_END_DECLS
