/* pixelhist's counts, which are exact. */
#include "tests/support/support.h"

static Rig *counting(int bins, double min, double max, const char *settings) {
  Rig *rig = rig_new("pixelhist bins=%d %s", bins, settings);
  g_object_set(rig_element(rig, NULL), "min", min, "max", max, NULL);
  return rig;
}

static Array *check(const Array *frames, int bins, double min, double max, const char *settings) {
  Rig *rig = counting(bins, min, max, settings);
  rig_push(rig, frames);
  rig_finish(rig);
  assert_quiet(rig);
  fail_unless_equals_int(rig_waiting(rig), 1);
  Array *got = rig_pull(rig);
  assert_same_at(got, expected_histogram(frames, bins, min, max),
                 text("%s in %d bins from %g to %g %s", frames->format, bins, min, max, settings));

  guint64 under = 0, over = 0, nan = 0;
  for (gsize i = 0; i < array_count(frames); i++) {
    under += creal(frames->values[i]) < min;
    over += creal(frames->values[i]) >= max;
    nan += isnan(creal(frames->values[i])) != 0;
  }
  fail_unless_equals_uint64(rig_stat(rig, NULL, "under"), under);
  fail_unless_equals_uint64(rig_stat(rig, NULL, "over"), over);
  fail_unless_equals_uint64(rig_stat(rig, NULL, "nan"), nan);
  fail_unless_equals_uint64(rig_stat(rig, NULL, "counted"),
                            array_count(frames) - under - over - nan);
  fail_unless_equals_uint64(rig_stat(rig, NULL, "frames"), frames->frames);
  return got;
}

static void counts_every_real_format(int row) {
  const Format *format = format_named(real_formats[row]);
  const Array *frames = array_with(array_random(format->name, 37, 5, 9), "frames-per-buffer=4");
  double least = isfinite(format->least) ? format->least : -1;
  double span = isfinite(format->least) ? format->greatest + 1 - least : 2;
  check(frames, 23, least + 0.1 * span, least + 0.83 * span, "");
  check(frames, 16, least, least + span, "");
  check(frames, 7, least - span, least + 3 * span, "");
}

static const char *const counters[] = {"uint32", "uint8", "uint16", "uint64", "float32", "float64"};

static void counts_in_every_counter(int row) {
  const Array *frames = array_uniform("uint16", 150, 7, 11, 90, 130);
  const Array *got = check(frames, 13, 100, 126, text("counter=%s", counters[row]));
  assert_caps(got->caps, text("format=%s, width=11, height=7, bins=13, min=100.0, max=126.0, "
                              "interval=0",
                              counters[row]));
  fail_unless(gst_structure_has_name(gst_caps_get_structure(got->caps, 0),
                                     "application/x-pixel-histogram"));
}

static void has_256_bins_of_uint32_by_default(int row) {
  assert_caps(process(array_zeros("uint8", 1, 1, 1), "pixelhist min=0 max=256")->caps,
              "format=uint32, bins=256");
}

static const int bin_widths[] = {41, 47, 49, 55, 98};

static void integers_on_edges_open_their_bin(int row) {
  static const char *const formats[] = {"uint16", "int32", "float32", "float64"};
  int width = bin_widths[row], bins = 200;
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    Array *ramp = array_zeros(formats[i], width * bins, 1, 1);
    for (int frame = 0; frame < ramp->frames; frame++)
      ramp->values[frame] = frame;
    const Array *got = check(array_with(ramp, "frames-per-buffer=1000"), bins, 0, width * bins, "");
    assert_same(got, array_filled("uint32", 1, 1, bins, bin_widths[row]));
  }
}

static const struct {
  int bins;
  double min, max;
} ranges[] = {{10, 0, 1},
              {7, -0.3, 0.4},
              {1000, -1e-3, 1e5},
              {50, 1e7, 1e7 + 1},
              {300, 4.2e9, 4.2e9 + 100},
              {3, -1e300, 1e300},
              {9, 1e-42, 1e-40}};

