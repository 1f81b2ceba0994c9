/* Point operations that ride on a transform must give what the separate elements do. An identity
 * between two elements keeps them apart. */
#include "tests/contract/dice.h"
#include "tests/support/support.h"

#define FRESNEL "gpufresnel wavelength=5e-7 pixel-size=2e-6 distance=3e-4 "
#define APART " ! identity ! "
/* So that the frames lie in our own memory, on the CPU too. */
#define COPY "gpuconvert name=copy ! "

enum { HEIGHT = 100, WIDTH = 112 };

static const char *saved(const char *name, const Array *frames) {
  npy_write(temp_path(name), frames);
  return temp_path(name);
}

typedef struct {
  const Array *raw, *corrected;
  const char *element;
} Correction;

static Correction roll_correction(const char *format, int frames, int width, gboolean has_gaps) {
  Array *dark = roll_array("float64", 1, HEIGHT, width, 5, 20);
  Array *flat = roll_array("float64", 1, HEIGHT, width, 100, 120);
  Array *raw = roll_array(format, frames, HEIGHT, width, 0, 200);
  for (int i = 0; has_gaps && i < 9; i++) {
    AT(flat, 0, 7 + i / 3, 2 + i % 3) = AT(dark, 0, 7 + i / 3, 2 + i % 3);
    AT(raw, roll(0, frames - 1), roll(0, HEIGHT - 1), roll(0, width - 1)) = 255;
  }
  Array *corrected = array_as(raw, "float64");
  for (gsize i = 0; i < array_count(raw); i++) {
    gsize pixel = i % array_count(dark);
    double sample = creal(raw->values[i]), span = creal(flat->values[pixel] - dark->values[pixel]);
    corrected->values[i] =
        sample > 250 || span == 0 ? NAN : (sample - creal(dark->values[pixel])) / span;
  }
  return (Correction){raw, corrected,
                      text("gpucorrect max-valid=250 dark=%s flat=%s", saved("dark.npy", dark),
                           saved("flat.npy", flat))};
}

/* Pictures come as their bytes, in one row. */
static Array *pull_output(Rig *rig) {
  GstSample *sample = rig_pull_sample(rig, "out");
  if (!gst_structure_has_name(gst_caps_get_structure(gst_sample_get_caps(sample), 0),
                              "video/x-raw"))
    return array_from_sample(sample);
  GstMapInfo map;
  fail_unless(gst_buffer_map(gst_sample_get_buffer(sample), &map, GST_MAP_READ));
  Array *bytes = array_from_bytes("uint8", 1, 1, (int)map.size, map.data);
  gst_buffer_unmap(gst_sample_get_buffer(sample), &map);
  return bytes;
}

static Array *finish(Rig *rig) {
  rig_finish(rig);
  Array *all = pull_output(rig);
  while (rig_waiting(rig) > 0)
    all = array_join(all, pull_output(rig));
  return all;
}

/* A last digit may tip a rare pixel over to the next level, whose colour is a few steps away. */
static void assert_agree(const Array *joined, const Array *apart) {
  if (!g_str_equal(joined->format, "uint8")) {
    assert_close(joined, apart, SINGLE_TOLERANCE);
    return;
  }
  gsize others = 0;
  fail_unless_equals_uint64(array_count(joined), array_count(apart));
  for (gsize i = 0; i < array_count(joined); i++) {
    fail_unless(cabs(joined->values[i] - apart->values[i]) <= 5);
    others += joined->values[i] != apart->values[i];
  }
  fail_unless(others <= array_count(joined) / 500, "%" G_GSIZE_FORMAT " bytes differ", others);
}

static gboolean has_fused_loads(Rig *rig, const char *element) {
  return !on_opencl() && g_str_has_prefix(rig_stat_text(rig, element, "path"), "fused");
}

#define PICTURE(settings, format) "gpurender " settings " ! video/x-raw,format=" format

