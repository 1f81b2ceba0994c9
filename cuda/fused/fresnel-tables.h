/* Fresnel's Hx and Hy for the fused kernels, made on the device so that a new distance costs
 * microseconds. */
#pragma once

#include "core/formulas/sample.h"
#include "core/operations/propagate.h"
#include "cuda/toolkit/runtime.h"

G_BEGIN_DECLS

typedef struct {
  int samples; /* of the padded side */
  int length;  /* of its transforms: the same, or at least 2 * samples - 1 */
  double pixel_size;
  GfFormat format;       /* of the table */
  void *table;           /* `length` entries, with the inverse transform's scale */
  GfComplex128 *scratch; /* 2 * samples entries */
  gboolean is_paired;    /* the table lies as gf_paired_place has it */
  gboolean goes_back;    /* it undoes the propagation */
} FresnelAxis;

gboolean tabulate_fresnel(const GfOptics *optics, const FresnelAxis axes[2], gpointer stream,
                          GError **error);

G_END_DECLS
