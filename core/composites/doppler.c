#include "core/operations/doppler.h"

#include "core/operation.h"

const GfOperation gf_op_doppler = {
    .name = "doppler", .spec_size = sizeof(GfDopplerSpec), .tabulated_size = sizeof(GfOptics)};
