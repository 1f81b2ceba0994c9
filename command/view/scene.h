/* The recipe at work: what it has made of the frames so far. One thread uses it. */
#pragma once

#include "command/view/values.h"

typedef struct {
  Processor *recipe;
  Values *values;
  GstElement *collector; /* the last element, if it only gives its sums at the end */

  GstSample *input;  /* the newest that the recipe took */
  GstSample *frames; /* its newest output, or where that is no frames, what it was made from */
  GstSample *record; /* its newest histogram or profile */
  guint64 results;   /* how many times `frames` has been new */

  gboolean has_pixel; /* whether one has been picked */
  int pixel_x, pixel_y;
} Scene;

/* `self` is all zero. Clear it also where this fails. */
gboolean scene_init(Scene *self, const GPtrArray *recipe, GstElement *render, GError **error);
void scene_clear(Scene *self);

/* Whether a result depends on earlier frames, so that none should be left out or given twice. */
gboolean scene_remembers(const Scene *self);
gboolean scene_has_plot(const Scene *self);

/* `input` may be the last one again, to show it with other settings. */
gboolean scene_take(Scene *self, GstSample *input, GError **error);

/* These give a reference, or NULL if there is nothing yet. */
GstSample *scene_ref_picture(const Scene *self);
GstSample *scene_ref_plot(const Scene *self);
/* The picked pixel as the property `pixel` of the plot's gpurender, or NULL for all of them. */
char *scene_plotted_pixel(const Scene *self);