static const struct {
  const char *transform, *last;
  gboolean last_rides;
} lines[] = {
    {FRESNEL "input=intensity output=amplitude padding=none", PICTURE("min=0 max=2", "GRAY8"),
     TRUE},
    {FRESNEL "padding=none", PICTURE("min=0.2 max=1.5 colormap=viridis", "RGB"), TRUE},
    {FRESNEL "method=angular-spectrum margin=14", PICTURE("part=real min=-1 max=2", "RGBx"), TRUE},
    {FRESNEL "margin=14", "gpuconvert part=intensity", TRUE},
    {FRESNEL "output=amplitude padding=none", PICTURE("", "GRAY8"), FALSE},
    {FRESNEL "padding=none", PICTURE("min=0 max=2 stretch=sqrt", "GRAY8"), FALSE},
    {FRESNEL "padding=none", "gpuconvert part=real scale=2", FALSE},
    {FRESNEL "padding=none planes=2 step=1e-4", "gpuconvert part=real", FALSE},
    {"gpufft window=hann", "gpuconvert part=amplitude", FALSE},
    {"gpusideband carrier=30,20", "gpuconvert part=real", FALSE},
};

static void random_lines_agree_joined_and_apart(int row) {
  seed_dice(test_setting("SEED", 0) + row);
  const char *format = pick("uint16 uint16 uint8 int16 float32");
  for (int has_gaps = 0; has_gaps < 2; has_gaps++) {
    Correction correction = roll_correction(format, 5, WIDTH, has_gaps);
    const Array *raw = array_with(correction.raw, text("frames-per-buffer=%d", 1 + row % 3));
    Rig *rigs[2];
    for (int is_apart = 0; is_apart < 2; is_apart++) {
      const char *links[2];
      for (int i = 0; i < 2; i++)
        links[i] = is_apart ? APART : one_in(2) ? " ! queue ! " : " ! ";
      rigs[is_apart] = rig_new(COPY "%s%s%s name=transform%s%s", correction.element, links[0],
                               lines[row].transform, links[1], lines[row].last);
      rig_push(rigs[is_apart], raw);
    }
    assert_agree(finish(rigs[0]), finish(rigs[1]));
    fail_unless_equals_uint64(rig_stat(rigs[0], "transform", "filled"),
                              rig_stat(rigs[1], "transform", "filled"));
    fail_unless_equals_uint64(rig_stat(rigs[1], "transform", "joined"), 0);
    if (has_gaps)
      continue;
    guint64 joined = has_fused_loads(rigs[0], "transform") ? 5 : 0;
    const char *last = strstr(lines[row].last, "gpurender") ? "gpurender" : NULL;
    fail_unless_equals_uint64(rig_stat(rigs[0], "transform", "joined"), joined);
    if (last)
      fail_unless_equals_uint64(rig_stat(rigs[0], last, "joined"),
                                lines[row].last_rides ? joined : 0);
  }
}

static const int widths[] = {WIDTH, 105};

static void a_joined_flat_field_follows_the_formulas(int row) {
  seed_dice(row);
  Correction correction = roll_correction("uint16", 2, widths[row], FALSE);
  Optics optics = usual_optics("fresnel");
  assert_propagated(
      process(correction.raw, COPY "%s ! %s", correction.element, fresnel_line(&optics)),
      array_as(correction.corrected, "float32"), &optics);
}

/* Each buffer is pulled before the next, so that the host has heard of the first one's gaps. */
static const char *const raw_formats[] = {"uint8", "uint16", "int16", "float32"};

static void dead_pixels_are_filled_through_the_flat_field(int row) {
  seed_dice(row);
  Correction correction = roll_correction(raw_formats[row], 2, 105, TRUE);
  Rig *rig = rig_new(COPY "%s ! " FRESNEL "margin=7 name=transform", correction.element);
  const Array *expected = process(array_as(correction.corrected, "float32"), FRESNEL "margin=7");
  for (int buffer = 0; buffer < 3; buffer++) {
    rig_push(rig, array_with(correction.raw, "frames-per-buffer=2"));
    assert_close(pull_output(rig), expected, SINGLE_TOLERANCE);
  }
  rig_finish(rig);
  guint64 gaps = 0;
  for (gsize i = 0; i < array_count(correction.corrected); i++)
    gaps += isnan(creal(correction.corrected->values[i])) != 0;
  fail_unless_equals_uint64(rig_stat(rig, "transform", "filled"), 3 * gaps);
  fail_unless_equals_uint64(rig_stat(rig, "transform", "joined"),
                            has_fused_loads(rig, "transform") ? 6 : 0);
}

