/* The base class of the processing elements.
 *
 * A subclass has a table of properties, turns its input's description into a plan and output caps,
 * and queues the work for each buffer. The base class does the rest: pads, the device, uploads,
 * errors, GAPs and `stats`.
 *
 * It is no GstBaseTransform, because that class
 *  - wants output caps that follow from the input's, while ours may wait for the frames, as the
 *    size of gpusideband's crop waits for the carrier;
 *  - outputs only in answer to a buffer, while ours also do at EOS, at a stop and on a timer;
 *  - takes its output from a GstBufferPool, whose size wraps at 4 GiB;
 *  - turns refused caps into "not-negotiated", where the user needs one error with the cause.
 *
 * Threads. One recursive lock covers a GfElement and its subclass's fields. The class's functions
 * are called with it held, but for `accepts`, and `settings` do not change during a call. They run
 * on the streaming thread unless their comments say otherwise. One that returns FALSE has either
 * set `error` or had a push refused.
 *
 * Devices. Each buffer may be for another device: see docs/several-devices.md. `configure` has been
 * called on a device before `process` is. A subclass keeps whatever it has there beside `task` as
 * in per-device.h, or else calls gf_element_stay.
 *
 * Ownership. The base class owns all that its fields point to. A caller keeps what it passes and
 * owns what it is returned, unless a comment says otherwise. */
#pragma once

#include "core/composites/task.h"
#include "gst/gpufft/allocator.h"
#include "gst/gpufft/messages.h"
#include "gst/gpufft/per-device.h"
#include "gst/gpufft/properties.h"
#include "gst/gpufft/queries.h"
#include "gst/gpufft/stamp.h"

typedef struct GfElementPrivate GfElementPrivate;

typedef struct {
  GstElement parent;
  gpointer settings; /* The subclass's settings that are in force. */
  guint edition;     /* This grows when they change, but not for a controllable property. */
  GfInputInfo in;    /* The input's caps say this. */

  /* The subclass sets these. */
  GstClockTime held_since; /* The time of the oldest frame that it has yet to output. */
  guint64 frames_left_out; /* The frames that it has not output, for `stats`. */
  /* `configure` sets this if the subclass sums frames or learns from them, so that setting another
   * `device` while playing costs something. gf_element_stay implies it. */
  gboolean remembers_frames;

  /* These belong to the device in use, from the start to the stop. */
  GfDevice *device;
  GfStream *stream;
  GfIntake *intake;
  GfAllocator *allocator;
  GfTask task;

  GfElementPrivate *private;
} GfElement;

/* Why `drain` is called. A series ends only where a sink keeps it apart: see series.h. */
typedef enum { GF_SEGMENT_ENDS, GF_SERIES_ENDS, GF_STREAM_ENDS } GfEnding;

typedef struct {
  GstElementClass parent;
  const GfProperty *properties;
  gsize settings_size;
  const char *left_out_as; /* The name of `frames_left_out` in `stats`, or NULL to leave it out. */

  /* Plans for `in` and the settings, and returns the output's caps. It is called on each device,
   * and again whenever they or downstream's wishes may have changed, but not for a controllable
   * property. NULL with no error says that the caps depend on the frames: see gf_element_configure.
   */
  GstCaps *(*configure)(GfElement *self, GError **error);
  /* Queues the work for one buffer, and pushes any output. `input` lasts until it returns. */
  gboolean (*process)(GfElement *self, GfInput *input, GError **error);

  /* The rest are optional. */

  /* Refuses settings that no input could make right. Their ranges have been checked. The thread
   * that starts the element calls it too. */
  gboolean (*check)(GfElement *self, GError **error);
  /* Tells whether it accepts a term that the element before it proposes: see queries.h. It runs on
   * the proposer's thread without the lock, so it may read only gf_element_requested_settings. */
  gboolean (*accepts)(GfElement *self, const GstStructure *term);
  /* Pushes the frames or sums that it holds back. Besides at EOS, that happens at a stop that a
   * file is waiting for: see wind-down.h. */
  gboolean (*drain)(GfElement *self, GfEnding ending, GError **error);
  /* Forgets them, on a flush or as the devices are closed. Any thread may call it. */
  void (*discard)(GfElement *self);
  /* Frees all else that it has on the devices, after `discard`, as they are closed. */
  void (*release)(GfElement *self);
  /* Refuses input that has ended too soon to be of use. The run then fails, once every branch has
   * saved what it has. */
  gboolean (*check_ending)(GfElement *self, GError **error);
  /* Forgets the last run. The thread that starts the element calls it. */
  void (*restart)(GfElement *self);
  /* Adds the subclass's fields. Any thread may call it, also after a stop. */
  void (*add_stats)(GfElement *self, GstStructure *stats);
} GfElementClass;

GType gf_element_get_type(void);
#define GF_TYPE_ELEMENT gf_element_get_type()
#define GF_ELEMENT_GET_CLASS(self) ((GfElementClass *)G_OBJECT_GET_CLASS(self))
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfElement, gst_object_unref)

