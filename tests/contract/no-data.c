/* Every processing element takes a sample with no data for what it is, however that is marked. */
#include "gst/gpufft/mask-meta.h"
#include "tests/contract/stand.h"

enum { GAP_X = 3, GAP_Y = 4, FRAMES = 8 };

typedef struct {
  const char *format, *fields;
  double value; /* of the gap pixel */
  gboolean is_masked;
} Marking;

static const Marking as_nan = {"float32", NULL, NAN, FALSE};
static const Marking others[] = {{"uint16", "max-valid=65534.0", 65535, FALSE},
                                 {"uint32", "max-valid=60000.0", 4294967295.0, FALSE},
                                 {"float32", "max-valid=60000.0", 1e9, FALSE},
                                 {"uint16", NULL, 777, TRUE},
                                 {"float32", NULL, -777, TRUE}};

static GstPadProbeReturn add_mask(GstPad *pad, GstPadProbeInfo *info, gpointer mask) {
  info->data = gst_buffer_make_writable(info->data);
  gf_buffer_add_pixel_mask(info->data, mask);
  return GST_PAD_PROBE_OK;
}

static void mask_the_gap(Rig *rig, const Array *frames) {
  GfPixelMask *mask = gf_pixel_mask_new(frames->width, frames->height, NULL);
  mask->flags[GAP_Y * frames->width + GAP_X] = 2;
  gst_pad_add_probe(rig_pad(rig), GST_PAD_PROBE_TYPE_BUFFER, add_mask, mask,
                    (GDestroyNotify)gf_pixel_mask_unref);
}

/* With NaN wherever the caps say that there is no data. A picture gives its bytes. */
static Array *values_of(GstSample *sample) {
  const GstStructure *fields = gst_caps_get_structure(gst_sample_get_caps(sample), 0);
  if (gst_structure_has_name(fields, "video/x-raw")) {
    gpointer bytes = NULL;
    gsize size = 0;
    gst_buffer_extract_dup(gst_sample_get_buffer(sample), 0, G_MAXSIZE, &bytes, &size);
    return array_from_bytes("uint8", 1, 1, (int)size, keep(bytes, g_free));
  }
  Array *values = array_from_sample(sample);
  double max_valid = INFINITY;
  gst_structure_get_double(fields, "max-valid", &max_valid);
  for (gsize i = 0; i < array_count(values); i++)
    if (creal(values->values[i]) > max_valid)
      values->values[i] = NAN;
  return values;
}

static Array *output_for(const Subject *subject, const Array *whole, Marking marking) {
  Array *frames = array_with(array_as(whole, marking.format),
                             text("framerate=%d/1%s%s", FRAMES_A_SECOND, marking.fields ? ", " : "",
                                  marking.fields ? marking.fields : ""));
  for (int frame = 0; frame < frames->frames; frame++)
    AT(frames, frame, GAP_Y, GAP_X) = marking.value;
  Rig *rig = rig_new("%s", subject->line);
  if (marking.is_masked)
    mask_the_gap(rig, frames);
  rig_push(rig, frames);
  rig_finish(rig);
  Array *all = values_of(rig_pull_sample(rig, "out"));
  while (rig_waiting(rig) > 0)
    all = array_join(all, values_of(rig_pull_sample(rig, "out")));
  return all;
}

/* Puts a number in their place, and counts them. */
static gsize replace_nan(Array *array) {
  gsize count = 0;
  for (gsize i = 0; i < array_count(array); i++)
    if (isnan(creal(array->values[i]))) {
      array->values[i] = -1e4;
      count++;
    }
  return count;
}

static void takes_no_gap_for_data(int row) {
  const Subject *subject = &subjects[row];
  const Array *whole = stand_new(subject, (Setup){.frames = FRAMES})->frames;
  Array *expected = output_for(subject, whole, as_nan);
  gsize lost = replace_nan(expected), pixels = (gsize)whole->width * whole->height;
  fail_unless(lost <= array_count(expected) / pixels, "%s spreads one NaN to %zu samples",
              subject->line, lost);

  Array *of_zero = output_for(subject, whole, (Marking){"float32", NULL, 0, FALSE});
  fail_unless(relative_l2_error(of_zero, expected) != 0, "%s takes NaN for 0", subject->line);

  for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
    Array *got = output_for(subject, whole, others[i]);
    fail_unless_equals_uint64(replace_nan(got), lost);
    assert_close(got, expected, SINGLE_TOLERANCE);
  }
}

TEST_MAIN(FIRST_CASES(takes_no_gap_for_data, FILTERS))
