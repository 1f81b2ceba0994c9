#include "plugins/gpufft/render/drawing.h"

#include "plugins/gpufft/render/page.h"

static void draw_count_axis(const Page *page, const Axis *axis, const char *name) {
  Tick ticks[MOST_TICKS];
  int count = axis_ticks(axis, (int)(page->height / page->em / 3), TRUE, ticks);
  for (int i = 0; i < count; i++) {
    double y = page->top + (1 - ticks[i].place) * page->height;
    page_rule(page, 0.9, page->left, y, page->width, 0);
    page_write(page, ticks[i].label, page->left - 0.5 * page->em, y, 1);
  }
  cairo_save(page->cairo);
  cairo_translate(page->cairo, round(page->em), round(page->top + page->height / 2));
  cairo_rotate(page->cairo, -G_PI / 2);
  page_write(page, name, 0, 0, 0.5);
  cairo_restore(page->cairo);
}

/* As many as leave room between their labels. */
static int value_ticks(const Page *page, const Axis *axis, Tick ticks[MOST_TICKS]) {
  for (int wanted = (int)MIN(page->width / page->em / 4, MOST_TICKS);; wanted--) {
    int count = axis_ticks(axis, wanted, FALSE, ticks);
    double widest = 0;
    for (int i = 0; i < count; i++)
      widest = MAX(widest, page_text_width(page, ticks[i].label));
    if (wanted <= 2 || count < 2 ||
        widest + page->em <= (ticks[1].place - ticks[0].place) * page->width)
      return count;
  }
}

static void draw_value_axis(const Page *page, const Axis *axis, const char *name) {
  Tick ticks[MOST_TICKS];
  int count = value_ticks(page, axis, ticks);
  double bottom = page->top + page->height;
  for (int i = 0; i < count; i++) {
    double x = page->left + ticks[i].place * page->width;
    page_rule(page, 0.9, x, page->top, 0, page->height);
    page_rule(page, 0.1, x, bottom, 0, 0.4 * page->em);
    page_write(page, ticks[i].label, x, bottom + 1.2 * page->em, 0.5);
  }
  page_write(page, name, page->left + page->width / 2, bottom + 2.6 * page->em, 0.5);
}

/* Bins that share a column of pixels show their tallest, so that no narrow peak is lost. */
static void draw_bars(const Page *page, const Chart *chart) {
  gint64 bins = chart->bins, columns = (gint64)page->width;
  for (gint64 column = 0; column < columns; column++) {
    gint64 first = column * bins / columns, end = MAX((column + 1) * bins / columns, first + 1);
    double tallest = 0;
    for (gint64 bin = first; bin < end; bin++)
      tallest = fmax(tallest, chart->counts[bin]);
    double height = ceil(axis_place(&chart->heights, tallest) * page->height);
    cairo_rectangle(page->cairo, page->left + (double)column, page->top + page->height, 1, -height);
  }
  cairo_fill(page->cairo);
}

/* Through the bins' centres. Those that share a column of pixels show their least and greatest. A
 * bin between two empty ones is a dot. */
static void draw_curve(const Page *page, const Chart *chart) {
  gint64 bins = chart->bins, points = MIN(bins, (gint64)page->width);
  gboolean is_broken = TRUE;
  for (gint64 point = 0; point < points; point++) {
    double least = NAN, greatest = NAN;
    gint64 first = point * bins / points, end = (point + 1) * bins / points;
    gboolean falls = chart->counts[first] > chart->counts[end - 1];
    for (gint64 bin = first; bin < end; bin++) {
      least = fmin(least, chart->counts[bin]);
      greatest = fmax(greatest, chart->counts[bin]);
    }
    double x = page->left + ((double)point + 0.5) / (double)points * page->width;
    double low = page->top + (1 - axis_place(&chart->heights, least)) * page->height;
    double high = page->top + (1 - axis_place(&chart->heights, greatest)) * page->height;
    if (!isnan(least)) {
      (is_broken ? cairo_move_to : cairo_line_to)(page->cairo, x, falls ? high : low);
      cairo_line_to(page->cairo, x, falls ? low : high);
    }
    is_broken = isnan(least);
  }
  cairo_set_line_width(page->cairo, 1.5 * page->line);
  cairo_set_line_cap(page->cairo, CAIRO_LINE_CAP_ROUND);
  cairo_set_line_join(page->cairo, CAIRO_LINE_JOIN_ROUND);
  cairo_stroke(page->cairo);
}

static void draw(cairo_t *cairo, const Chart *chart, int width, int height) {
  double em = MAX(MIN(width / 50.0, height / 32.0), MIN(9, MIN(width, height) / 14.0));
  Page page = page_new(cairo, em);
  page.left = round(5.5 * em);
  page.top = round(2.4 * em);
  page.width = MAX(width - page.left - round(2 * em), 1);
  page.height = MAX(height - page.top - round(3.6 * em), 1);

  page_rule(&page, 1, 0, 0, width, height);
  page_write(&page, chart->title, page.left, page.top / 2, 0);
  draw_count_axis(&page, &chart->heights, chart->height_name);
  draw_value_axis(&page, &chart->values, chart->value_name);
  cairo_set_source_rgb(cairo, 0.16, 0.44, 0.71);
  (chart->is_curve ? draw_curve : draw_bars)(&page, chart);
  page_rule(&page, 0.1, page.left - page.line, page.top, 0, page.height + page.line);
  page_rule(&page, 0.1, page.left, page.top + page.height, page.width + page.line, 0);
}

static void copy_row(const guint32 *from, int width, int channels, guint8 *to) {
  for (int x = 0; x < width; x++, to += channels) {
    guint8 color[4] = {from[x] >> 16, from[x] >> 8, from[x], 255};
    if (channels == 1)
      *to = color[1];
    else
      memcpy(to, color, channels);
  }
}

gboolean draw_chart(const Chart *chart, const GfRenderSpec *picture, guint8 *pixels,
                    GError **error) {
  cairo_surface_t *surface =
      cairo_image_surface_create(CAIRO_FORMAT_RGB24, picture->width, picture->height);
  cairo_t *cairo = cairo_create(surface);
  draw(cairo, chart, picture->width, picture->height);
  cairo_status_t status = cairo_status(cairo);
  cairo_destroy(cairo);
  cairo_surface_flush(surface);
  memset(pixels, 0, (gsize)picture->stride * picture->height);
  for (gsize y = 0; status == CAIRO_STATUS_SUCCESS && y < (gsize)picture->height; y++)
    copy_row((const guint32 *)(cairo_image_surface_get_data(surface) +
                               y * cairo_image_surface_get_stride(surface)),
             picture->width, picture->channels, pixels + y * picture->stride);
  cairo_surface_destroy(surface);
  return status == CAIRO_STATUS_SUCCESS ||
         gf_fail(error, GF_ERROR_SETTINGS, "Cairo cannot draw a plot of %dx%d: %s", picture->width,
                 picture->height, cairo_status_to_string(status));
}
