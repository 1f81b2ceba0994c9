/* Kernels that both ways of propagating need. */
#pragma once

#include "core/formulas/optics.h"
#include "cuda/runtime.h"

G_BEGIN_DECLS

#define tabulate_transfer GF_PRECISE(tabulate_transfer)
#define sum_fields GF_PRECISE(sum_fields)

/* H as [folded ky][folded kx], or `by_columns` as [folded kx][folded ky]. */
gboolean tabulate_transfer(const GfPropagateSpec *spec, const GfOptics *optics, gboolean by_columns,
                           GfComplex *table, gpointer stream, GError **error);

/* The sum of each frame's field, for padding with its mean. */
gboolean sum_fields(const GfPropagateSpec *spec, const void *in, int frames, GfComplex128 *sums,
                    gpointer stream, GError **error);

G_END_DECLS
