/* Makes a kernel of a pass, which line_kernel_launch_early may start. */
#pragma once

#include "cuda/fused/cache.cuh"

/* The last argument is the pass's class, which is made from its Arguments. */
#define DEFINE_STEP(kernel, Arguments, step, layout, ...)                                          \
  extern "C" __global__ void __launch_bounds__((layout).threads, (layout).blocks)                  \
      kernel(const __grid_constant__ Arguments arguments) {                                        \
    await_the_kernel_before();                                                                     \
    (__VA_ARGS__(arguments)).step();                                                               \
  }
