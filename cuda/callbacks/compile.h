/* Compiles a user's callbacks with our wrappers round them. This needs no GPU. */
#pragma once

#include "core/error.h"
#include "core/operations/fft-callbacks.h"

G_BEGIN_DECLS

/* An error in the user's code is GF_ERROR_SETTINGS, and carries the compiler's log. */

/* LTO code for cufftXtSetJITCallback, with the function gf_cufft_load or gf_cufft_store. */
GBytes *callbacks_compile_for_cufft(const GfCallbackSpec *spec, int side, int architecture,
                                    GError **error);
/* Machine code, with the kernels gf_load_pass and gf_store_pass. */
GBytes *callbacks_compile_as_passes(const GfCallbackSpec *spec, int architecture, GError **error);

G_END_DECLS
