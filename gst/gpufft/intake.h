/* Brings incoming frames to where an element computes. It looks at each buffer, and uploads only
 * those that are not there yet, compressed if they came so. It never writes to one, nor keeps one.
 */
#pragma once

#include "core/stream.h"
#include "gst/gpufft/host-frames.h"

/* A buffer, for as long as an element works on it. */
typedef struct {
  GstBuffer *buffer;
  GfPacking packing;
  guint64 first_frame; /* its number */
  gboolean discont;

  /* private */
  GstMapInfo map;
  GfBlock *fetched;
  gboolean uploaded;
  gboolean crossed; /* it lay on another device */
} GfInput;

void gf_input_clear(GfInput *input);

typedef struct GfIntake GfIntake;

/* Copies on the device go on `stream`, and uploads on a stream of their own. */
GfIntake *gf_intake_new(GfDevice *device, GfStream *stream);
void gf_intake_free(GfIntake *intake);

/* Copies `count` frames, from `first` on, to the device's memory at `to`. */
gboolean gf_intake_copy(GfIntake *intake, GfInput *input, int first, int count, GfSpan to,
                        GError **error);

/* Dense frames in the device's memory, with no copy if they are there. The span lasts until the
 * next fetch from this input. */
gboolean gf_intake_fetch(GfIntake *intake, GfInput *input, int first, int count, GfSpan *frames,
                         GError **error);

/* A configured pool of buffers for `caps`, which `info` describes. */
GstBufferPool *gf_input_pool_new(GstCaps *caps, const GfInputInfo *info, GstAllocator *allocator,
                                 GError **error);

/* Answers an allocation query: rows may be padded, and a GPU offers pinned memory. */
void gf_propose_allocation(GfDevice *device, GstQuery *query);
