/* The base class and its devices: which ones it computes on, and what it keeps for each. */
#include "gst/gpufft/cuda-memory.h"
#include "gst/gpufft/element-private.h"
#include "gst/gpufft/placement.h"

static GfDeviceContext *context_at(const GfElement *self, guint index) {
  return self->private->contexts->pdata[index];
}

static GfTask *task_at(GfElement *self, guint index) {
  GfDeviceContext *context = context_at(self, index);
  return context == self->private->context ? &self->task : &context->task;
}

static GfDeviceContext *context_for(GfElement *self, GfDevice *device) {
  for (guint i = 0; i < self->private->contexts->len; i++)
    if (context_at(self, i)->device == device)
      return context_at(self, i);
  GfDeviceContext *context = g_new0(GfDeviceContext, 1);
  context->device = device;
  g_ptr_array_add(self->private->contexts, context);
  return context;
}

/* The last device's context stays open, and its work goes on. */
static void use_device(GfElement *self, GfDevice *device) {
  if (device == self->device)
    return;
  GfDeviceContext *context = context_for(self, device);
  if (!context->stream) {
    context->stream = gf_open_stream_for(self, device);
    context->intake = gf_intake_new(device, context->stream);
    context->allocator = gf_allocator_new(device, GF_MEMORY_DEVICE);
  }
  if (self->private->context)
    self->private->context->task = self->task;
  self->private->context = context;
  self->device = device;
  self->stream = context->stream;
  self->intake = context->intake;
  self->allocator = context->allocator;
  self->task = context->task;
}

void gf_element_blame_device(GfElement *self, GError **error) {
  if (error && *error && self->device && self->private->contexts->len > 1 &&
      (gf_is_shortage(*error) || g_error_matches(*error, GF_ERROR, GF_ERROR_DEVICE)))
    gf_blame_device(self->device, error);
}

gboolean gf_element_work_on(GfElement *self, GfDevice *device, GfDeviceWork work, gpointer data,
                            GError **error) {
  GfDevice *present = self->device;
  use_device(self, device);
  gboolean ok = work(data, error);
  gf_element_blame_device(self, error);
  use_device(self, present);
  return ok;
}

void gf_element_close_devices(GfElement *self) {
  const GfElementClass *klass = GF_ELEMENT_GET_CLASS(self);
  if (!self->device)
    return;
  if (klass->discard)
    klass->discard(self);
  if (klass->release)
    klass->release(self);
  for (guint i = 0; i < self->private->contexts->len; i++) {
    GfDeviceContext *context = context_at(self, i);
    if (!context->stream)
      continue;
    gf_task_release(task_at(self, i));
    gf_masking_clear(&context->masking);
    g_clear_pointer(&context->stand_in, gf_stand_in_unref);
    context->is_configured = FALSE;
    context->past_downloads += gf_allocator_downloads(context->allocator);
    gst_clear_object(&context->allocator);
    g_clear_pointer(&context->intake, gf_intake_free);
    g_clear_pointer(&context->stream, gf_stream_free);
  }
  self->device = NULL;
  self->stream = NULL;
  self->intake = NULL;
  self->allocator = NULL;
}

void gf_element_stay(GfElement *self, const char *cause) {
  GfElementPrivate *private = self->private;
  private->stays = self->remembers_frames = TRUE;
  if (!private->dealt || private->warned_of_staying)
    return;
  private->warned_of_staying = TRUE;
  gf_post_warning(self,
                  "%s needs all the frames on one device, so of device=%s it uses only %d (%s). "
                  "Name one device here, and deal in another element",
                  cause, private->common.device, self->device->index, self->device->name.name);
}

GPtrArray *gf_element_claim_devices(GfElement *self) {
  GfElementPrivate *private = self->private;
  if (!private->dealt)
    return NULL;
  private->stays = TRUE;
  use_device(self, private->dealt->pdata[0]);
  for (guint i = 0; i < private->contexts->len; i++)
    if (context_at(self, i) != private->context)
      gf_task_release(task_at(self, i));
  return private->dealt;
}