static void the_neighbours_of_an_edge_fall_on_their_sides(int row) {
  int bins = ranges[row].bins;
  double min = ranges[row].min, max = ranges[row].max;
  Array *doubles = array_zeros("float64", bins + 1, 1, 3);
  Array *floats = array_zeros("float32", bins + 1, 1, 3);
  Array *integers = array_zeros("uint32", bins + 1, 1, 3);
  for (int i = 0; i <= bins; i++)
    for (int side = -1; side <= 1; side++) {
      double edge = bin_edge(i, bins, min, max);
      float away = (float)side * INFINITY;
      AT(doubles, i, 0, side + 1) = side ? nextafter(edge, away) : edge;
      AT(floats, i, 0, side + 1) = side ? nextafterf((float)edge, away) : (float)edge;
      AT(integers, i, 0, side + 1) = CLAMP(floor(edge) + side, 0, G_MAXUINT32);
    }
  const Array *all[] = {doubles, floats, integers};
  for (int i = 0; i < 3; i++)
    check(array_with(all[i], "frames-per-buffer=100"), bins, min, max, "");
  for (int first = 0; first < 2; first++)
    check(array_crop(floats, first, 0, 2, 1), bins, min, max, "");
}

static void sorts_the_ends_infinities_and_nan(int row) {
  const double samples[] = {8, nextafterf(8, 0), INFINITY, -INFINITY, NAN, 0, -0.0, -0x1p-149};
  Array *expected = array_zeros("uint32", 1, 8, 4);
  AT(expected, 0, 1, 3) = AT(expected, 0, 5, 0) = AT(expected, 0, 6, 0) = 1;
  assert_same(check(array_row("float32", 8, samples), 4, 0, 8, ""), expected);
  assert_same(check(array_row("float64", 8, samples), 4, 0, 8, ""), expected);
}

static const struct {
  int frames, height, width, bins;
} shapes[] = {{300, 1, 1, 1},    {70, 33, 67, 120},  {40, 3, 129, 1200}, {9, 257, 1, 255},
              {30, 1, 5, 65536}, {20, 2, 37, 10000}, {600, 16, 64, 2},   {3, 512, 256, 12},
              {90, 5, 72, 120},  {90, 7, 44, 200},   {50, 3, 26, 120},   {40, 2, 40, 3000}};

static void counts_at_every_shape(int row) {
  const Array *frames = array_uniform("uint16", shapes[row].frames, shapes[row].height,
                                      shapes[row].width, 3800, 5200);
  check(array_with(frames, "frames-per-buffer=16"), shapes[row].bins, 3900, 5100, "");
  frames = array_uniform(row % 2 ? "int16" : "float32", shapes[row].frames, shapes[row].height,
                         shapes[row].width, -200, 1200);
  check(frames, shapes[row].bins, -100, 1100, "");
}

static const int batches[] = {0, 1, 2, 7, 64, 255, 256, 1000};

static void batch_never_changes_a_result(int row) {
  const Array *frames = array_uniform("uint8", 523, 3, 5, 0, 9);
  check(frames, 1, 0, 9, text("batch=%d", batches[row]));
  check(array_with(frames, "frames-per-buffer=300"), 4, 0, 8, text("batch=%d", batches[row]));
}

static const struct {
  const char *counter;
  int frames;
  double count;
} fills[] = {{"uint32", 70000, 70000},  {"uint16", 70000, 65535},
             {"uint16", 65534, 65534},  {"uint8", 70000, 255},
             {"uint8", 254, 254},       {"uint64", 70000, 70000},
             {"float64", 70000, 70000}, {"float32", 16777216 + 70000, 16777216}};

static void a_full_counter_stays_full_and_warns_once(int row) {
  Rig *rig = counting(3, 0, 3, text("counter=%s", fills[row].counter));
  const Array *ones = array_with(array_filled("uint8", 35000, 1, 1, 1), "frames-per-buffer=35000");
  for (int left = fills[row].frames; left > 0; left -= ones->frames)
    rig_push(rig, left < ones->frames ? array_frames(ones, 0, left) : ones);
  assert_same(rig_pull_all(rig, "out"), array_row("uint64", 3, (double[]){0, fills[row].count, 0}));
  fail_unless_equals_uint64(rig_stat(rig, NULL, "counted"), fills[row].frames);
  if (fills[row].count < fills[row].frames)
    assert_one_message(rig, GST_MESSAGE_WARNING, fills[row].counter);
  else
    assert_quiet(rig);
}

