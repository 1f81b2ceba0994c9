#include "gst/gpufft/given-frames.h"

/* Kept with the element: a Given for each location. */
#define TABLE "gst-gpufft-given-frames"

typedef struct {
  const GfProperty *property;
  GstSample *frames;
} Given;

static void free_given(gpointer data) {
  gst_sample_unref(((Given *)data)->frames);
  g_free(data);
}

static GHashTable *table_of(GfElement *self) {
  if (!g_object_get_data(G_OBJECT(self), TABLE))
    g_object_set_data_full(G_OBJECT(self), TABLE,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_given),
                           (GDestroyNotify)g_hash_table_unref);
  return g_object_get_data(G_OBJECT(self), TABLE);
}

/* Those in force stay, since the element may read them again before it takes the new settings. */
static void forget_replaced(GfElement *self, const GfProperty *property) {
  const char *in_force = G_STRUCT_MEMBER(char *, self->settings, property->offset);
  GHashTableIter each;
  g_hash_table_iter_init(&each, table_of(self));
  for (gpointer location = NULL, given = NULL; g_hash_table_iter_next(&each, &location, &given);)
    if (((Given *)given)->property == property && g_strcmp0(location, in_force) != 0)
      g_hash_table_iter_remove(&each);
}

void gf_element_give_frames(GfElement *self, const GfProperty *property, GstSample *frames) {
  static _Atomic guint count;
  char *location = g_strdup_printf("<array %u>", ++count);
  Given given = {property, gst_sample_ref(frames)};
  gf_element_lock(self);
  forget_replaced(self, property);
  g_hash_table_insert(table_of(self), location, g_memdup2(&given, sizeof given));
  g_object_set(self, property->name, location, NULL);
  gf_element_unlock(self);
}

GstSample *gf_element_given_frames(GfElement *self, const char *location) {
  const Given *given = g_hash_table_lookup(table_of(self), location);
  return given ? given->frames : NULL;
}