/* The first of `devices` on which the element can go on with what it has, or NULL. */
static GfDevice *device_to_keep(const GfElement *self, GPtrArray *devices) {
  if (g_ptr_array_find(devices, self->device, NULL))
    return self->device;
  for (guint i = 0; !self->private->stays && i < self->private->contexts->len; i++) {
    const GfDeviceContext *context = context_at(self, i);
    if (context->stream && g_ptr_array_find(devices, context->device, NULL))
      return context->device;
  }
  return NULL;
}

static gboolean leave_devices(GfElement *self, const GfDevice *next, GError **error) {
  const GfElementClass *klass = GF_ELEMENT_GET_CLASS(self);
  if (self->device && self->private->frames > 0 && self->remembers_frames) {
    gf_post_warning(self,
                    "It moves to %s while playing, and starts afresh there: any sums so far are "
                    "output, and what it has learned from the frames is lost. To avoid that, set "
                    "backend and device before the start",
                    next->name.name);
    if (klass->drain && !klass->drain(self, GF_STREAM_ENDS, error) && *error)
      return FALSE;
  }
  gf_element_close_devices(self);
  return TRUE;
}

gboolean gf_element_choose_device(GfElement *self, GError **error) {
  GfElementPrivate *private = self->private;
  const GfCommonSettings *settings = &private->common;
  g_clear_pointer(&private->dealt, g_ptr_array_unref);
  private->turn = 0;
  if (gf_placement_admits(settings->backend, settings->device, self->device))
    return TRUE;
  g_autoptr(GPtrArray) devices =
      gf_open_devices_for(self, settings->backend, settings->device, error);
  if (!devices)
    return FALSE;
  GfDevice *kept = device_to_keep(self, devices);
  if (!kept && !leave_devices(self, devices->pdata[0], error))
    return FALSE;
  use_device(self, kept ? kept : devices->pdata[0]);
  if (devices->len > 1)
    private->dealt = g_steal_pointer(&devices);
  return TRUE;
}

static GfDevice *gpu_holding(GstBuffer *buffer) {
  return gf_buffer_is_cuda_memory(buffer) ? gf_cuda_memory_device(buffer)
                                          : gf_buffer_get_gpu(buffer);
}

static gboolean input_comes_dealt(GfElement *self) {
  const GPtrArray *dealt = self->private->dealt;
  for (guint i = 0; i < dealt->len; i++)
    if (!context_for(self, dealt->pdata[i])->has_held_input)
      return FALSE;
  return TRUE;
}

/* Buffers that an earlier element has dealt over these devices stay where they are, whichever of
 * them it began with. Those that all lie on one are spread. */
static void deal(GfElement *self, GstBuffer *buffer) {
  GfElementPrivate *private = self->private;
  GfDevice *gpu = gpu_holding(buffer);
  guint index = 0;
  if (g_ptr_array_find(private->dealt, gpu, &index)) {
    GfDeviceContext *holder = context_for(self, gpu);
    if (!holder->has_held_input || input_comes_dealt(self))
      private->turn = index;
    holder->has_held_input = TRUE;
  }
  use_device(self, private->dealt->pdata[private->turn]);
  private->turn = (private->turn + 1) % private->dealt->len;
}

static void follow(GfElement *self, GstBuffer *buffer) {
  const GfCommonSettings *settings = &self->private->common;
  /* An application that lends a stream counts on the kernels being there. */
  if (gf_is_set(settings->device) || gf_stream_is_foreign(self->stream) ||
      (gf_device_is_host(self->device) && self->private->frames > 0))
    return;
  GfDevice *gpu = gpu_holding(buffer);
  if (gpu == self->device || !gf_placement_admits(settings->backend, settings->device, gpu))
    return;
  /* Until the first buffer, the device was a guess. Later, tables and sums must reach the next. */
  if (self->private->frames == 0)
    gf_element_close_devices(self);
  else if (!gf_devices_share_backend(gpu, self->device))
    return;
  use_device(self, gpu);
}

