/* Uploads frames as the chunks that they came as, and decodes them on the GPU. */
#pragma once

#include "core/stream.h"
#include "gst/gpufft/packed-frames.h"

/* Whether so many bytes of frames get to `device`, which may be NULL, sooner in this way. */
gboolean gf_unpacking_pays(const GfDevice *device, gsize bytes);

typedef struct GfUnpacker GfUnpacker;

/* The streams must outlast it. */
GfUnpacker *gf_unpacker_new(GfStream *upload_stream, GfStream *stream);
void gf_unpacker_free(GfUnpacker *self);

/* Queues the making of `count` frames, from `first` on, at `to`. All of them have been walked. */
gboolean gf_unpacker_run(GfUnpacker *self, const GfPackedFrames *packed, int first, int count,
                         GfSpan to, GError **error);
