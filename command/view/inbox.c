#include "command/view/inbox.h"

#include "command/view/samples.h"

#define MOST_BYTES ((gsize)256 << 20)
#define MOST_BUFFERS 4096

struct Inbox {
  GstPad *pad;
  gulong probe;

  GMutex lock; /* covers the rest */
  GQueue samples;
  gsize bytes;
  gboolean keeps_all;
  InboxCounts counts;
};

static GstSample *pop(Inbox *self) {
  GstSample *sample = g_queue_pop_head(&self->samples);
  if (sample)
    self->bytes -= gst_buffer_get_size(gst_sample_get_buffer(sample));
  return sample;
}

static GstPadProbeReturn on_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Inbox *self = data;
  GstBuffer *buffer = info->data;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GstSample) sample = gst_sample_new(buffer, caps, NULL, NULL);
  int frames = sample_count_frames(sample);

  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  self->counts.received += frames;
  while (!self->keeps_all && self->samples.length > 0)
    gst_sample_unref(pop(self));
  if (self->bytes >= MOST_BYTES || self->samples.length >= MOST_BUFFERS) {
    self->counts.left_out += frames;
    return GST_PAD_PROBE_OK;
  }
  /* A camera has only a few buffers, and loses frames when they do not come back. */
  if (buffer->pool && self->samples.length > 0) {
    g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(buffer);
    gst_sample_set_buffer(sample, copy);
  }
  self->bytes += gst_buffer_get_size(buffer);
  g_queue_push_tail(&self->samples, g_steal_pointer(&sample));
  return GST_PAD_PROBE_OK;
}

Inbox *inbox_new(GstPad *pad) {
  Inbox *self = g_new0(Inbox, 1);
  g_mutex_init(&self->lock);
  self->pad = gst_object_ref(pad);
  self->probe = gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, self, NULL);
  return self;
}

void inbox_free(Inbox *self) {
  gst_pad_remove_probe(self->pad, self->probe);
  gst_object_unref(self->pad);
  g_queue_clear_full(&self->samples, (GDestroyNotify)gst_sample_unref);
  g_mutex_clear(&self->lock);
  g_free(self);
}

void inbox_keep_all(Inbox *self, gboolean keeps_all) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  self->keeps_all = keeps_all;
}

GstSample *inbox_take(Inbox *self) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  return pop(self);
}

InboxCounts inbox_counts(Inbox *self) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  return self->counts;
}
