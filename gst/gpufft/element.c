/* The base class as an object: its properties and its states. */
#include "gst/gpufft/element-private.h"
#include "gst/gpufft/late-error.h"
#include "gst/gpufft/stall-watch.h"
#include "gst/gpufft/wind-down.h"

const char *const gf_precision_names[] = {"single", "double", NULL};

enum { PROPERTY_STATS = 1, FIRST_TABLE_PROPERTY };

static GstElementClass *parent_class;

static gpointer requested_settings_of(GfElement *self, const GParamSpec *spec) {
  return spec->owner_type == GF_TYPE_ELEMENT ? &self->private->requested_common
                                             : self->private->requested;
}

static guint change_made_by(const GParamSpec *spec) {
  if (spec->owner_type != GF_TYPE_ELEMENT)
    return spec->flags & GST_PARAM_CONTROLLABLE ? GF_CHANGED_VALUE : GF_CHANGED_PLAN;
  return g_str_equal(spec->name, "synchronous") ? GF_CHANGED_VALUE : GF_CHANGED_DEVICE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  GfElement *self = (GfElement *)object;
  GST_OBJECT_LOCK(self);
  if (gf_property_set(gf_property_of(spec), requested_settings_of(self, spec), value))
    self->private->changes |= change_made_by(spec);
  GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  GfElement *self = (GfElement *)object;
  if (!gf_property_of(spec)) {
    g_value_take_boxed(value, gf_element_stats(self));
    return;
  }
  GST_OBJECT_LOCK(self);
  gf_property_get(gf_property_of(spec), requested_settings_of(self, spec), value);
  GST_OBJECT_UNLOCK(self);
}

static gboolean start(GfElement *self) {
  GfElementPrivate *private = self->private;
  gf_forget_failures(self);
  gf_element_lock(self);
  private->has_input = private->failed = private->holds_events = private->is_masked = FALSE;
  private->only_refused = private->stays = private->warned_of_staying = FALSE;
  private->flow = GST_FLOW_OK;
  private->numbering = (GfNumbering){0};
  private->frames = private->uploads = private->crossings = self->frames_left_out = 0;
  private->joined_frames = 0;
  g_atomic_int_set(&private->raw_format, GF_UNSTATED);
  g_ptr_array_set_size(private->contexts, 0);
  private->context = NULL;
  self->task = (GfTask){0};
  self->held_since = GST_CLOCK_TIME_NONE;
  gst_segment_init(&private->segment, GST_FORMAT_TIME);
  if (GF_ELEMENT_GET_CLASS(self)->restart)
    GF_ELEMENT_GET_CLASS(self)->restart(self);

  /* Now rather than at the first frame, which on a live stream would be the first one lost. */
  g_autoptr(GError) error = NULL;
  guint changes = GF_CHANGED_PLAN;
  if (!gf_element_adopt_settings(self, &changes, &error) || !gf_element_choose_device(self, &error))
    gf_element_fail(self, error);
  gf_element_unlock(self);
  return error == NULL;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GfElement *self = (GfElement *)element;
  gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  gf_wind_down_before(element, transition);
  if (starting && !start(self))
    return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result = parent_class->change_state(element, transition);
  if (starting ? result == GST_STATE_CHANGE_FAILURE
               : GST_STATE_TRANSITION_NEXT(transition) <= GST_STATE_READY) {
    g_clear_pointer(&self->private->stats_watch, gf_eos_watch_end);
    gf_settle_late_error(self);
    gf_element_lock(self);
    gf_element_close_devices(self);
    gf_element_unlock(self);
    /* Once its pipeline has stopped, an application has all its memory back. */
    gf_finish_releases();
  }
  return result;
}

static gpointer new_settings(const GfElementClass *klass) {
  gpointer settings = g_malloc0(klass->settings_size);
  gf_properties_init(klass->properties, settings);
  return settings;
}

static void free_settings(const GfElementClass *klass, gpointer settings) {
  gf_properties_clear(klass->properties, settings);
  g_free(settings);
}

static gboolean is_at_work(gpointer self) {
  if (!g_rec_mutex_trylock(&((GfElement *)self)->private->lock))
    return TRUE;
  gf_element_unlock(self);
  return FALSE;
}

static void init(GTypeInstance *instance, gpointer klass) {
  GfElement *self = (GfElement *)instance;
  self->private = g_new0(GfElementPrivate, 1);
  g_rec_mutex_init(&self->private->lock);
  self->private->contexts = g_ptr_array_new_with_free_func(g_free);
  gf_properties_init(gf_common_properties, &self->private->requested_common);
  self->private->requested = new_settings(klass);
  self->settings = new_settings(klass);
  gf_element_add_pads(self, klass);
  gf_stall_watch_enroll(self, is_at_work);
}

static void finalize(GObject *object) {
  GfElement *self = (GfElement *)object;
  free_settings(GF_ELEMENT_GET_CLASS(self), self->settings);
  free_settings(GF_ELEMENT_GET_CLASS(self), self->private->requested);
  gf_properties_clear(gf_common_properties, &self->private->common);
  gf_properties_clear(gf_common_properties, &self->private->requested_common);
  g_ptr_array_unref(self->private->contexts);
  g_clear_pointer(&self->private->dealt, g_ptr_array_unref);
  gst_clear_caps(&self->private->caps);
  g_rec_mutex_clear(&self->private->lock);
  g_free(self->private);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static guint install_table(GObjectClass *klass, const GfProperty *table) {
  klass->set_property = set_property;
  klass->get_property = get_property;
  return gf_properties_install(klass, table, FIRST_TABLE_PROPERTY, GST_PARAM_MUTABLE_PLAYING);
}

guint gf_element_class_describe(GfElementClass *klass, const GfElementDetails *details) {
  klass->properties = details->properties;
  klass->settings_size = details->settings_size;
  gst_element_class_set_static_metadata(&klass->parent, details->title, details->category,
                                        details->description, GF_AUTHORS);
  gf_add_pad_template(&klass->parent, GST_PAD_SRC, details->output_caps);
  return install_table(G_OBJECT_CLASS(klass), details->properties);
}

static void class_init(gpointer klass, gpointer unused) {
  parent_class = g_type_class_peek_parent(klass);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
  gf_add_pad_template(klass, GST_PAD_SINK, GF_INPUT_CAPS);
  install_table(klass, gf_common_properties);
  g_object_class_install_property(
      klass, PROPERTY_STATS,
      g_param_spec_boxed("stats", "stats",
                         "The back end, the devices, the kernels chosen, and counts of frames, "
                         "uploads, downloads and plans",
                         GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

/* By hand, since `init` needs the subclass's class, which G_DEFINE_TYPE does not pass. */
static gpointer register_type(gpointer unused) {
  return GSIZE_TO_POINTER(
      g_type_register_static_simple(GST_TYPE_ELEMENT, "GstGpuFftElement", sizeof(GfElementClass),
                                    class_init, sizeof(GfElement), init, G_TYPE_FLAG_ABSTRACT));
}

GType gf_element_get_type(void) {
  static GOnce once = G_ONCE_INIT;
  return GPOINTER_TO_SIZE(g_once(&once, register_type, NULL));
}
