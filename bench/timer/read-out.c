#include "bench/timer/read-out.h"

#include <stdio.h>

#define READ_OUTS 4
/* For the work that is queued to show in the source's pace. */
#define SETTLING_MICROSECONDS 100000

struct ReadOut {
  GstElement *element;
  const char *signal;
  GThread *thread;
  GstBuffer *target; /* of snapshot-into */

  GMutex lock;
  GstClockTime last_buffer, longest_wait;
  gint64 buffers;
  gboolean is_done;
};

static gboolean do_nothing(ReadOut *self) {
  g_usleep(2UL * SETTLING_MICROSECONDS);
  return TRUE;
}

static gboolean read_counts(ReadOut *self) {
  gboolean ok = FALSE;
  if (self->target) {
    g_signal_emit_by_name(self->element, "snapshot-into", self->target, &ok);
    return ok;
  }
  g_autoptr(GstSample) sample = NULL;
  g_signal_emit_by_name(self->element, "snapshot", &sample);
  GstMapInfo map;
  ok = sample && gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ);
  if (ok)
    gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
  return ok;
}

static void report_on(ReadOut *self, gboolean (*action)(ReadOut *self)) {
  g_mutex_lock(&self->lock);
  self->longest_wait = self->buffers = 0;
  g_mutex_unlock(&self->lock);
  GstClockTime start = gst_util_get_timestamp();
  if (!action(self))
    return;
  double seconds = (double)(gst_util_get_timestamp() - start) / GST_SECOND;
  g_mutex_lock(&self->lock);
  gint64 buffers = self->buffers;
  g_mutex_unlock(&self->lock);
  g_usleep(SETTLING_MICROSECONDS);
  g_mutex_lock(&self->lock);
  printf("read-out %.9f %" G_GINT64_FORMAT " %.9f\n", seconds, buffers,
         (double)self->longest_wait / GST_SECOND);
  g_mutex_unlock(&self->lock);
}

/* The counts of one pixel, and the caps, tell their size without a read-out. */
static GstBuffer *new_target(GstElement *element) {
  g_autoptr(GstSample) pixel = NULL;
  g_signal_emit_by_name(element, "get-pixel", 0, 0, &pixel);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "src");
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  int width = 0, height = 0;
  if (!pixel || !gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &width,
                                   "height", G_TYPE_INT, &height, NULL))
    return gst_buffer_new();
  return gst_buffer_new_and_alloc(gst_buffer_get_size(gst_sample_get_buffer(pixel)) * width *
                                  height);
}

static gpointer run(gpointer data) {
  ReadOut *self = data;
  if (g_str_equal(self->signal, "snapshot-into"))
    self->target = new_target(self->element);
  do_nothing(self);
  report_on(self, do_nothing);
  for (int i = 0; i < READ_OUTS; i++)
    report_on(self, read_counts);
  g_atomic_int_set(&self->is_done, TRUE);
  return NULL;
}

ReadOut *read_out_new(GstElement *element, const char *signal) {
  ReadOut *self = g_new0(ReadOut, 1);
  self->element = gst_object_ref(element);
  self->signal = signal;
  g_mutex_init(&self->lock);
  return self;
}

gboolean read_out_note_buffer(ReadOut *self) {
  GstClockTime now = gst_util_get_timestamp();
  g_mutex_lock(&self->lock);
  self->longest_wait = MAX(self->longest_wait, now - self->last_buffer);
  self->last_buffer = now;
  self->buffers++;
  g_mutex_unlock(&self->lock);
  if (!self->thread)
    self->thread = g_thread_new("read-out", run, self);
  return !g_atomic_int_get(&self->is_done);
}

void read_out_free(ReadOut *self) {
  if (self->thread)
    g_thread_join(self->thread);
  gst_clear_buffer(&self->target);
  gst_object_unref(self->element);
  g_mutex_clear(&self->lock);
  g_free(self);
}
