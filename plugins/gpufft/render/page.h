/* Letters and lines with Cairo, for plots and legends. */
#pragma once

#include <cairo.h>

/* The page, and the part of it within the axes. Lengths follow the size of the letters. */
typedef struct {
  cairo_t *cairo;
  double em, line;
  double left, top, width, height;
} Page;

/* Chooses the font. The part within the axes is left 0. */
Page page_new(cairo_t *cairo, double em);
double page_text_width(const Page *page, const char *text);
/* `y` is the line's middle; `anchor` is the share of the text that lies left of `x`. */
void page_write(const Page *page, const char *text, double x, double y, double anchor);
/* On whole pixels, so that it is sharp. */
void page_rule(const Page *page, double gray, double x, double y, double width, double height);
