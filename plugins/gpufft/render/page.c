#include "plugins/gpufft/render/page.h"

#include <glib.h>
#include <math.h>

Page page_new(cairo_t *cairo, double em) {
  cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(cairo, em);
  /* A desktop's setting would fringe the letters with colour. */
  cairo_font_options_t *options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(cairo, options);
  cairo_font_options_destroy(options);
  return (Page){.cairo = cairo, .em = em, .line = MAX(round(em / 16), 1)};
}

static void set_gray(const Page *page, double gray) {
  cairo_set_source_rgb(page->cairo, gray, gray, gray);
}

double page_text_width(const Page *page, const char *text) {
  cairo_text_extents_t extents;
  cairo_text_extents(page->cairo, text, &extents);
  return extents.x_advance;
}

void page_write(const Page *page, const char *text, double x, double y, double anchor) {
  set_gray(page, 0.1);
  cairo_move_to(page->cairo, round(x - anchor * page_text_width(page, text)),
                round(y + 0.36 * page->em));
  cairo_show_text(page->cairo, text);
}

void page_rule(const Page *page, double gray, double x, double y, double width, double height) {
  set_gray(page, gray);
  cairo_rectangle(page->cairo, round(x), round(y), MAX(round(width), page->line),
                  MAX(round(height), page->line));
  cairo_fill(page->cairo);
}