static GstPadProbeReturn hold_sample(GstPad *pad, GstPadProbeInfo *info, gpointer samples) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_ptr_array_add(samples, gst_sample_new(GST_PAD_PROBE_INFO_BUFFER(info), caps, NULL, NULL));
  return GST_PAD_PROBE_OK;
}

static GPtrArray *watch(Rig *rig, const char *element) {
  GPtrArray *samples = keep(g_ptr_array_new_with_free_func((GDestroyNotify)gst_sample_unref),
                            (GDestroyNotify)g_ptr_array_unref);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(rig_element(rig, element), "src");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, hold_sample, samples, NULL);
  return samples;
}

static void the_frames_between_can_be_read_after_the_pipeline_has_gone(int row) {
  seed_dice(0);
  Correction correction = roll_correction("uint16", 1, WIDTH, FALSE);
  Optics optics = usual_optics("fresnel");
  Rig *rig = rig_new(COPY "%s ! %s ! gpuconvert part=amplitude", correction.element,
                     fresnel_line(&optics));
  GPtrArray *corrected = watch(rig, "gpucorrect"), *fields = watch(rig, "gpufresnel");
  rig_push(rig, correction.raw);
  rig_finish(rig);
  rig_destroy(rig);
  assert_propagated(array_from_sample(fields->pdata[0]), array_as(correction.corrected, "float32"),
                    &optics);
  assert_close(array_from_sample(corrected->pdata[0]), correction.corrected, SINGLE_TOLERANCE);
}

static void a_part_rides_on_any_back_end_until_it_changes(int row) {
  const Array *frame = array_random("uint16", 1, 32, 64);
  Optics optics = usual_optics("fresnel");
  const Array *field = expected_field(frame, &optics);
  Rig *rig = rig_new(COPY "%s ! gpuconvert name=last part=real", fresnel_line(&optics));
  const char *const parts[] = {"real", "real", "imag", "all", "amplitude"};
  for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
    gst_util_set_object_arg(G_OBJECT(rig_element(rig, "last")), "part", parts[i]);
    rig_push(rig, frame);
    assert_close(rig_pull(rig), array_part(field, parts[i]), 4 * SINGLE_TOLERANCE);
  }
  fail_unless_equals_uint64(rig_stat(rig, "last", "joined"), 2);
}

static void settings_may_change_under_a_joined_line(int row) {
  seed_dice(0);
  Correction correction = roll_correction("uint16", 1, WIDTH, FALSE);
  const char *const changes[][3] = {
      {"gpufresnel", "distance", "0"},  {"gpufresnel", "distance", "1e-4"},
      {"gpucorrect", "flat", ""},       {"gpurender", "max", "20"},
      {"gpucorrect", "threshold", "9"}, {"gpufresnel", "output", "intensity"}};
  Rig *rigs[2];
  for (int is_apart = 0; is_apart < 2; is_apart++) {
    const char *link = is_apart ? APART : " ! ";
    Rig *rig = rigs[is_apart] = rig_new(COPY "%s%s%s%s%s", correction.element, link,
                                        lines[0].transform, link, lines[0].last);
    rig_push(rig, correction.raw);
    for (gsize i = 0; i < G_N_ELEMENTS(changes); i++) {
      gst_util_set_object_arg(G_OBJECT(rig_element(rig, changes[i][0])), changes[i][1],
                              changes[i][2]);
      rig_push(rig, correction.raw);
    }
  }
  assert_agree(finish(rigs[0]), finish(rigs[1]));
}

