#include "plugins/sciio/streams/series-record.h"

#include "core/operations/propagate.h"
#include "gst/gpufft/acquisition-meta.h"

/* Of DECTRIS's start messages. Where two have one path, the first is stream V2's, and the second
 * the legacy stream's. */
static const struct {
  const char *name, *path, *units;
} fields[] = {{"arm_date", "start_time", NULL},
              {"data_collection_date", "start_time", NULL},
              {"series_unique_id", "entry_identifier", NULL},
              {"detector_description", GF_DETECTOR "description", NULL},
              {"description", GF_DETECTOR "description", NULL},
              {"detector_serial_number", GF_DETECTOR "serial_number", NULL},
              {"detector_number", GF_DETECTOR "serial_number", NULL},
              {"sensor_material", GF_DETECTOR "sensor_material", NULL},
              {"sensor_thickness", GF_DETECTOR "sensor_thickness", "m"},
              {"count_time", GF_DETECTOR "count_time", "s"},
              {"frame_time", GF_DETECTOR "frame_time", "s"},
              {"threshold_energy", GF_DETECTOR "threshold_energy", "eV"},
              {"bit_depth_readout", GF_DETECTOR "bit_depth_readout", NULL},
              {"countrate_correction_enabled", GF_DETECTOR "countrate_correction_applied", NULL},
              {"countrate_correction_applied", GF_DETECTOR "countrate_correction_applied", NULL}};

/* These take NULL, and give NAN or NULL for what is absent or of another type. */

static double number_of(const GValue *value) {
  if (value && G_VALUE_HOLDS_BOOLEAN(value))
    return g_value_get_boolean(value);
  if (value && G_VALUE_HOLDS_INT64(value))
    return (double)g_value_get_int64(value);
  return value && G_VALUE_HOLDS_DOUBLE(value) ? g_value_get_double(value) : NAN;
}

static const GValue *member(const GstStructure *map, const char *name) {
  return map && name ? gst_structure_get_value(map, name) : NULL;
}

static double number_in(const GstStructure *map, const char *name) {
  return number_of(member(map, name));
}

static const GstStructure *map_in(const GstStructure *map, const char *name) {
  const GValue *value = member(map, name);
  return value && GST_VALUE_HOLDS_STRUCTURE(value) ? gst_value_get_structure(value) : NULL;
}

static const GValue *element_in(const GstStructure *map, const char *name, guint index) {
  const GValue *list = member(map, name);
  return list && GST_VALUE_HOLDS_ARRAY(list) && index < gst_value_array_get_size(list)
             ? gst_value_array_get_value(list, index)
             : NULL;
}

static const char *text_of(const GValue *value) {
  return value && G_VALUE_HOLDS_STRING(value) ? g_value_get_string(value) : NULL;
}

/* A detector that has not been told a length sends 0. */
static double first_length(double length, double otherwise) {
  if (length > 0 && isfinite(length))
    return length;
  return otherwise > 0 && isfinite(otherwise) ? otherwise : 0;
}

static GfBeam read_beam(const GstStructure *start) {
  double angstroms =
      first_length(number_in(start, "incident_wavelength"), number_in(start, "wavelength"));
  double x = number_in(start, "beam_center_x"), y = number_in(start, "beam_center_y");
  gboolean has_center = isfinite(x) && isfinite(y) && (x != 0 || y != 0);
  return (GfBeam){
      .wavelength =
          first_length(angstroms / 1e10, gf_wavelength_of(number_in(start, "incident_energy"))),
      .distance = first_length(number_in(start, "detector_distance"),
                               fabs(number_of(element_in(start, "detector_translation", 2)))),
      .has_center = has_center,
      .center_x = has_center ? x : 0,
      .center_y = has_center ? y : 0};
}

/* Stream V2 has a map for each axis, and the legacy stream names such as omega_start. */
static double axis_value(const GstStructure *start, const char *axis, const char *name) {
  g_autofree char *legacy_name = g_strconcat(axis, "_", name, NULL);
  const GstStructure *map = map_in(map_in(start, "goniometer"), axis);
  double value = map ? number_in(map, name) : number_in(start, legacy_name);
  return isfinite(value) ? value : 0;
}

