/* Keeps other sinks, in any process, from the files that a location names.
 *
 * The claim is a lock on a hidden file in their folder. A lock on the recording would keep libhdf5
 * from opening it, and an empty recording would block the next run after a kill. */
#pragma once

#include "core/error.h"

typedef struct GfLocationClaim GfLocationClaim;

GfLocationClaim *gf_location_claim_new(const char *location, GError **error);
void gf_location_claim_free(GfLocationClaim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfLocationClaim, gf_location_claim_free)