void gf_element_place_buffer(GfElement *self, GstBuffer *buffer) {
  const GfElementPrivate *private = self->private;
  if (private->dealt && !private->stays)
    deal(self, buffer);
  else if (!private->stays || private->frames == 0)
    follow(self, buffer);
}

static gboolean finish_task(gpointer data, GError **error) {
  GfElement *self = data;
  return gf_task_finish(&self->task, self->stream, error);
}

gboolean gf_element_finish_work(GfElement *self, GError **error) {
  for (guint i = 0; i < self->private->contexts->len; i++) {
    const GfDeviceContext *context = context_at(self, i);
    if (context->stream && !gf_element_work_on(self, context->device, finish_task, self, error))
      return FALSE;
  }
  return TRUE;
}

GfTaskCounts gf_element_task_counts(GfElement *self) {
  GfTaskCounts counts = {0};
  for (guint i = 0; i < self->private->contexts->len; i++) {
    const GfTask *task = task_at(self, i);
    counts.hits += task->hits;
    counts.misses += task->misses;
    counts.filled += gf_task_filled(task);
  }
  return counts;
}

static guint64 count_downloads(GfElement *self) {
  guint64 downloads = 0;
  for (guint i = 0; i < self->private->contexts->len; i++) {
    const GfDeviceContext *context = context_at(self, i);
    downloads += context->past_downloads +
                 (context->allocator ? gf_allocator_downloads(context->allocator) : 0);
  }
  return downloads;
}

static void add_devices(GfElement *self, GstStructure *stats) {
  GValue names = G_VALUE_INIT, shares = G_VALUE_INIT;
  g_value_init(&names, GST_TYPE_ARRAY);
  g_value_init(&shares, GST_TYPE_ARRAY);
  for (guint i = 0; i < self->private->contexts->len; i++) {
    const GfDeviceContext *context = context_at(self, i);
    if (context->frames == 0)
      continue;
    GValue name = G_VALUE_INIT, share = G_VALUE_INIT;
    g_value_set_string(g_value_init(&name, G_TYPE_STRING), context->device->name.name);
    g_value_set_uint64(g_value_init(&share, G_TYPE_UINT64), context->frames);
    gst_value_array_append_and_take_value(&names, &name);
    gst_value_array_append_and_take_value(&shares, &share);
  }
  gst_structure_take_value(stats, "devices", &names);
  gst_structure_take_value(stats, "device-frames", &shares);
}

GstStructure *gf_element_stats(GfElement *self) {
  GfElementPrivate *private = self->private;
  gf_element_lock(self);
  const GfDevice *device = private->context ? private->context->device : NULL;
  GfTaskCounts counts = gf_element_task_counts(self);
  GstStructure *stats = gst_structure_new_empty("gpufft-stats");
  const char *texts[][2] = {{"backend", device ? device->backend->name : ""},
                            {"device", device ? device->name.name : ""},
                            {"path", self->task.path ? self->task.path : ""}};
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    gst_structure_set(stats, texts[i][0], G_TYPE_STRING, texts[i][1], NULL);
  gf_stats_add(stats, "frames", private->frames);
  gf_stats_add(stats, "joined", private->joined_frames);
  add_devices(self, stats);
  gf_stats_add(stats, "uploads", private->uploads);
  gf_stats_add(stats, "crossings", private->crossings);
  gf_stats_add(stats, "downloads", count_downloads(self));
  gf_stats_add(stats, "plan-hits", counts.hits);
  gf_stats_add(stats, "plan-misses", counts.misses);
  const GfElementClass *klass = GF_ELEMENT_GET_CLASS(self);
  if (klass->left_out_as)
    gf_stats_add(stats, klass->left_out_as, self->frames_left_out);
  if (klass->add_stats)
    klass->add_stats(self, stats);
  gf_element_unlock(self);
  return stats;
}
