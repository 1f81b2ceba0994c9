#include "command/settings.h"

#include "command/inputs.h"
#include "command/names.h"
#include "command/values.h"
#include "gst/gpufft/caps.h"
#include "gst/gpufft/properties.h"

#include <math.h>
#include <string.h>

/* These go to all of our elements that have them, and bring no optional stage in. */
#define EVERYWHERE "backend device precision synchronous overwrite wavelength"

/* The recipe's own stages have the first claim to a name, and the input the last of the trunk's. */
static GPtrArray *list_by_claim(const Chain *chain) {
  GPtrArray *stages = chain_list_stages(chain);
  guint crop = 0;
  g_ptr_array_find(stages, chain_find(chain, "crop"), &crop);
  for (guint i = 0; i <= crop; i++)
    g_ptr_array_insert(stages, (int)(chain->trunk->len - 1),
                       g_ptr_array_steal_index(stages, crop - i));
  return stages;
}

static gboolean is_ours(const Stage *stage) {
  g_autoptr(GPtrArray) specs = stage_list_properties(stage);
  for (guint i = 0; i < specs->len; i++)
    if (gf_property_of(specs->pdata[i]))
      return TRUE;
  return FALSE;
}

static gboolean takes(const Stage *stage, const char *name) {
  if (stage->step.takes)
    return names_hold(stage->step.takes, name) ||
           (names_hold(EVERYWHERE, name) && !g_str_equal(name, "wavelength"));
  return is_ours(stage) || g_str_equal(stage->step.name, "input");
}

static const Setting *find(const GArray *settings, const char *name) {
  for (guint i = 0; i < settings->len; i++)
    if (g_str_equal(g_array_index(settings, Setting, i).name, name))
      return &g_array_index(settings, Setting, i);
  return NULL;
}

static const char *full_name(const Stage *stage, const GParamSpec *spec) {
  g_autofree char *name = g_strdup_printf("%s.%s", stage->step.name, spec->name);
  return g_intern_string(name);
}

/* The input and the outputs have their own words. */
static GArray *list(const Chain *chain, gboolean in_full) {
  GArray *settings = g_array_new(FALSE, FALSE, sizeof(Setting));
  g_autoptr(GPtrArray) stages = list_by_claim(chain);
  for (guint i = 0; i < stages->len; i++) {
    Stage *stage = stages->pdata[i];
    g_autoptr(GPtrArray) specs = stage_list_properties(stage);
    for (guint j = 0; j < specs->len; j++) {
      GParamSpec *spec = specs->pdata[j];
      if (g_str_equal(spec->name, "location") ||
          (!in_full && (!takes(stage, spec->name) || g_str_has_prefix(spec->name, "pixel-size"))))
        continue;
      const Setting *earlier = in_full ? NULL : find(settings, spec->name);
      if (earlier && names_hold(EVERYWHERE, spec->name) && gf_property_of(spec))
        continue;
      Setting setting = {in_full || earlier ? full_name(stage, spec) : spec->name, stage, spec};
      g_array_append_val(settings, setting);
    }
  }
  return settings;
}

GArray *settings_list(const Chain *chain) {
  return list(chain, FALSE);
}

static gboolean refuse(const Chain *chain, const char *name, GError **error) {
  g_autoptr(GArray) settings = list(chain, strchr(name, '.') != NULL);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  for (guint i = 0; i < settings->len; i++)
    g_strv_builder_add(builder, g_array_index(settings, Setting, i).name);
  g_strv_builder_add(builder, "pixel-size");
  g_auto(GStrv) names = g_strv_builder_end(builder);
  g_autofree char *hint = names_suggest(names, name);
  return gf_fail(error, GF_ERROR_SETTINGS, "There is no setting %s for this %s.%s", name,
                 *hint ? "command" : "command, input and output. --help lists them", hint);
}

static gboolean is_given(const Chain *chain, const char *prefix) {
  for (guint i = 0; i < chain->request->settings->len; i++)
    if (g_str_has_prefix(chain->request->settings->pdata[i], prefix))
      return TRUE;
  return FALSE;
}

