#include "plugins/gpufft/render/pictures.h"

#include "core/formulas/linear-tone.h"

static GfRenderParameters choose_look(const Settings *settings, const GfFrameInfo *in) {
  GfRenderParameters look = {.min = settings->min,
                             .max = settings->max,
                             .max_valid = in->max_valid,
                             .part = settings->part,
                             .stretch = settings->stretch,
                             .colormap = settings->colormap};
  if (settings->part == GF_UNSTATED)
    look.part = gf_format_is_complex(in->format) ? GF_PART_AMPLITUDE : GF_PART_REAL;
  gboolean is_magnitude = settings->part == GF_UNSTATED || look.part == GF_PART_AMPLITUDE ||
                          look.part == GF_PART_INTENSITY;
  if (settings->stretch == GF_UNSTATED)
    look.stretch = gf_frame_is_spectrum(in) && is_magnitude ? GF_STRETCH_LOG : GF_STRETCH_LINEAR;
  if (look.part == GF_PART_PHASE) {
    look.min = isfinite(look.min) ? look.min : -G_PI;
    look.max = isfinite(look.max) ? look.max : G_PI;
  }
  return look;
}

/* {0} unless each pixel follows from its sample alone, and every frame is drawn. */
static GfLastStep step_of(const Settings *settings, const GfFrameInfo *in, const GstCaps *caps) {
  GfRenderParameters look = choose_look(settings, in);
  GfLastStep step = {look.part, picture_channels_at_size(caps, in->width, in->height),
                     look.colormap, (float)look.min,
                     gf_linear_slope((float)look.min, (float)look.max)};
  gboolean is_as_stored =
      in->format == GF_COMPLEX64 || (in->format == GF_FLOAT32 && look.part == GF_PART_REAL);
  gboolean is_plain = is_as_stored && step.channels > 0 && step.slope > 0 && in->width % 4 == 0 &&
                      look.stretch == GF_STRETCH_LINEAR && settings->precision != GF_DOUBLE &&
                      settings->max_rate == 0 && !settings->scale_bar && !settings->color_bar;
  return is_plain ? step : (GfLastStep){0};
}

GfLastStep pictures_foresee_step(GfElement *element, const GfFrameInfo *frames) {
  gf_element_lock(element);
  g_autoptr(GstCaps) caps = element->device ? gf_element_downstream_caps(element) : NULL;
  gf_element_unlock(element);
  GST_OBJECT_LOCK(element);
  GfLastStep step =
      caps ? step_of(gf_element_requested_settings(element), frames, caps) : (GfLastStep){0};
  GST_OBJECT_UNLOCK(element);
  return step;
}

/* Small frames are bound by launches, unless several are drawn at once. */
static int pictures_a_run(const GfShape *shape) {
  const gsize pixels_a_run = 1 << 23, most = 16;
  return (int)CLAMP(pixels_a_run / gf_shape_pixels(shape), 1, MIN((gsize)shape->batch, most));
}

/* A float cannot tell a 32-bit detector's gaps from its largest count. */
static GfShape shape_to_draw(const GfElement *element) {
  const GfFrameInfo *in = &element->in.frame;
  gboolean needs_double = gf_format_is_integer(in->format) &&
                          gf_can_exceed(in->format, in->max_valid) &&
                          fabs(in->max_valid) >= 1 << FLT_MANT_DIG;
  return gf_element_shape(element, needs_double ? GF_DOUBLE
                                                : ((const Settings *)element->settings)->precision);
}

GstCaps *pictures_configure(Pictures *self, GfElement *element, PictureOutlet *outlet,
                            GError **error) {
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  if (settings->pixel && *settings->pixel) {
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                "pixel=%s picks a histogram to plot, but the input is frames. Put pixelhist before "
                "gpurender, or leave pixel out",
                settings->pixel);
    return NULL;
  }
  GfRenderSpec spec = {.shape = shape_to_draw(element)};
  spec.shape.batch = self->pictures_a_run =
      settings->max_rate > 0 || settings->scale_bar || settings->color_bar
          ? 1
          : pictures_a_run(&spec.shape);
  GfLayout shown = in->layout == GF_LAYOUT_UNSTATED ? GF_LAYOUT_UNSTATED : GF_LAYOUT_CENTERED;
  if (in->layout == GF_LAYOUT_HALF && in->axes == GF_AXES_XY_TIME) {
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
                "With axes=xy-time, the rest of a half spectrum lies in other frames. Put "
                "gpuconvert layout=centered before gpurender");
    return NULL;
  }
  if (!gf_relayout_of(in, shown, &spec.relayout, error))
    return NULL;
  g_autoptr(GstCaps) caps = picture_outlet_negotiate(outlet, element, &spec, error);
  if (!caps || !legends_configure(&self->legends, element, &spec, error) ||
      !gf_task_prepare(&element->task, element->device, &gf_op_render, &spec, error))
    return NULL;
  self->parameters = choose_look(settings, in);
  self->step = step_of(settings, in, caps);
  if (spec.shape.precision == GF_SINGLE)
    self->parameters.max_valid = gf_limit(in->max_valid).as_float;
  self->picture_bytes = (gsize)spec.stride * spec.height;
  return g_steal_pointer(&caps);
}

/* Takes `all`, which is NULL after a failure. Each picture is a buffer of its own. */
static gboolean send_each(const Pictures *self, GfElement *element, PictureOutlet *outlet,
                          GstBuffer *all, GfInput *input, int first, int count, GError **error) {
  gsize bytes = self->picture_bytes;
  gboolean ok = all != NULL;
  for (int i = 0; ok && i < count; i++) {
    GstBuffer *picture =
        count == 1 ? g_steal_pointer(&all)
                   : gst_buffer_copy_region(all, GST_BUFFER_COPY_MEMORY, i * bytes, bytes);
    ok = picture_outlet_send(outlet, element, picture, input, first + i, error);
  }
  gst_clear_buffer(&all);
  return ok;
}

static GstBuffer *draw(const Pictures *self, GfElement *element, GfInput *input, int first,
                       int count, GError **error) {
  return legends_are_wanted(&self->legends)
             ? legends_render(&self->legends, element, input, first, self->parameters, error)
             : gf_element_run(element, input, first, count, self->picture_bytes,
                              (GfJob){.parameters = &self->parameters}, error);
}

gboolean pictures_process(Pictures *self, GfElement *element, PictureOutlet *outlet, GfInput *input,
                          GError **error) {
  int frames = input->packing.frames;
  GstBuffer *drawn =
      gf_element_take_finished(element, input, self->step, frames * self->picture_bytes);
  /* Under a limit, a run has one picture. */
  for (int first = 0, count = 0; first < frames; first += count) {
    count = drawn ? frames : MIN(self->pictures_a_run, frames - first);
    gboolean due = TRUE;
    for (int i = first; i < first + count; i++)
      due = picture_outlet_is_due(outlet, element, input, i);
    if (!due)
      continue;
    GstBuffer *all = drawn ? drawn : draw(self, element, input, first, count, error);
    if (!send_each(self, element, outlet, all, input, first, count, error))
      return FALSE;
  }
  return TRUE;
}