static void counts_only_the_region(int row) {
  const Array *frames = array_with(array_random("uint8", 20, 9, 14), "frames-per-buffer=3");
  Rig *rig = counting(8, 0, 256, "roi=3,2,7,5");
  rig_push(rig, frames);
  assert_same(rig_pull_all(rig, "out"),
              expected_histogram(array_crop(frames, 3, 2, 7, 5), 8, 0, 256));
  fail_unless_equals_int(rig_stat(rig, NULL, "counted"), 700);
}

static guint64 number_after(const char *message, const char *label) {
  assert_contains(message, label);
  return g_ascii_strtoull(strstr(message, label) + strlen(label), NULL, 10);
}

/* The refusal of a histogram of 2048x2048 pixels. */
static const char *refusal(int bins, const char *counter) {
  Rig *rig = counting(bins, 0, 1, text("counter=%s", counter));
  const Array *frame = array_with(array_zeros("uint8", 1, 1, 1), "width=2048, height=2048");
  fail_if(rig_push_buffer(rig, frame->caps, gst_buffer_new()) == GST_FLOW_OK);
  return rig_messages(rig, GST_MESSAGE_ERROR);
}

static void refuses_too_many_counts_with_what_would_fit(int row) {
  const char *message = refusal(65536, "uint64");
  assert_contains(message, "2199023255552 bytes");
  guint64 available = number_after(message, "needed and "), pixels = 2048ULL * 2048;
  guint64 fitting[] = {number_after(message, "roi=0,0,2048,") * 2048 * 65536 * 8,
                       number_after(message, "or bins=") * pixels * 8};
  for (gsize i = 0; i < G_N_ELEMENTS(fitting); i++)
    fail_unless(fitting[i] <= available && fitting[i] > available / 5, "%s", message);
  fail_if(strstr(message, "counter="), "%s", message);
  /* Four times what is free, so that uint16 would leave no room for frames. */
  int bins = (int)(4 * available / (pixels * 8));
  assert_contains(refusal(bins, "uint64"), "counter=uint8 (full at 255)");
}

static Array *read_doubles(Rig *rig, const char *property) {
  g_auto(GValue) list = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(rig_element(rig, NULL)), property, &list);
  Array *values = array_zeros("float64", 1, 1, (int)gst_value_array_get_size(&list));
  for (int i = 0; i < values->width; i++)
    values->values[i] = g_value_get_double(gst_value_array_get_value(&list, i));
  return values;
}

static void gives_edges_and_centers(int row) {
  Rig *rig = counting(4, -1, 9, "");
  assert_same(read_doubles(rig, "edges"), array_row("float64", 5, (double[]){-1, 1.5, 4, 6.5, 9}));
  assert_same(read_doubles(rig, "centers"),
              array_row("float64", 4, (double[]){0.25, 2.75, 5.25, 7.75}));
  /* Dividing first would give 3 * 0.1, which is more. */
  fail_unless(read_doubles(counting(10, 0, 1, ""), "edges")->values[3] == 0.3);
}

TEST_MAIN(CASES(counts_every_real_format, real_formats), CASES(counts_in_every_counter, counters),
          CASE(has_256_bins_of_uint32_by_default),
          CASES(integers_on_edges_open_their_bin, bin_widths),
          CASES(the_neighbours_of_an_edge_fall_on_their_sides, ranges),
          CASE(sorts_the_ends_infinities_and_nan), CASES(counts_at_every_shape, shapes),
          CASES(batch_never_changes_a_result, batches),
          CASES(a_full_counter_stays_full_and_warns_once, fills), CASE(counts_only_the_region),
          CASE(refuses_too_many_counts_with_what_would_fit), CASE(gives_edges_and_centers))
