/* Kernels that both ways of propagating need. */
#pragma once

#include "core/formulas/planes.h"
#include "cuda/runtime.h"

G_BEGIN_DECLS

#define tabulate_transfer GF_PRECISE(tabulate_transfer)
#define tabulate_planes GF_PRECISE(tabulate_planes)
#define sum_gradients GF_PRECISE(sum_gradients)
#define sum_fields GF_PRECISE(sum_fields)

/* H's table as [ky][kx], or `by_columns` as [kx][ky]. */
gboolean tabulate_transfer(const GfPropagateSpec *spec, const GfOptics *optics, gboolean by_columns,
                           GfComplex *table, gpointer stream, GError **error);

/* The sum of each frame's field, for padding with its mean. */
gboolean sum_fields(const GfPropagateSpec *spec, const void *in, int frames, GfComplex128 *sums,
                    gpointer stream, GError **error);

/* The distances travel among a kernel's arguments. */
#define MOST_PLANES_AT_ONCE 64

/* A table of gf_plane_table_length for each distance. */
gboolean tabulate_planes(const GfPropagateSpec *spec, const GfOptics *optics,
                         const double *distances, int count, gboolean by_columns, GfComplex *tables,
                         gpointer stream, GError **error);

/* Adds to `sums`, for each of `count` whole frames of amplitudes. */
gboolean sum_gradients(const GfShape *shape, GfRegion region, const GfReal *amplitudes, int count,
                       GfGradientSums *sums, gpointer stream, GError **error);

G_END_DECLS
