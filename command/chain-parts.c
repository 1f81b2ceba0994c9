/* A chain as a list of stages, whatever they are for. */
#include "command/linking.h"

static GPtrArray *new_stages(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)stage_free);
}

static void free_branch(gpointer branch) {
  g_ptr_array_unref(((Branch *)branch)->stages);
  g_free(branch);
}

Chain *chain_new_empty(const Recipe *recipe, const Request *request) {
  Chain chain = {recipe, request, new_stages(),
                 .branches = g_ptr_array_new_with_free_func(free_branch),
                 .found = gst_structure_new_empty("found")};
  return g_memdup2(&chain, sizeof chain);
}

void chain_free(Chain *self) {
  gst_clear_object(&self->pipeline);
  g_ptr_array_unref(self->trunk);
  g_ptr_array_unref(self->branches);
  gst_structure_free(self->found);
  g_free(self);
}

Branch *chain_add_branch(Chain *self, const char *after) {
  Branch *branch = g_memdup2(&(Branch){after, new_stages()}, sizeof(Branch));
  g_ptr_array_add(self->branches, branch);
  self->is_watched = TRUE;
  return branch;
}

Stage *branch_add(Branch *branch, Step step) {
  Stage *stage = stage_new(step);
  g_ptr_array_add(branch->stages, stage);
  return stage;
}

GPtrArray *chain_list_stages(const Chain *self) {
  GPtrArray *stages = g_ptr_array_new();
  g_ptr_array_extend(stages, self->trunk, NULL, NULL);
  for (guint i = 0; i < self->branches->len; i++)
    g_ptr_array_extend(stages, ((Branch *)self->branches->pdata[i])->stages, NULL, NULL);
  return stages;
}

Stage *chain_find(const Chain *self, const char *name) {
  g_autoptr(GPtrArray) stages = chain_list_stages(self);
  for (guint i = 0; i < stages->len; i++)
    if (g_str_equal(((Stage *)stages->pdata[i])->step.name, name))
      return stages->pdata[i];
  return NULL;
}
