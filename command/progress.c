#include "command/progress.h"

#include "command/tell.h"
#include "gst/gpufft/caps.h"
#include "gst/gpufft/graph.h"

#include <gst/base/gstbasesrc.h>

#define BAR_WIDTH 20

static GstPadProbeReturn count(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Progress *self = data;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
  if (!self->pad && (gf_caps_are_of_records(caps) || gf_caps_are(caps, "video/x-raw")))
    self->pad = gst_object_ref(pad);
  if (pad != self->pad)
    return GST_PAD_PROBE_OK;
  const GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  gboolean is_numbered = gf_caps_are(caps, GF_FRAME_MEDIA_TYPE) &&
                         GST_BUFFER_OFFSET_IS_VALID(buffer) &&
                         GST_BUFFER_OFFSET_END_IS_VALID(buffer);
  self->frames += is_numbered ? buffer->offset_end - buffer->offset : 1;
  self->buffers++;
  return GST_PAD_PROBE_OK;
}

void progress_init(Progress *self, GstElement *pipeline) {
  *self = (Progress){.probes = gf_probes_new(), .start = g_get_monotonic_time()};
  g_mutex_init(&self->lock);
  g_autoptr(GPtrArray) elements = gf_list_elements(pipeline);
  for (guint i = 0; i < elements->len; i++) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(elements->pdata[i], "src");
    if (pad)
      gf_probes_add(self->probes, pad, GST_PAD_PROBE_TYPE_BUFFER, count, self, NULL);
  }
}

void progress_clear(Progress *self) {
  g_array_unref(self->probes);
  gst_clear_object(&self->pad);
  g_mutex_clear(&self->lock);
}

double progress_seconds(const Progress *self) {
  return (double)(g_get_monotonic_time() - self->start) / G_TIME_SPAN_SECOND;
}

/* 0 where the end is not known. */
static double share_done(GstPad *pad, guint64 frames, guint64 buffers) {
  int most_buffers = -1;
  gint64 length = 0, position = 0;
  if (GST_IS_BASE_SRC(GST_PAD_PARENT(pad)))
    g_object_get(GST_PAD_PARENT(pad), "num-buffers", &most_buffers, NULL);
  if (most_buffers > 0)
    return (double)buffers / most_buffers;
  if (gf_element_is_a(GST_PAD_PARENT(pad), "stacksrc"))
    return gst_pad_query_duration(pad, GST_FORMAT_DEFAULT, &length) && length > 0
               ? (double)frames / (double)length
               : 0;
  return gst_pad_query_duration(pad, GST_FORMAT_TIME, &length) && length > 0 &&
                 gst_pad_query_position(pad, GST_FORMAT_TIME, &position)
             ? (double)position / (double)length
             : 0;
}

void progress_show(Progress *self, guint64 lost) {
  g_mutex_lock(&self->lock);
  GstPad *pad = self->pad;
  guint64 frames = self->frames, buffers = self->buffers;
  g_mutex_unlock(&self->lock);
  double seconds = progress_seconds(self), share = pad ? share_done(pad, frames, buffers) : 0;
  g_autoptr(GString) line = g_string_new(NULL);
  /* A frame counts as it enters, so the first tells nothing of the rate. */
  if (buffers < 2) {
    g_string_printf(line, "%s, %.0f s", pad ? "Working" : "Waiting for frames", seconds);
    tell_progress(line->str);
    return;
  }
  gboolean has_end = share > 0 && share <= 1;
  if (has_end) {
    g_autofree char *bar = g_strnfill((gsize)(share * BAR_WIDTH), '#');
    g_string_printf(line, "[%-*s] %.0f%%  ", BAR_WIDTH, bar, 100 * share);
  }
  g_string_append_printf(line, "%" G_GUINT64_FORMAT " frames, %.1f a second", frames,
                         (double)frames / seconds);
  if (lost > 0)
    g_string_append_printf(line, ", %" G_GUINT64_FORMAT " lost", lost);
  if (has_end) {
    guint left = (guint)MIN(seconds * (1 - share) / share + 0.5, G_MAXINT);
    g_string_append_printf(line, ", %u:%02u left", left / 60, left % 60);
  }
  tell_progress(line->str);
}
