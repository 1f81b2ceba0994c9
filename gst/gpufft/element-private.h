/* What the files of the base class share. */
#pragma once

#include "gst/gpufft/deferred-job.h"
#include "gst/gpufft/element.h"
#include "gst/gpufft/eos-watch.h"
#include "gst/gpufft/masking.h"

typedef struct {
  int backend;
  char *device;
  gboolean synchronous;
} GfCommonSettings;
extern const GfProperty gf_common_properties[];

/* What a change of properties calls for. */
typedef enum { GF_CHANGED_VALUE = 1, GF_CHANGED_PLAN = 2, GF_CHANGED_DEVICE = 4 } GfChange;

/* All that an element has on one device. The public fields of the same names show the context in
 * use, and its task lies there meanwhile. */
typedef struct {
  GfDevice *device;
  GfStream *stream; /* NULL while the context is closed, when it keeps only its counts */
  GfIntake *intake;
  GfAllocator *allocator;
  GfTask task;
  GfMasking masking;
  GfStandIn *stand_in; /* once the element has deferred a job */
  int buffers_not_to_defer;
  gboolean is_configured;  /* for the input and the settings that are in force */
  gboolean has_held_input; /* a buffer has come that lay on this device */
  guint64 frames, past_downloads;
} GfDeviceContext;

struct GfElementPrivate {
  GstPad *sink_pad, *source_pad;
  GfEosWatch *stats_watch; /* from EOS on; the streaming thread's */

  /* Under the object lock. */
  GfCommonSettings requested_common;
  gpointer requested;
  guint changes;
  GstClockTime latency;

  int raw_format; /* atomic: what the element before has offered, or GF_UNSTATED */

  GRecMutex lock; /* covers the rest, and the element's public fields */
  int waiting;    /* other threads that want the lock */
  GfCommonSettings common;
  gboolean has_input, failed, pushed;
  gboolean only_refused; /* it failed before it touched a frame, so what it holds is sound */
  gboolean holds_events; /* those that must follow the first caps, until a frame settles these */
  GstFlowReturn flow;    /* of the last push */
  GstSegment segment;
  GfNumbering numbering;
  gboolean is_masked;      /* the last buffer had a pixel mask */
  double stated_max_valid; /* by the caps, which `in` may lower for that */
  GstCaps *caps;           /* that `configure` last returned */
  gsize output_capacity;

  GPtrArray *contexts;      /* one for each device of this run, or after a stop of the last */
  GfDeviceContext *context; /* the one in use, or that was last; NULL before the first */
  GPtrArray *dealt;         /* the devices that `device` lists; NULL unless they are several */
  guint turn;
  gboolean stays, warned_of_staying;
  guint64 frames, joined_frames, uploads, crossings;
};

/* Puts the requested settings in force, checks them, and tells what they changed. */
gboolean gf_element_adopt_settings(GfElement *self, guint *changes, GError **error);
GstStructure *gf_element_stats(GfElement *self);

/* Opens the devices that the settings name, unless the one in use suits them. */
gboolean gf_element_choose_device(GfElement *self, GError **error);
/* Changes to the device whose turn it is, or else to the GPU that holds `buffer`, where it may. */
void gf_element_place_buffer(GfElement *self, GstBuffer *buffer);
/* Configures the device in use, for what the others are configured for. */
gboolean gf_element_configure_here(GfElement *self, GError **error);
/* Names the device in use in an error of its own, if the element has several. */
void gf_element_blame_device(GfElement *self, GError **error);
/* Waits for the work on all its devices. */
gboolean gf_element_finish_work(GfElement *self, GError **error);
void gf_element_close_devices(GfElement *self);

void gf_element_lock_for_streaming(GfElement *self);

/* Takes `event`. The element is unlocked meanwhile. */
void gf_element_push_event(GfElement *self, GstEvent *event);
gboolean gf_element_wait_if_synchronous(GfElement *self, GError **error);
gboolean gf_event_must_follow_caps(const GstEvent *event);

void gf_element_add_pads(GfElement *self, GstElementClass *klass);
