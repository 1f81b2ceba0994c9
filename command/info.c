#include "command/info.h"

#include "command/recipes.h"
#include "command/run.h"
#include "command/settings.h"
#include "command/survey.h"
#include "command/tell.h"
#include "command/values.h"
#include "core/device.h"
#include "gst/gpufft/acquisition-meta.h"

static void list_devices(const Request *request) {
  g_autoptr(JsonObject) all = json_object_new();
  for (const char *const *backend = gf_backend_names; *backend; backend++) {
    g_autoptr(GError) error = NULL;
    int count = 0;
    const GfDevice *devices = gf_device_list(*backend, &count, &error);
    JsonArray *names = json_array_new();
    json_object_set_array_member(all, *backend, names);
    for (int i = 0; devices && i < count; i++) {
      json_array_add_element(names, json_of_text(devices[i].name.name));
      if (!request->json)
        tell(stdout, "backend=%s device=%d: %s", *backend, i, devices[i].name.name);
    }
    if (error && !request->json)
      tell(stdout, "backend=%s: none. %s", *backend, error->message);
  }
  if (request->json)
    tell_json(all);
}

static void add_experiment(GstStructure *facts, const GfAcquisition *run) {
  for (guint i = 0; run && i < run->fields->len; i++) {
    const GfField *field = &g_array_index(run->fields, GfField, i);
    if (field->text)
      gst_structure_set(facts, field->path, G_TYPE_STRING, field->text, NULL);
    else
      gst_structure_set(facts, field->path, G_TYPE_DOUBLE, field->number, NULL);
  }
}

static void tell_fact(const char *name, const GValue *value, const GfAcquisition *run) {
  const GfField *field = run ? gf_acquisition_find(run, name) : NULL;
  gboolean is_length = G_VALUE_HOLDS_DOUBLE(value) && (g_strcmp0(unit_of_setting(name), "m") == 0 ||
                                                       g_str_has_prefix(name, "pixel-size"));
  g_autofree char *text =
      is_length ? length_to_text(g_value_get_double(value)) : value_to_text(value);
  const char *units = field ? field->units : NULL;
  tell(stdout, "%s: %s%s%s", name, text, units ? " " : "", units ? units : "");
}

static void describe(const Request *request, const Glimpse *input) {
  g_autoptr(GstStructure) facts =
      gst_structure_copy(gst_caps_get_structure(gst_sample_get_caps(input->sample), 0));
  const GfAcquisition *run = gf_buffer_get_acquisition(gst_sample_get_buffer(input->sample));
  gst_structure_remove_field(facts, "frames-per-buffer");
  if (input->frame.rate_numerator == 0)
    gst_structure_remove_field(facts, "framerate");
  if (input->count > 0)
    gst_structure_set(facts, "frames", G_TYPE_UINT64, (guint64)input->count, NULL);
  add_experiment(facts, run);
  g_autoptr(JsonObject) object = json_of_structure(facts);
  if (request->json)
    tell_json(object);
  for (int i = 0; !request->json && i < gst_structure_n_fields(facts); i++) {
    const char *name = gst_structure_nth_field_name(facts, i);
    tell_fact(name, gst_structure_get_value(facts, name), run);
  }
}

static gboolean describe_input(const Request *request, GError **error) {
  if (*request->outputs || request->print)
    return gf_fail(error, GF_ERROR_SETTINGS, "info takes neither -o nor --print");
  if (request->words->len == 0) {
    list_devices(request);
    return TRUE;
  }
  g_autoptr(Chain) chain = chain_new(recipe_find("record"), request, error);
  if (!chain || !settings_apply(chain, error))
    return FALSE;
  if (chain->is_live && !chain_find(chain, "samples"))
    stage_default(chain_find(chain, "input"), "timeout=10");
  g_auto(Glimpse) input;
  if (!survey_glimpse(chain, &input, error))
    return FALSE;
  describe(request, &input);
  return TRUE;
}

int info_run(Request *request) {
  g_autoptr(GError) error = NULL;
  return describe_input(request, &error) ? STATUS_WHOLE : run_refuse(request, error);
}