static void each_device_keeps_to_the_step_that_it_planned(int row) {
  const Array *frame = array_random("uint16", 1, 32, 64);
  Optics optics = usual_optics("fresnel");
  const Array *field = expected_field(frame, &optics);
  if (!on_gpu())
    intercept_device();
  Rig *rig =
      rig_new("gpuconvert device=0,0 ! %s ! gpuconvert name=last part=real", fresnel_line(&optics));
  for (int i = 0; i < 5; i++) {
    const char *part = i == 0 ? "real" : "imag";
    gst_util_set_object_arg(G_OBJECT(rig_element(rig, "last")), "part", part);
    rig_push(rig, frame);
    assert_close(rig_pull(rig), array_part(field, part), 4 * SINGLE_TOLERANCE);
  }
}

static void a_pedestal_can_be_learned_after_a_flat_field(int row) {
  const Array *frame = array_filled("uint16", 1, 3, 5, 100);
  Rig *rig = rig_new("gpucorrect gain=%s", saved("gain.npy", array_filled("float32", 1, 3, 5, 2)));
  rig_push(rig, frame);
  assert_same(rig_pull(rig), array_scaled(frame, 0.5, 0));
  rig_set(rig, "pedestal-frames", "1");
  rig_push(rig, frame);
  rig_push(rig, array_filled("uint16", 1, 3, 5, 110));
  assert_same(rig_pull_all(rig, "out"), array_filled("float32", 1, 3, 5, 5));
}

static void the_frames_before_a_band_can_be_read_whatever_has_changed(int row) {
  const Array *frames = array_random("uint16", 16, 32, 40);
  const char *const changes[][3] = {
      {"gpufresnel", "distance", "1e-4"}, {"gpuband", "low", "0"},
      {"gpusvd", "remove", "0"},          {"gpufft", "window", "hann"},
      {"gpuband", "sides", "positive"},   {"gpuband", "precision", "double"}};
  const char *const elements[] = {"gpufresnel", "gpusvd", "gpufft", "gpuband"};
  GPtrArray *seen[2][G_N_ELEMENTS(elements)];
  for (int is_apart = 0; is_apart < 2; is_apart++) {
    const char *link = is_apart ? APART : " ! ";
    Rig *rig = rig_new("framebatch frames=16 ! " FRESNEL
                       "padding=none%sgpusvd%sgpufft axes=time%sgpuband low=0.2",
                       link, link, link);
    for (gsize i = 0; i < G_N_ELEMENTS(elements); i++)
      seen[is_apart][i] = watch(rig, elements[i]);
    rig_push(rig, frames);
    for (gsize i = 0; i < G_N_ELEMENTS(changes); i++) {
      gst_util_set_object_arg(G_OBJECT(rig_element(rig, changes[i][0])), changes[i][1],
                              changes[i][2]);
      rig_push(rig, frames);
    }
    rig_finish(rig);
    gboolean joins = !is_apart && g_str_equal(rig_stat_text(rig, "gpufft", "path"), "short");
    fail_unless_equals_uint64(rig_stat(rig, "gpuband", "joined"), joins ? 6 * 16 : 0);
    rig_destroy(rig);
  }
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    fail_unless_equals_int(seen[0][i]->len, G_N_ELEMENTS(changes) + 1);
    for (guint j = 0; j < seen[0][i]->len; j++)
      assert_close(array_from_sample(seen[0][i]->pdata[j]), array_from_sample(seen[1][i]->pdata[j]),
                   10 * SINGLE_TOLERANCE);
  }
}

TEST_MAIN(CASE(each_device_keeps_to_the_step_that_it_planned),
          CASE(a_pedestal_can_be_learned_after_a_flat_field),
          SLOW_CASES(random_lines_agree_joined_and_apart, lines),
          CASES(a_joined_flat_field_follows_the_formulas, widths),
          CASES(dead_pixels_are_filled_through_the_flat_field, raw_formats),
          CASE(the_frames_between_can_be_read_after_the_pipeline_has_gone),
          CASE(the_frames_before_a_band_can_be_read_whatever_has_changed),
          CASE(a_part_rides_on_any_back_end_until_it_changes),
          CASE(settings_may_change_under_a_joined_line))