/* One angle describes the sample only if one axis turns. */
static void read_rotation(GfSeriesRecord *self, const GstStructure *start) {
  static const char *const axes[] = {"omega", "phi", "chi", "kappa"};
  int turning = 0;
  for (gsize i = 0; i < G_N_ELEMENTS(axes); i++)
    if (axis_value(start, axes[i], "increment") != 0) {
      self->first_angle = axis_value(start, axes[i], "start");
      self->angle_step = turning++ == 0 ? axis_value(start, axes[i], "increment") : 0;
    }
}

static void describe_dectris(GfSeriesRecord *self, const GstStructure *start, const char *channel) {
  GfAcquisition *acquisition = self->acquisition;
  for (gsize i = 0; i < G_N_ELEMENTS(fields); i++) {
    const GValue *value = member(start, fields[i].name);
    gf_acquisition_set_text(acquisition, fields[i].path, text_of(value));
    gf_acquisition_set_number(acquisition, fields[i].path, number_of(value), fields[i].units);
  }
  gf_acquisition_set_number(
      acquisition, GF_DETECTOR "threshold_energy",
      number_in(map_in(start, "threshold_energy"),
                channel ? channel : text_of(element_in(start, "channels", 0))),
      "eV");
  self->beam = read_beam(start);
  if (self->beam.wavelength > 0)
    gf_acquisition_set_text(acquisition, "definition", "NXmx");
  acquisition->faces_beam = axis_value(start, "two_theta", "start") == 0 &&
                            axis_value(start, "two_theta", "increment") == 0;
  read_rotation(self, start);
}

void gf_series_record_start(GfSeriesRecord *self, const GfEvent *start, const char *channel) {
  gf_series_record_clear(self);
  self->acquisition = gf_acquisition_new();
  double sls_type = number_in(start->metadata, "detType");
  if (sls_type >= 1 && sls_type < GF_SLS_N_DETECTORS)
    gf_acquisition_set_text(self->acquisition, GF_DETECTOR "description",
                            gf_sls_detector_names[(int)sls_type]);
  else
    describe_dectris(self, start->metadata, channel);
  gint64 first = start->series.first;
  if (first != GF_UNKNOWN_NUMBER && !start->series.was_joined)
    gf_acquisition_note_frames(self->acquisition, first, first, FALSE);
}

static void count_losses(const GfSeriesRecord *self, const GfLedger *ledger) {
  const GfCounts *now = &ledger->total, *before = &ledger->before_series;
  gf_acquisition_count_losses(self->acquisition, now->missing - before->missing,
                              now->incomplete - before->incomplete);
}

void gf_series_record_add_batch(GfSeriesRecord *self, GfEvent *batch, const GfLedger *ledger) {
  if (!self->acquisition)
    return;
  count_losses(self, ledger);
  if (!batch->buffer) {
    gf_acquisition_note_frames(self->acquisition, batch->first, batch->end, TRUE);
    return;
  }
  guint frames = batch->notes->len;
  g_autofree GfFrameFacts *facts = g_new(GfFrameFacts, frames);
  gboolean has_facts = self->angle_step != 0;
  for (guint i = 0; i < frames; i++) {
    const GfFrameNote *note = &g_array_index(batch->notes, GfFrameNote, i);
    guint64 number = batch->first + i;
    gf_acquisition_note_frames(self->acquisition, number, number + 1, note->is_incomplete);
    facts[i] = GF_NO_FACTS;
    facts[i].time = note->time;
    if (self->angle_step != 0)
      facts[i].angle = self->first_angle + (double)number * self->angle_step;
    has_facts |= !isnan(note->time);
  }
  batch->buffer = gst_buffer_make_writable(batch->buffer);
  gf_buffer_set_acquisition(batch->buffer, self->acquisition, has_facts ? facts : NULL, frames);
}

void gf_series_record_end(GfSeriesRecord *self, const GfLedger *ledger) {
  if (ledger->next != GF_UNKNOWN_NUMBER)
    gf_acquisition_note_frames(self->acquisition, ledger->next, ledger->next, FALSE);
  count_losses(self, ledger);
  gf_series_record_clear(self);
}

void gf_series_record_clear(GfSeriesRecord *self) {
  g_clear_pointer(&self->acquisition, gf_acquisition_unref);
  *self = (GfSeriesRecord){0};
}
