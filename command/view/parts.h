/* A request, taken apart into what gives the frames and what the page may change. */
#pragma once

#include "command/recipes.h"

typedef struct {
  const Recipe *recipe; /* NULL if none was named */
  Chain *input;         /* the stages that give the raw frames, and the branches that save them */
  GPtrArray *elements;  /* the recipe's: at least one */
  GstElement *render;
  const char *criterion; /* that autofocus should go by */
} Parts;

/* Takes the recipe's name out of the request. Clear the parts also where this fails. */
gboolean parts_init(Parts *self, Request *request, GError **error);
void parts_clear(Parts *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parts, parts_clear)
