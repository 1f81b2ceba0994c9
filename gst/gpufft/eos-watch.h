/* Tells when EOS has reached every end downstream of a pad, and so when all that the pad pushed
 * has been taken out of the queues on the way.
 *
 * A DRAIN query would tell the same, but it blocks, and would stall a tee whose other branch has
 * yet to preroll. */
#pragma once

#include <gst/gst.h>

typedef struct GfEosWatch GfEosWatch;

/* Before EOS is pushed. `on_arrival` is called once, on any thread, with the pad's element. */
GfEosWatch *gf_eos_watch_new(GstPad *source_pad, void (*on_arrival)(GstElement *element));
/* Calls it now, if EOS has not arrived. */
void gf_eos_watch_end(GfEosWatch *watch);
