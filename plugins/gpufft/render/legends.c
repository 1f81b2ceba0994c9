#define GF_IN_DOUBLE 1
#include "plugins/gpufft/render/legends.h"

#include "core/formulas/picture.h"
#include "gst/gpufft/allocator.h"
#include "plugins/gpufft/render/legend-drawing.h"
#include "plugins/gpufft/render/settings.h"

gboolean legends_configure(Legends *self, const GfElement *element, const GfRenderSpec *picture,
                           GError **error) {
  const Settings *settings = element->settings;
  const GfFrameInfo *in = &element->in.frame;
  *self = (Legends){.picture = *picture, .has_color_bar = settings->color_bar};
  if (!settings->scale_bar)
    return TRUE;
  if (gf_frame_is_spectrum(in) && in->axes != GF_AXES_TIME)
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "scale-bar shows a length, and a spectrum has none. Leave it out");
  self->pixel_size = in->pixel_size_x * picture->relayout.width / picture->width;
  return self->pixel_size > 0 ||
         gf_fail(error, GF_ERROR_SETTINGS,
                 "scale-bar needs the pixel size, and the frames state none. Set pixel-size, or "
                 "pixel-size-x in their caps");
}

static int by_key(const void *a, const void *b) {
  return (*(const GfKey *)a > *(const GfKey *)b) - (*(const GfKey *)a < *(const GfKey *)b);
}

/* The device keeps its percentiles to itself. So the host finds them, from the same pixels, and the
 * picture is drawn with the very range that the bar shows. */
static gboolean settle_range(const GfRenderSpec *spec, GfElement *element, GfInput *input,
                             int index, GfRenderParameters *look, GError **error) {
  gsize bytes = gf_shape_frame_bytes(&spec->shape), pixels = gf_view_pixels(spec);
  g_autoptr(GfBlock) frame = gf_block_new(NULL, GF_MEMORY_HOST, bytes, error);
  GfSpan on_device = {0};
  if (!frame || !gf_intake_fetch(element->intake, input, index, 1, &on_device, error) ||
      !gf_stream_read(element->stream, frame->data, on_device, bytes, error))
    return FALSE;
  g_autofree GfKey *keys = g_new(GfKey, gf_key_count(pixels));
  unsigned valid = 0, width = spec->relayout.width;
  for (unsigned i = 0; i < gf_key_count(pixels); i++) {
    unsigned pixel = gf_sampled_pixel(i, pixels);
    keys[valid] = gf_key_of(
        gf_view_value(spec, look, frame->data, (int)(pixel % width), (int)(pixel / width)));
    valid += keys[valid] != GF_NO_KEY;
  }
  qsort(keys, valid, sizeof *keys, by_key);
  GfKey percentiles[2] = {gf_key_of(0), gf_key_of(0)};
  for (int end = 0; valid > 0 && end < 2; end++)
    percentiles[end] = keys[gf_percentile_rank(end, valid)];
  GfTone tone = gf_tone(look, percentiles);
  look->min = tone.low;
  look->max = tone.high;
  return TRUE;
}

/* Where a stretch is not the axis's own, round values go to the place of their colour. */
static int place_ticks(const GfRenderParameters *look, Tick ticks[MOST_TICKS]) {
  const GfKey unused[2] = {0, 0};
  GfTone tone = gf_tone(look, unused);
  if (!(tone.high > tone.low)) {
    ticks[0].place = gf_brightness(&tone, tone.low);
    g_ascii_formatd(ticks[0].label, sizeof ticks[0].label, "%.6g", tone.low);
    return 1;
  }
  Axis axis = {tone.low, tone.high, tone.log_span > 0 ? GF_STRETCH_LOG : GF_STRETCH_LINEAR};
  int count = axis_ticks(&axis, 7, TRUE, ticks);
  for (int i = 0; axis.stretch == GF_STRETCH_LINEAR && i < count; i++)
    ticks[i].place = gf_brightness(&tone, tone.low + ticks[i].place * (tone.high - tone.low));
  return count;
}

GstBuffer *legends_render(const Legends *self, GfElement *element, GfInput *input, int index,
                          GfRenderParameters look, GError **error) {
  const GfRenderSpec *spec = &self->picture;
  gsize bytes = (gsize)spec->stride * spec->height;
  if (self->has_color_bar && gf_needs_percentiles(&look) &&
      !settle_range(spec, element, input, index, &look, error))
    return NULL;
  g_autoptr(GstBuffer) bare =
      gf_element_run(element, input, index, 1, bytes, (GfJob){.parameters = &look}, error);
  g_autoptr(GfBlock) pixels = bare ? gf_block_new(NULL, GF_MEMORY_HOST, bytes, error) : NULL;
  GfSpan drawn = {0};
  if (!pixels)
    return NULL;
  gf_buffer_get_span(bare, &drawn);
  LegendMarks marks = {.pixel_size = self->pixel_size, .colormap = look.colormap};
  if (self->has_color_bar)
    marks.tick_count = place_ticks(&look, marks.ticks);
  if (!gf_stream_read(element->stream, pixels->data, drawn, bytes, error) ||
      !draw_legends(&marks, spec, pixels->data, error))
    return NULL;
  return gf_allocator_wrap(element->allocator, pixels, bytes);
}