static const char *usual_meaning(const Chain *chain, const char *name) {
  /* With no planes to step between, it is the step between frames. */
  if (g_str_equal(name, "step") && !is_given(chain, "planes=") && !is_given(chain, "focus.planes="))
    return "input.step";
  if (g_str_equal(name, "count") && !inputs_is_stack(chain) &&
      !g_str_equal(chain_find(chain, "input")->step.factory, "filesrc"))
    return "input.num-buffers";
  return name;
}

/* In the caps it serves every stage, also after binning, and gives a picture its scale bar. */
static gboolean state_pixel_size(Chain *chain, const char *name, const char *text, GError **error) {
  double size = 0;
  if (!quantity_parse(name, text, &size, error))
    return FALSE;
  if (size <= 0 || !isfinite(size))
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s must be a length above 0", name, text);
  Stage *frames = chain_find(chain, "frames");
  g_autoptr(GstCaps) stated = NULL;
  g_object_get(frames->element, "caps", &stated, NULL);
  g_autoptr(GstCaps) caps =
      frames->is_used ? gst_caps_copy(stated) : gst_caps_new_empty_simple(GF_FRAME_MEDIA_TYPE);
  gboolean is_along_y = g_str_has_suffix(name, "-y");
  if (!is_along_y)
    gst_caps_set_simple(caps, "pixel-size-x", G_TYPE_DOUBLE, size, NULL);
  if (is_along_y || !is_given(chain, "pixel-size-y="))
    gst_caps_set_simple(caps, "pixel-size-y", G_TYPE_DOUBLE, size, NULL);
  stage_set_value(frames, "caps", caps);
  frames->is_used = TRUE;
  return TRUE;
}

/* gpurender scales to the caps that follow it. */
static gboolean state_width(Chain *chain, const char *text, GError **error) {
  guint64 width = 0;
  if (!g_ascii_string_to_unsigned(text, 10, 1, GF_MAX_SIDE, &width, NULL))
    return gf_fail(error, GF_ERROR_SETTINGS, "width=%s must be a whole number from 1 to %d", text,
                   GF_MAX_SIDE);
  g_autoptr(GstCaps) caps =
      gst_caps_new_simple("video/x-raw", "width", G_TYPE_INT, (int)width, NULL);
  g_autoptr(GPtrArray) stages = chain_list_stages(chain);
  for (guint i = 0; i < stages->len; i++) {
    Stage *stage = stages->pdata[i];
    if (g_str_equal(stage->step.name, "size")) {
      stage_set_value(stage, "caps", caps);
      stage->is_used = TRUE;
    }
  }
  return TRUE;
}

static gboolean apply(Chain *chain, const char *name, const char *text, GError **error) {
  if (names_hold("pixel-size pixel-size-y", name))
    return state_pixel_size(chain, name, text, error);
  if (g_str_equal(name, "width") && chain_find(chain, "size"))
    return state_width(chain, text, error);
  if (g_str_equal(name, "background") && strchr(text, '.'))
    return gf_fail(error, GF_ERROR_SETTINGS,
                   "background takes no file. Name the empty field as %s=%s",
                   chain_find(chain, "sideband") ? "reference" : "flat", text);
  const char *meant = usual_meaning(chain, name);
  g_autoptr(GArray) settings = list(chain, strchr(meant, '.') != NULL), all = list(chain, TRUE);
  const Setting *first = find(settings, meant);
  if (!first)
    return refuse(chain, name, error);
  gboolean is_everywhere = names_hold(EVERYWHERE, meant);
  for (guint i = 0; i < all->len; i++) {
    const Setting *one = &g_array_index(all, Setting, i);
    gboolean is_meant = is_everywhere ? gf_property_of(one->spec) != NULL
                                      : g_str_equal(one->stage->step.name, first->stage->step.name);
    if (!is_meant || !g_str_equal(one->spec->name, first->spec->name) ||
        (!strchr(meant, '.') && !takes(one->stage, meant)))
      continue;
    if (!stage_set(one->stage, one->spec->name, text, error))
      return FALSE;
    one->stage->is_used |= !is_everywhere;
  }
  return TRUE;
}

gboolean settings_apply(Chain *chain, GError **error) {
  for (guint i = 0; i < chain->request->settings->len; i++) {
    g_auto(GStrv) parts = g_strsplit(chain->request->settings->pdata[i], "=", 2);
    if (!apply(chain, parts[0], parts[1], error))
      return FALSE;
  }
  return TRUE;
}
