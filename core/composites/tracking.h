/* For a way of gf_op_calibrate that takes each pixel by itself: finds the photons round it. */
#pragma once

#include "core/operation.h"

/* A `plan`, which takes the state. */
gboolean gf_plan_between_photons(GfPlan *plan, GError **error);

/* `near` has an unsigned for each pixel, whose bit is set for those of the part's frames that have
 * a photon round it. It is no place unless the spec `skips_neighbors`. */
typedef void (*GfCalibratePart)(const GfJob *part, GfSpan near);
void gf_run_between_photons(const GfJob *job, GfCalibratePart calibrate);
