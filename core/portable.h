/* What lets one header be compiled as C, by nvcc and by NVRTC. Such a header uses no GLib, and
 * gets the C library only from here: NVRTC has the maths built in and no system headers. */
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#endif

#if defined(__CUDACC_RTC__)
#define GF_INLINE static __device__ __forceinline__
#elif defined(__CUDACC__)
#define GF_INLINE static __host__ __device__ __forceinline__
#else
#define GF_INLINE static inline __attribute__((always_inline))
#endif

#define GF_PI 3.14159265358979323846

#ifdef __cplusplus
#define GF_CONSTEXPR constexpr
#else
#define GF_CONSTEXPR
#endif