typedef struct {
  const char *title, *category, *description;
  const char *output_caps;
  const GfProperty *properties;
  gsize settings_size;
} GfElementDetails;

/* Call this from `class_init`. The strings and the table must last. It returns the first property
 * id that the subclass may use for properties outside its table. */
guint gf_element_class_describe(GfElementClass *klass, const GfElementDetails *details);

/* This is a row for a `Settings` with the field `int precision`. */
extern const char *const gf_precision_names[];
#define GF_PRECISION_PROPERTY                                                                      \
  GF_AUTO_CHOICE("precision", precision,                                                           \
                 "auto is double for float64 and complex128 input, and single otherwise",          \
                 .names = gf_precision_names)

/* These are for `configure`. */

/* Returns the input's shape, in the precision that the property's value `precision` asks for. */
GfShape gf_element_shape(const GfElement *self, int precision);
/* Returns what downstream takes, of what the element can output. */
GstCaps *gf_element_downstream_caps(GfElement *self);
/* Returns the index in `names` of the value that downstream asks for in a field, or `fallback` if
 * it takes that. */
int gf_element_downstream_choice(GfElement *self, const char *field, const char *const *names,
                                 int fallback);
/* Takes `term`, and tells whether the next element accepts it: see queries.h. */
gboolean gf_element_propose(GfElement *self, GstStructure *term);
/* States the longest time for which the element holds a frame back. */
void gf_element_set_latency(GfElement *self, GstClockTime latency);
/* Keeps the element on the device in use, or before any frame on that of its first buffer. Frames
 * from other devices are copied there. Where `device` is a list, a warning names `cause`. It
 * holds until the next `configure`. */
void gf_element_stay(GfElement *self, const char *cause);
/* For a subclass that shares each buffer's work among the devices itself. Where `device` lists
 * several, the element goes to the first, releases its tasks on the others, and lends the list;
 * else this returns NULL. */
GPtrArray *gf_element_claim_devices(GfElement *self);
/* Returns a new block on the device, with a copy of `data`. */
GfBlock *gf_element_upload_table(GfElement *self, const void *data, gsize bytes, GError **error);

/* These are for `process` and `drain`. */

/* Calls `configure` again and sends its caps, once the frames have told what it needs. */
gboolean gf_element_configure(GfElement *self, GError **error);
/* Runs the task on `count` frames of the input, from `first` on, into a bare buffer. `job` has
 * the parameters, and any extras. */
GstBuffer *gf_element_run(GfElement *self, GfInput *input, int first, int count,
                          gsize output_frame_bytes, GfJob job, GError **error);
/* The same into the job's `out`, for as many as it has `frames`. */
gboolean gf_element_run_into(GfElement *self, GfInput *input, int first, GfJob job, GError **error);
/* Does as gf_element_run, and then stamps and pushes the buffer. */
gboolean gf_element_transform(GfElement *self, GfInput *input, int first, int count,
                              gsize output_frame_bytes, GfJob job, GError **error);
/* These make an output that needs several runs. The first returns a block to fill. The second takes
 * that block, also where it fails, and returns a buffer round it. */
GfBlock *gf_element_take_output(GfElement *self, gsize size, GError **error);
GstBuffer *gf_element_wrap_output(GfElement *self, GfBlock *block, gsize size, GError **error);
/* Takes `buffer`, and pushes it. The element is unlocked meanwhile, so its state must be fit for
 * other threads to see. */
gboolean gf_element_push(GfElement *self, GstBuffer *buffer);
/* Tells whether downstream has answered. The element is unlocked meanwhile here too. */
gboolean gf_element_ask_downstream(GfElement *self, GstQuery *query);

/* Calls `work` with one of the element's open devices in use, and then goes back to the present
 * one. Any of the class's functions may call this. */
typedef gboolean (*GfDeviceWork)(gpointer data, GError **error);
gboolean gf_element_work_on(GfElement *self, GfDevice *device, GfDeviceWork work, gpointer data,
                            GError **error);

/* This is for `add_stats`. It sums the counts of `task` over all the devices of this run. */
typedef struct {
  guint64 hits, misses, filled;
} GfTaskCounts;
GfTaskCounts gf_element_task_counts(GfElement *self);

/* These are for other threads, such as those of signals and timers. */

void gf_element_lock(GfElement *self);
void gf_element_unlock(GfElement *self);
/* Calls `work` between two buffers, as if for a serialized event, so it may push. It does nothing
 * once the element has failed or stopped. The caller must not hold the lock. */
typedef gboolean (*GfElementWork)(GfElement *self, GError **error);
void gf_element_call_serialized(GfElement *self, GfElementWork work);
/* Posts the error, unless one has been posted, and refuses all later buffers. The caller holds the
 * lock. */
void gf_element_fail(GfElement *self, const GError *error);
/* Returns the subclass's settings as they were last set, which may not be in force yet. The element
 * keeps them, and the caller holds the GstObject's lock while it reads them. */
gconstpointer gf_element_requested_settings(GfElement *self);
