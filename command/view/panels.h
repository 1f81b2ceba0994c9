/* What the page shows of a scene, ready to be sent. One thread uses it. */
#pragma once

#include "command/view/scene.h"

typedef enum {
  PANEL_PICTURE,
  PANEL_SNAPSHOT, /* the picture with every pixel, and no loss */
  PANEL_SPECTRUM, /* of the input */
  PANEL_PLOT,
  PANEL_HISTORY, /* of the picked pixel */
  PANEL_RANGE,
  N_PANELS
} Panel;

/* As URLs spell them; NULL ends them. */
extern const char *const panel_names[];

typedef struct {
  GBytes *bytes;
  const char *media_type;
} Content;

typedef struct {
  Processor *picture, *spectrum, *plot, *jpeg, *png;
} Panels;

/* `self` is all zero, and `render` a gpurender in no bin. Clear it also where this fails. */
gboolean panels_init(Panels *self, GstElement *render, GError **error);
void panels_clear(Panels *self);

/* The picture's gpurender. */
GstElement *panels_render(const Panels *self);
/* Has no bytes on an error, or if the scene has nothing for that panel yet. */
Content panels_make(Panels *self, Panel panel, Scene *scene, GError **error);
