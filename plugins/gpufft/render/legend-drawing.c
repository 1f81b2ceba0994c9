#include "plugins/gpufft/render/legend-drawing.h"

#include "core/host/colormap.h"
#include "plugins/gpufft/render/page.h"

/* Any picture shows through it a little, and letters are legible on it. */
static void draw_panel(const Page *page, double x, double y, double width, double height) {
  cairo_set_source_rgba(page->cairo, 1, 1, 1, 0.85);
  cairo_rectangle(page->cairo, round(x), round(y), round(width), round(height));
  cairo_fill(page->cairo);
}

static void name_length(double metres, char *text, gsize size) {
  static const char *const units[] = {"m", "mm", "\u00b5m", "nm", "pm"};
  gsize unit = 0;
  for (; metres < 0.999 && unit + 1 < G_N_ELEMENTS(units); unit++)
    metres *= 1000;
  g_snprintf(text, size, "%s %s", gf_rounded_number(metres).text, units[unit]);
}

static void draw_scale_bar(const Page *page, double pixel_size) {
  double length = axis_round_step(page->width / 10 * pixel_size), em = page->em;
  char label[64];
  name_length(length, label, sizeof label);
  double bar = length / pixel_size, width = MAX(bar, page_text_width(page, label)) + em;
  double left = 0.6 * em, top = page->height - 3.1 * em, middle = left + width / 2;
  draw_panel(page, left, top, width, 2.5 * em);
  page_write(page, label, middle, top + 0.9 * em, 0.5);
  page_rule(page, 0, middle - bar / 2, top + 1.7 * em, bar, 0.35 * em);
}

static void draw_colours(const Page *page, GfColormap colormap, double x, double top, int rows) {
  unsigned colours[GF_COLORMAP_LEVELS];
  gf_colormap_fill(colormap, colours);
  for (int row = 0; row < rows; row++) {
    unsigned colour = colours[lround((GF_COLORMAP_LEVELS - 1) * (1 - row / (rows - 1.0)))];
    cairo_set_source_rgb(page->cairo, (colour & 0xff) / 255.0, (colour >> 8 & 0xff) / 255.0,
                         (colour >> 16 & 0xff) / 255.0);
    cairo_rectangle(page->cairo, x, top + row, round(page->em), 1);
    cairo_fill(page->cairo);
  }
}

static void draw_colour_bar(const Page *page, const LegendMarks *marks) {
  double em = page->em, widest = 0;
  for (int i = 0; i < marks->tick_count; i++)
    widest = MAX(widest, page_text_width(page, marks->ticks[i].label));
  int rows = (int)MAX(MIN(14 * em, page->height / 2), 2);
  double width = widest + 2.6 * em, left = page->width - 0.6 * em - width;
  double top = round(page->height - 1.5 * em - rows), x = round(left + 0.5 * em), last = INFINITY;
  draw_panel(page, left, top - 0.9 * em, width, rows + 1.8 * em);
  page_rule(page, 0.1, x - 1, top - 1, round(em) + 2, rows + 2);
  draw_colours(page, marks->colormap, x, top, rows);
  for (int i = 0; i < marks->tick_count; i++) {
    double y = top + (1 - marks->ticks[i].place) * (rows - 1);
    if (last - y < em)
      continue;
    page_rule(page, 0.1, x + round(em), y, 0.35 * em, 0);
    page_write(page, marks->ticks[i].label, x + 1.6 * em, y, 0);
    last = y;
  }
}

/* Cairo's colours are already multiplied by their alpha. */
static void blend_row(const guint32 *from, int width, int channels, guint8 *to) {
  for (int x = 0; x < width; x++, to += channels)
    for (int channel = 0; from[x] && channel < MIN(channels, 3); channel++) {
      unsigned shift = channels == 1 ? 8 : 16 - 8 * channel;
      to[channel] =
          (guint8)((from[x] >> shift & 0xff) + to[channel] * (255 - (from[x] >> 24)) / 255);
    }
}

gboolean draw_legends(const LegendMarks *marks, const GfRenderSpec *picture, guint8 *pixels,
                      GError **error) {
  int width = picture->width, height = picture->height;
  cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, width, height);
  Page page = page_new(cairo_create(surface), MAX(MIN(width, height) / 40.0, 9));
  page.width = width;
  page.height = height;
  if (marks->pixel_size > 0)
    draw_scale_bar(&page, marks->pixel_size);
  if (marks->tick_count > 0)
    draw_colour_bar(&page, marks);
  cairo_status_t status = cairo_status(page.cairo);
  cairo_destroy(page.cairo);
  cairo_surface_flush(surface);
  for (gsize y = 0; status == CAIRO_STATUS_SUCCESS && y < (gsize)height; y++)
    blend_row((const guint32 *)(cairo_image_surface_get_data(surface) +
                                y * cairo_image_surface_get_stride(surface)),
              width, picture->channels, pixels + y * picture->stride);
  cairo_surface_destroy(surface);
  return status == CAIRO_STATUS_SUCCESS ||
         gf_fail(error, GF_ERROR_SETTINGS, "Cairo cannot draw on a picture of %dx%d: %s", width,
                 height, cairo_status_to_string(status));
}
