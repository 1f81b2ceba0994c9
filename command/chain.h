/* A recipe's pipeline: a trunk of stages from the input to the result, and a branch for each
 * output. It is made of elements and properties, so no text of the user's is ever parsed as a line.
 *
 *   g_autoptr(Chain) chain = chain_new(recipe_find("focus"), request, &error);
 *   Branch *branch = chain_add_branch(chain, NULL);                 // any of the caller's own
 *   branch_add(branch, (Step){"picture", "gpurender", "max-rate=25"});
 *   branch_add(branch, (Step){"sink", "fakesink"});
 *   chain_finish(chain, &error);
 *   return run_to_end(chain->pipeline, request, &(RunWatcher){.found = chain->found});
 */
#pragma once

#include "command/request.h"
#include "command/stage.h"

typedef struct Recipe Recipe;

typedef struct {
  const char *after; /* the trunk's stage that feeds it; NULL for the last */
  GPtrArray *stages; /* the first may be a queue; a tee's branches that have none get one */
} Branch;

/* The trunk starts with "input", which is the source. Then come "frames", the last stage that gives
 * them raw; "correct", a gpucorrect; "crop", a gpuconvert; and the recipe's own. */
typedef struct {
  const Recipe *recipe;
  const Request *request; /* the caller's, which must last as long */
  GPtrArray *trunk;       /* of Stage */
  GPtrArray *branches;    /* of Branch: those of -o come first, so that they are fed first */
  gboolean is_live;       /* a detector or a camera, which cannot be read twice */
  gboolean is_watched;    /* the caller has a branch of its own, which wants every frame */
  GstStructure *found;    /* the settings that were found by reading ahead */
  GstElement *pipeline;   /* once it is finished */
} Chain;

/* With the request's input and outputs. */
Chain *chain_new(const Recipe *recipe, const Request *request, GError **error);
void chain_free(Chain *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chain, chain_free)

/* Where `after` is left out in the end, the stage before it feeds the branch. */
Branch *chain_add_branch(Chain *self, const char *after);
/* Its stages take settings too, after those of the trunk. */
Stage *branch_add(Branch *branch, Step step);

/* Applies the request's settings and the recipe's defaults, and links `pipeline`. It may read the
 * first frames of a file, to find a default. Each element is named as its stage, with a number
 * from the second of a name on: picture, picture2. */
gboolean chain_finish(Chain *self, GError **error);

/* The first of that name, used or not; NULL if there is none. */
Stage *chain_find(const Chain *self, const char *name);
/* The trunk's and then the branches', used or not. */
GPtrArray *chain_list_stages(const Chain *self);
