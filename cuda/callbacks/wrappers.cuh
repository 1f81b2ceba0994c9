/* Calls a user's callbacks with offsets that count within one frame of the layout: from inside
 * cuFFT, or in passes of their own. It is compiled before the user's source, whose macros could be
 * anything, and every name here has our prefix. */
#pragma once

#include "core/spectrum.h"
#include "cuda/callbacks/frames.h"

#include <cufftXt.h>

/* What CuPy's nvcc would have brought. */
#ifdef __CUDACC_RTC__
#define M_PI GF_PI
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
#endif

/* The frames on one side of the transform. */
template <typename Sample, int WIDTH, int HEIGHT, GfLayout LAYOUT, GfAxes AXES> struct GfSide {
  static constexpr size_t SAMPLES = (size_t)WIDTH * HEIGHT;
  using Type = Sample;

  /* Where the layout has the sample that cuFFT has at `offset`. */
  __device__ static unsigned place(unsigned offset) {
    if (LAYOUT != GF_LAYOUT_CENTERED)
      return offset;
    int x = (int)(offset % WIDTH), y = (int)(offset / WIDTH);
    return (gf_axes_have_y(AXES) ? gf_layout_position(LAYOUT, y, HEIGHT) : y) * WIDTH +
           (gf_axes_have_x(AXES) ? gf_layout_position(LAYOUT, x, WIDTH) : x);
  }

  /* CuPy's two forms differ in the offset's type. Any other difference is a compile error. */
  template <typename Offset>
  __device__ static Sample load(Sample (*callback)(void *, Offset, void *, void *),
                                const GfCallbackFrames &frames, size_t index) {
    auto offset = (unsigned)(index % SAMPLES);
    return callback((Sample *)frames.in + (index - offset), place(offset), frames.load_data,
                    nullptr);
  }

  template <typename Offset>
  __device__ static void store(void (*callback)(void *, Offset, Sample, void *, void *),
                               const GfCallbackFrames &frames, size_t index, Sample sample) {
    auto offset = (unsigned)(index % SAMPLES);
    callback((Sample *)frames.out + (index - offset), place(offset), sample, frames.store_data,
             nullptr);
  }

  __device__ static Sample plain_load(void *frame, size_t offset, void * /*data*/,
                                      void * /*shared*/) {
    return ((const Sample *)frame)[offset];
  }

  __device__ static void plain_store(void *frame, size_t offset, Sample sample, void * /*data*/,
                                     void * /*shared*/) {
    ((Sample *)frame)[offset] = sample;
  }
};

__device__ inline const GfCallbackFrames &gf_frames_before(void *cufft_data) {
  return *(const GfCallbackFrames *)((const char *)cufft_data - GF_CALLBACK_FRAMES_BYTES);
}

__device__ inline size_t gf_thread_index() {
  return (size_t)blockIdx.x * GF_CALLBACK_THREADS + threadIdx.x;
}

#define GF_DEFINE_CUFFT_LOAD(Side, callback)                                                       \
  __device__ Side::Type gf_cufft_load(void *gf_data, unsigned long long gf_index, void *,          \
                                      void *) {                                                    \
    return Side::load(callback, gf_frames_before(gf_data), gf_index);                              \
  }

#define GF_DEFINE_CUFFT_STORE(Side, callback)                                                      \
  __device__ void gf_cufft_store(void *gf_data, unsigned long long gf_index, Side::Type gf_sample, \
                                 void *, void *) {                                                 \
    Side::store(callback, gf_frames_before(gf_data), gf_index, gf_sample);                         \
  }

#define GF_DEFINE_LOAD_PASS(Side, callback)                                                        \
  extern "C" __global__ void gf_load_pass(GfCallbackFrames gf_frames) {                            \
    if (size_t gf_index = gf_thread_index(); gf_index < gf_frames.samples)                         \
      ((Side::Type *)gf_frames.out)[gf_index] = Side::load(callback, gf_frames, gf_index);         \
  }

#define GF_DEFINE_STORE_PASS(Side, callback)                                                       \
  extern "C" __global__ void gf_store_pass(GfCallbackFrames gf_frames) {                           \
    if (size_t gf_index = gf_thread_index(); gf_index < gf_frames.samples)                         \
      Side::store(callback, gf_frames, gf_index, ((const Side::Type *)gf_frames.in)[gf_index]);    \
  }
