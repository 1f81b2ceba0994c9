#include "command/linking.h"

#include "gst/gpufft/graph.h"

static gboolean is_named(gconstpointer stage, gconstpointer name) {
  return g_strcmp0(((const Stage *)stage)->step.name, name) == 0;
}

static guint place_of_feeder(const Chain *self, const Branch *branch) {
  guint place = 0;
  if (!g_ptr_array_find_with_equal_func(self->trunk, branch->after, is_named, &place))
    place = self->trunk->len - 1;
  while (!((Stage *)self->trunk->pdata[place])->is_used)
    place--;
  return place;
}

static void drop_unused(GPtrArray *stages) {
  for (guint i = stages->len; i-- > 0;)
    if (!((Stage *)stages->pdata[i])->is_used)
      g_ptr_array_remove_index(stages, i);
}

static void start_with_queue(Branch *branch) {
  if (!g_str_equal(((Stage *)branch->stages->pdata[0])->step.factory, "queue"))
    g_ptr_array_insert(branch->stages, 0, stage_new((Step){"queue", .factory = "queue"}));
}

/* Afterwards each branch's `after` names a tee, or is NULL for the only one at the trunk's end. */
static void add_tees(Chain *self) {
  guint last = place_of_feeder(self, &(Branch){0});
  g_autofree guint *feeders = g_new0(guint, self->branches->len + 1);
  for (guint i = 0; i < self->branches->len; i++)
    feeders[i] = place_of_feeder(self, self->branches->pdata[i]);
  for (guint place = last + 1; place-- > 0;) {
    guint ways = place < last;
    for (guint i = 0; i < self->branches->len; i++)
      ways += feeders[i] == place;
    const char *tee = NULL;
    if (ways > 1) {
      g_autofree char *name =
          g_strconcat("after_", ((Stage *)self->trunk->pdata[place])->step.name, NULL);
      tee = g_intern_string(name);
      g_ptr_array_insert(self->trunk, (int)place + 1, stage_new((Step){tee, .factory = "tee"}));
    }
    for (guint i = 0; i < self->branches->len; i++) {
      Branch *branch = self->branches->pdata[i];
      if (feeders[i] == place)
        branch->after = tee;
      if (feeders[i] == place && tee)
        start_with_queue(branch);
    }
  }
}

static gboolean add_element(GstBin *pipeline, const Stage *stage, GError **error) {
  if (!stage->element)
    return gf_fail(
        error, GF_ERROR_NO_DEVICE,
        "The element %s is not installed. On Debian and Ubuntu, pictures, movies and V4L2 "
        "need gstreamer1.0-plugins-good, and other cameras need Aravis",
        stage->step.factory);
  g_autofree char *name = g_strdup(stage->step.name);
  for (int number = 2;; number++) {
    g_autoptr(GstElement) taken = gst_bin_get_by_name(pipeline, name);
    if (!taken)
      break;
    g_free(name);
    name = g_strdup_printf("%s%d", stage->step.name, number);
  }
  gst_object_set_name(GST_OBJECT(stage->element), name);
  return gst_bin_add(pipeline, stage->element);
}

/* A movie's sound does not link, and is left alone. */
static void link_decoded(GstElement *decoder, GstPad *pad, gpointer next) {
  g_autoptr(GstPad) input = gst_element_get_static_pad(next, "sink");
  gst_pad_link(pad, input);
}

static gboolean link_stages(const Stage *from, const GPtrArray *stages, GError **error) {
  for (guint i = 0; i < stages->len; from = stages->pdata[i++]) {
    const Stage *to = stages->pdata[i];
    if (from && gf_element_is_a(from->element, "decodebin"))
      g_signal_connect(from->element, "pad-added", G_CALLBACK(link_decoded), to->element);
    else if (from && !gst_element_link(from->element, to->element))
      return gf_fail(error, GF_ERROR_SETTINGS, "%s does not take what %s gives", to->step.factory,
                     from->step.factory);
  }
  return TRUE;
}

gboolean chain_link(Chain *self, GError **error) {
  for (guint i = 0; i < self->branches->len; i++)
    drop_unused(((Branch *)self->branches->pdata[i])->stages);
  add_tees(self);
  drop_unused(self->trunk);
  self->pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
  g_autoptr(GPtrArray) stages = chain_list_stages(self);
  for (guint i = 0; i < stages->len; i++)
    if (!add_element(GST_BIN(self->pipeline), stages->pdata[i], error))
      return FALSE;
  if (!link_stages(NULL, self->trunk, error))
    return FALSE;
  for (guint i = 0; i < self->branches->len; i++) {
    const Branch *branch = self->branches->pdata[i];
    if (!link_stages(self->trunk->pdata[place_of_feeder(self, branch)], branch->stages, error))
      return FALSE;
  }
  return TRUE;
}
