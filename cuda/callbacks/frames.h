/* Where the callbacks of one run read and write.
 *
 * cuFFT fixes callerInfo when it plans, but a plan is shared. So on the side of its callback cuFFT
 * is given a lane's work area, and the wrapper finds this just before that pointer. A callback may
 * then also write anywhere in its frame, without spoiling what cuFFT has yet to read. */
#pragma once

#include "core/portable.h"

typedef struct {
  const void *in;
  void *out;
  void *load_data, *store_data;
  size_t samples; /* in all the frames, for a pass of its own */
} GfCallbackFrames;

#define GF_CALLBACK_FRAMES_BYTES 256
#define GF_CALLBACK_THREADS 256
