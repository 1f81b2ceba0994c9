#include "gst/gpufft/acquisition-meta.h"

typedef struct {
  GstMeta parent;
  GfAcquisition *acquisition;
  GBytes *facts; /* or NULL */
} AcquisitionMeta;

static const GstMetaInfo *meta_info(void);

static AcquisitionMeta *meta_of(GstBuffer *buffer) {
  return (AcquisitionMeta *)gst_buffer_get_meta(buffer, meta_info()->api);
}

static gboolean init(GstMeta *meta, gpointer unused, GstBuffer *buffer) {
  ((AcquisitionMeta *)meta)->acquisition = NULL;
  ((AcquisitionMeta *)meta)->facts = NULL;
  return TRUE;
}

static void clear(GstMeta *meta, GstBuffer *buffer) {
  g_clear_pointer(&((AcquisitionMeta *)meta)->acquisition, gf_acquisition_unref);
  g_clear_pointer(&((AcquisitionMeta *)meta)->facts, g_bytes_unref);
}

/* Takes `facts`. */
static void attach(GstBuffer *buffer, GfAcquisition *acquisition, GBytes *facts) {
  AcquisitionMeta *meta = meta_of(buffer);
  if (!meta)
    meta = (AcquisitionMeta *)gst_buffer_add_meta(buffer, meta_info(), NULL);
  gf_acquisition_ref(acquisition);
  clear(&meta->parent, buffer);
  meta->acquisition = acquisition;
  meta->facts = facts;
}

static gboolean transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                          gpointer data) {
  if (!GST_META_TRANSFORM_IS_COPY(type))
    return FALSE;
  const AcquisitionMeta *own = (const AcquisitionMeta *)meta;
  attach(to, own->acquisition, own->facts ? g_bytes_ref(own->facts) : NULL);
  return TRUE;
}

static gpointer register_meta(gpointer unused) {
  static const char *tags[] = {NULL};
  GType api = gst_meta_api_type_register("GstGpuFftAcquisitionMetaAPI", tags);
  return (gpointer)gst_meta_register(api, "GstGpuFftAcquisitionMeta", sizeof(AcquisitionMeta), init,
                                     clear, transform);
}

static const GstMetaInfo *meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_meta, NULL);
}

void gf_buffer_set_acquisition(GstBuffer *buffer, GfAcquisition *acquisition,
                               const GfFrameFacts *facts, gsize frames) {
  if (acquisition)
    attach(buffer, acquisition, facts ? g_bytes_new(facts, frames * sizeof *facts) : NULL);
}

GfAcquisition *gf_buffer_get_acquisition(GstBuffer *buffer) {
  const AcquisitionMeta *meta = meta_of(buffer);
  return meta ? meta->acquisition : NULL;
}

const GfFrameFacts *gf_buffer_get_facts(GstBuffer *buffer, gsize frames) {
  const AcquisitionMeta *meta = meta_of(buffer);
  return meta && meta->facts && g_bytes_get_size(meta->facts) == frames * sizeof(GfFrameFacts)
             ? g_bytes_get_data(meta->facts, NULL)
             : NULL;
}

void gf_buffer_select_facts(GstBuffer *buffer, gsize frames, gsize first, gsize count,
                            gsize repeats) {
  if (count == frames && repeats == 1)
    return;
  const GfFrameFacts *all = gf_buffer_get_facts(buffer, frames);
  g_autofree GfFrameFacts *selected = all ? g_new(GfFrameFacts, count * repeats) : NULL;
  for (gsize i = 0; all && i < count * repeats; i++)
    selected[i] = all[first + i / repeats];
  gf_buffer_set_acquisition(buffer, gf_buffer_get_acquisition(buffer), selected, count * repeats);
}

void gf_buffer_forget_facts(GstBuffer *buffer) {
  gf_buffer_set_acquisition(buffer, gf_buffer_get_acquisition(buffer), NULL, 0);
}
