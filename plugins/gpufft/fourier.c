#include "plugins/gpufft/fourier.h"

#include "core/operations/split-fft.h"
#include "gst/gpufft/acquisition-meta.h"
#include "gst/gpufft/joining.h"
#include "plugins/gpufft/files/frames.h"

#include <glib/gstdio.h>

#define LARGEST_SOURCE (16 << 20)

static const CallbackSettings *callback_settings(const GfElement *element, int callback) {
  return (const CallbackSettings *)element->settings + callback;
}

gboolean fourier_has_callbacks(const GfElement *element) {
  return gf_is_set(callback_settings(element, GF_LOAD_CALLBACK)->source) ||
         gf_is_set(callback_settings(element, GF_STORE_CALLBACK)->source);
}

static gboolean check(GfElement *element, GError **error) {
  for (int i = 0; i < GF_N_CALLBACKS; i++) {
    const CallbackSettings *settings = callback_settings(element, i);
    const char *property = gf_callback_property(i);
    gboolean has_name = gf_is_set(settings->name), has_data = gf_is_set(settings->data);
    if (!gf_is_set(settings->source) && (has_name || has_data || settings->buffer))
      return gf_fail(error, GF_ERROR_SETTINGS, "%s-%s is set, but %s is not: give its source file",
                     property,
                     has_name   ? "name"
                     : has_data ? "data"
                                : "buffer",
                     property);
    if (has_data && settings->buffer)
      return gf_fail(error, GF_ERROR_SETTINGS, "%s-data and %s-buffer are both set. Set one",
                     property, property);
    if (has_name && !g_regex_match_simple("\\A[A-Za-z_]\\w*(::[A-Za-z_]\\w*)*\\z", settings->name,
                                          G_REGEX_RAW, 0))
      return gf_fail(error, GF_ERROR_SETTINGS, "%s-name=%s is not the name of a function", property,
                     settings->name);
  }
  return TRUE;
}

/* Windows editors put a mark before UTF-8, and some save UTF-16. */
static char *decode_source(const char *bytes, gsize size) {
  if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
    return g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL);
  if (strlen(bytes) != size)
    return NULL;
  return g_strdup(g_str_has_prefix(bytes, "\xef\xbb\xbf") ? bytes + 3 : bytes);
}

static char *read_source(const CallbackSettings *settings, int callback, GError **error) {
  const char *property = gf_callback_property(callback), *path = settings->source;
  g_autoptr(GError) cause = NULL;
  g_autofree char *bytes = NULL, *source = NULL;
  gsize size = 0;
  GStatBuf status;
  gboolean may_be_text =
      g_stat(path, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE);
  if (may_be_text && !g_file_get_contents(path, &bytes, &size, &cause)) {
    g_set_error(error, GF_ERROR, GF_ERROR_READ, "%s: %s", property, cause->message);
    return NULL;
  }
  source = bytes ? decode_source(bytes, size) : NULL;
  if (!gf_is_set(source))
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "%s=%s is not a file of CUDA source", property,
                path);
  else if (!gf_is_set(settings->name) && !strstr(source, gf_callback_variable(callback)))
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                "%s=%s does not set %s. Name its function in %s-name", property, path,
                gf_callback_variable(callback), property);
  else
    return g_steal_pointer(&source);
  return NULL;
}

static int append_text(GByteArray *spec, const char *text) {
  if (!gf_is_set(text))
    return 0;
  int offset = (int)spec->len;
  g_byte_array_append(spec, (const guint8 *)text, strlen(text) + 1);
  return offset;
}

static gboolean plan_with_callbacks(GfElement *element, const GfFftSpec *fft,
                                    const GfFrameInfo *to_fill, GError **error) {
  GfCallbackSpec head = {.fft = *fft};
  g_autoptr(GByteArray) spec = g_byte_array_set_size(g_byte_array_new(), sizeof head);
  for (int i = 0; i < GF_N_CALLBACKS; i++) {
    const CallbackSettings *settings = callback_settings(element, i);
    if (!gf_is_set(settings->source))
      continue;
    if (!gf_device_has_operation(element->device, &gf_op_fft_callbacks))
      return gf_fail(error, GF_ERROR_SETTINGS,
                     "%s is CUDA code, which the %s back end cannot run. Use backend=cuda",
                     gf_callback_property(i), element->device->backend->name);
    g_autofree char *source = read_source(settings, i, error);
    if (!source)
      return FALSE;
    head.source[i] = append_text(spec, source);
    head.name[i] = append_text(spec, settings->name);
  }
  head.size = (int)spec->len;
  memcpy(spec->data, &head, sizeof head);
  return gf_task_prepare_filling(&element->task, element->device, to_fill, &gf_op_fft_callbacks,
                                 spec->data, error);
}

static gboolean upload(GfElement *element, const void *data, gsize bytes, GfSpan *span,
                       GError **error) {
  GfBlock *table = gf_element_upload_table(element, data, bytes, error);
  if (table)
    *span = gf_span(table, 0);
  return table != NULL;
}

