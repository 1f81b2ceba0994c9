#include "command/chain.h"

#include "command/inputs.h"
#include "command/linking.h"
#include "command/outputs.h"
#include "command/recipes.h"
#include "command/settings.h"

static const Step common_steps[] = {
    {"correct", "gpucorrect", .is_optional = TRUE},
    {"crop", "gpuconvert", .takes = "roi binning", .is_optional = TRUE},
    {0}};

static void add_steps(Chain *self, const Step *steps) {
  for (; steps->factory; steps++)
    g_ptr_array_add(self->trunk, stage_new(*steps));
}

Chain *chain_new(const Recipe *recipe, const Request *request, GError **error) {
  g_autoptr(Chain) self = chain_new_empty(recipe, request);
  g_autofree char *input = request_input(request, error);
  if (!input || !inputs_add(self, input, error))
    return NULL;
  add_steps(self, common_steps);
  add_steps(self, recipe->steps);
  for (char **output = request->outputs; *output; output++)
    if (!outputs_add(self, *output, error))
      return NULL;
  self->is_watched = FALSE;
  return g_steal_pointer(&self);
}

gboolean chain_finish(Chain *self, GError **error) {
  return settings_apply(self, error) && recipe_settle(self, error) && chain_link(self, error);
}
