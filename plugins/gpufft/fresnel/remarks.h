/* Warnings and notes on settings that are valid, but perhaps not what was meant. */
#pragma once

#include "plugins/gpufft/fresnel/settings.h"

/* Each is said once: `said` starts as 0. */
void fresnel_remark(GfElement *element, const GfPropagateSpec *spec, const GfOptics *optics,
                    guint *said);