static gboolean fetch_buffer(GfElement *element, GstBuffer *buffer, GfSpan *span, GError **error) {
  GfSpan found;
  if (gf_buffer_get_span(buffer, &found) &&
      gf_block_is_within_reach(found.block, element->device)) {
    *span = gf_span(gf_block_ref(found.block), found.offset);
    return TRUE;
  }
  GstMapInfo map;
  if (!gf_buffer_map_read(buffer, &map, error))
    return FALSE;
  gboolean ok = upload(element, map.data, map.size, span, error);
  gst_buffer_unmap(buffer, &map);
  return ok;
}

/* The caller owns the span's block, also after a failure. */
static gboolean fetch_data(GfElement *element, int callback, GfSpan *span, GError **error) {
  const CallbackSettings *settings = callback_settings(element, callback);
  if (!gf_is_set(settings->data))
    return !settings->buffer || fetch_buffer(element, settings->buffer, span, error);
  g_autofree char *property = g_strconcat(gf_callback_property(callback), "-data", NULL);
  g_auto(GfFileFrames) frames = {0};
  return gf_file_read_frames(element, property, settings->data, &frames, error) &&
         upload(element, frames.data, frames.count * gf_frame_bytes(&frames.info), span, error);
}

static void release(GfElement *element) {
  FourierElement *self = (FourierElement *)element;
  for (int i = 0; i < GF_N_CALLBACKS; i++) {
    g_clear_pointer(&self->callback_data[i].block, gf_block_unref);
    self->callback_data[i] = (GfSpan){0};
  }
}

static gboolean has_callbacks_for(const FourierElement *self, const GfFftSpec *spec) {
  const GfPlan *plan = self->parent.task.lanes.plan;
  return plan && plan->operation == &gf_op_fft_callbacks && self->edition == self->parent.edition &&
         self->max_valid == self->parent.in.frame.max_valid &&
         memcmp(&self->spec, spec, sizeof *spec) == 0;
}

static gboolean plan_split(GfElement *element, const GfFftSpec *fft, GPtrArray *devices,
                           const GfFrameInfo *to_fill, GError **error) {
  if (fourier_has_callbacks(element))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "Callbacks need the whole frame on one device. Set split=false, and name one");
  if (gf_axes_have_time(fft->axes))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "split=true takes axes=xy, x or y, and not axes=%s. With split=false, each "
                   "device transforms whole buffers in turn",
                   gf_axes_names[fft->axes]);
  release(element);
  g_autofree GfSplitFftSpec *spec = gf_split_fft_spec_new(fft, devices);
  return gf_task_prepare_filling(&element->task, element->device, to_fill, &gf_op_split_fft, spec,
                                 error);
}

gboolean fourier_prepare(GfElement *element, const GfFftSpec *spec, gboolean fill, gboolean split,
                         GError **error) {
  FourierElement *self = (FourierElement *)element;
  const GfFrameInfo *to_fill = frames_to_fill(element, fill);
  GPtrArray *devices = split ? gf_element_claim_devices(element) : NULL;
  if (devices)
    return plan_split(element, spec, devices, to_fill, error);
  if (fourier_has_callbacks(element))
    gf_element_stay(element, "A callback");
  /* Any window downstream can ask for this, and the files may have changed or gone by then. */
  if (has_callbacks_for(self, spec))
    return TRUE;
  release(element);
  if (gf_axes_have_time(spec->axes) && fourier_has_callbacks(element))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "Callbacks work within a frame, and so not with axes=%s. Use axes=xy, x or y",
                   gf_axes_names[spec->axes]);
  if (gf_axes_have_time(spec->axes))
    return time_axis_prepare(&self->time, element, spec, to_fill, error);
  if (!fourier_has_callbacks(element))
    return gf_element_prepare_joined(element, to_fill, &gf_op_fft, spec, error);
  self->edition = element->edition;
  self->spec = *spec;
  self->max_valid = element->in.frame.max_valid;
  gboolean ok = plan_with_callbacks(element, spec, to_fill, error);
  for (int i = 0; ok && i < GF_N_CALLBACKS; i++)
    ok = fetch_data(element, i, &self->callback_data[i], error);
  return ok;
}

static gboolean process(GfElement *element, GfInput *input, GError **error) {
  FourierElement *self = (FourierElement *)element;
  if (time_axis_drops(&self->time, element, input))
    return TRUE;
  int frames = input->packing.frames;
  GfJob job = {
      .extra = {self->callback_data[GF_LOAD_CALLBACK], self->callback_data[GF_STORE_CALLBACK]}};
  gsize frame_bytes = gf_frame_bytes(&self->out);
  GstBuffer *buffer = NULL;
  if (!time_axis_leave_to_band(&self->time, element, input, frames * frame_bytes, &buffer, error))
    return FALSE;
  if (!buffer)
    buffer = gf_element_run(element, input, 0, frames, frame_bytes, job, error);
  if (!buffer)
    return FALSE;
  gf_stamp(buffer, input, &element->in.frame, 0, frames);
  if (gf_axes_have_time(self->out.axes))
    gf_buffer_forget_facts(buffer);
  return gf_element_push(element, buffer);
}

static void restart(GfElement *element) {
  ((FourierElement *)element)->time = (TimeAxis){0};
}

void fourier_class_init(GfElementClass *klass) {
  klass->check = check;
  klass->accepts = gf_element_accepts_raw_frames;
  klass->process = process;
  klass->release = release;
  klass->restart = restart;
  klass->add_stats = add_filled_to_stats;
  klass->left_out_as = "dropped";
}
