#include "command/view/parts.h"

#include "command/defaults.h"
#include "command/outputs.h"
#include "command/settings.h"

/* A lone word is the input, even if a recipe has its name. */
static const Recipe *take_recipe(Request *request) {
  const Recipe *recipe = request->inputs->len > 1 ? recipe_find(request->inputs->pdata[0]) : NULL;
  if (recipe)
    g_ptr_array_remove_index(request->inputs, 0);
  return recipe;
}

static gboolean check_request(const Request *request, GError **error) {
  if (request->print)
    return gf_fail(error, GF_ERROR_SETTINGS, "The page has no gst-launch-1.0 line to --print");
  for (char **path = request->outputs; *path; path++)
    if (outputs_kind(*path) != OUTPUT_DATA)
      return gf_fail(error, GF_ERROR_SETTINGS,
                     "With view, -o records the raw frames, as .h5, .nxs, .npy or .tif, and %s is "
                     "none of those. The page's Snapshot saves a picture",
                     *path);
  return TRUE;
}

static Branch *add_picture(Chain *chain) {
  Branch *branch = chain_add_branch(chain, NULL);
  /* One frame's photons are too few to see. */
  if (g_str_equal(chain->recipe->name, "clusters")) {
    stage_default(chain_find(chain, "clusters"), "output=frames");
    branch_add(branch, chain->recipe->for_one_picture);
  }
  branch_add(branch, (Step){"picture", "gpurender", .defaults = chain->recipe->look});
  chain->is_watched = TRUE;
  return branch;
}

static void prepare_autofocus(Parts *self) {
  Stage *focus = chain_find(self->input, "focus");
  gboolean is_clear =
      stage_is(focus, "autofocus", "phase") ||
      (chain_find(self->input, "unwrap") && !stage_is(focus, "autofocus", "amplitude"));
  self->criterion = is_clear ? "phase" : "amplitude";
  if (focus)
    default_to_any_distance(focus);
}

/* Moves the elements of the stages from `first` on. */
static void take_elements(Parts *self, GPtrArray *stages, guint first) {
  for (guint i = first; i < stages->len; i++) {
    const Stage *stage = stages->pdata[i];
    if (stage->is_used)
      g_ptr_array_add(self->elements, gst_object_ref(stage->element));
  }
  g_ptr_array_set_size(stages, (int)first);
}

gboolean parts_init(Parts *self, Request *request, GError **error) {
  *self =
      (Parts){take_recipe(request), .elements = g_ptr_array_new_with_free_func(gst_object_unref)};
  if (!check_request(request, error))
    return FALSE;
  Chain *chain = self->input =
      chain_new(self->recipe ? self->recipe : recipe_find("record"), request, error);
  if (!chain)
    return FALSE;
  Branch *picture = add_picture(chain);
  if (!settings_apply(chain, error) || !recipe_settle(chain, error))
    return FALSE;
  prepare_autofocus(self);

  guint first_of_recipe = 0;
  g_ptr_array_find(chain->trunk, chain_find(chain, "correct"), &first_of_recipe);
  take_elements(self, chain->trunk, first_of_recipe);
  take_elements(self, picture->stages, 0);
  g_ptr_array_remove(chain->branches, picture);
  self->render = g_ptr_array_steal_index(self->elements, self->elements->len - 1);
  if (self->elements->len == 0)
    g_ptr_array_add(self->elements,
                    gst_object_ref_sink(gst_element_factory_make("identity", NULL)));
  return TRUE;
}

void parts_clear(Parts *self) {
  g_clear_pointer(&self->input, chain_free);
  g_clear_pointer(&self->elements, g_ptr_array_unref);
  gst_clear_object(&self->render);
}
