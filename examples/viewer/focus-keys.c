#include "focus-keys.h"

#include <gst/video/navigation.h>

#define FIRST_STEP 1e-4

static void press(GstElement *fresnel, const char *key, double *step) {
  int moves = g_str_equal(key, "Up") - g_str_equal(key, "Down");
  double factor = g_str_equal(key, "Right") ? 10 : g_str_equal(key, "Left") ? 0.1 : 1;
  if (moves == 0 && factor == 1)
    return;
  *step = CLAMP(*step * factor, 1e-9, 1);
  /* Read anew each time, since autofocus sets it too. */
  double distance = 0;
  g_object_get(fresnel, "distance", &distance, NULL);
  distance += moves * *step;
  if (moves != 0)
    g_object_set(fresnel, "distance", distance, NULL);
  g_printerr("distance=%g, in steps of %g\n", distance, *step);
}

/* A video sink sends its window's keys upstream, from a thread of its own. */
static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, gpointer step) {
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT(info);
  const char *key = NULL;
  if (gst_navigation_event_get_type(event) == GST_NAVIGATION_EVENT_KEY_PRESS &&
      gst_navigation_event_parse_key_event(event, &key))
    press(GST_PAD_PARENT(pad), key, step);
  return GST_PAD_PROBE_OK;
}

void focus_keys_attach(GstElement *fresnel) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(fresnel, "src");
  double *step = g_new(double, 1);
  *step = FIRST_STEP;
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, on_event, step, g_free);
}
