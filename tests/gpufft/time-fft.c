/* gpufft and gpuifft along time, and what other elements make of such spectra. */
#include "tests/support/support.h"

static const struct {
  const char *axes, *layout;
} kinds[] = {{"time", "full"},
             {"time", "centered"},
             {"xy-time", "full"},
             {"xy-time", "centered"},
             {"xy-time", "half"}};

static Array *in_one_buffer(const Array *frames) {
  return array_with(frames, text("frames-per-buffer=%d", frames->frames));
}

/* The frames become the rows of one, whose columns the direct transform knows how to do. */
static Array *expected_time_spectrum(const Array *frames, int kind, const char *norm) {
  const char *layout = kinds[kind].layout;
  if (g_str_equal(kinds[kind].axes, "xy-time"))
    frames = expected_spectrum(frames, "xy", layout, norm);
  Array *rows = array_zeros("complex128", 1, frames->frames, frames->height * frames->width);
  memcpy(rows->values, frames->values, array_count(rows) * sizeof *rows->values);
  rows = expected_spectrum(rows, "y", g_str_equal(layout, "half") ? "full" : layout, norm);
  Array *spectrum = array_as(frames, "complex128");
  memcpy(spectrum->values, rows->values, array_count(rows) * sizeof *rows->values);
  return spectrum;
}

static const char *forward_line(int kind) {
  return text("gpufft axes=%s layout=%s", kinds[kind].axes, kinds[kind].layout);
}

static const struct {
  int frames, height, width;
  const char *format, *norm;
} batches[] = {{8, 6, 10, "uint16", "backward"}, {7, 5, 13, "float64", "ortho"},
               {2, 1, 1, "float32", "forward"},  {101, 3, 1, "uint8", "backward"},
               {5, 1, 37, "int32", "ortho"},     {6, 32, 36, "int16", "forward"}};

static void goes_there_and_back(int row) {
  for (gsize i = 0; i < G_N_ELEMENTS(batches); i++) {
    const Array *frames = in_one_buffer(
        array_random(batches[i].format, batches[i].frames, batches[i].height, batches[i].width));
    const char *line = text("%s norm=%s", forward_line(row), batches[i].norm);
    const Array *got = process(frames, "%s", line);
    assert_close_at(got, expected_time_spectrum(frames, row, batches[i].norm), tolerance_of(got),
                    line);
    assert_caps(got->caps, text("domain=frequency, axes=%s, layout=%s, frames-per-buffer=%d",
                                kinds[row].axes, kinds[row].layout, frames->frames));
    const Array *back = process(frames, "%s ! gpuifft", line);
    assert_close_at(back, frames, tolerance_of(back), line);
    fail_unless_equals_int(format_is_complex(back->format),
                           !g_str_equal(kinds[row].layout, "half"));
  }
}

static void takes_every_format(int row) {
  const Array *frames = in_one_buffer(array_random(all_formats[row], 6, 3, 7));
  const Array *got = process(frames, "gpufft axes=time");
  fail_unless_equals_int(format_is_double(got->format), format_is_double(frames->format));
  assert_close(got, expected_time_spectrum(frames, 0, "backward"), tolerance_of(got));
}

static void undoes_a_bare_spectrum(int row) {
  const Array *frames = array_random("float64", 5, 4, 7);
  assert_close(process(in_one_buffer(expected_time_spectrum(frames, row, "forward")),
                       "gpuifft axes=%s layout=%s norm=forward full-width=7", kinds[row].axes,
                       kinds[row].layout),
               frames, DOUBLE_TOLERANCE);
}

static double hann(int i, int n) {
  return pow(sin(G_PI * i / n), 2);
}

static void windows_each_transformed_axis(int row) {
  const Array *frames = in_one_buffer(array_random("float64", 7, 4, 6));
  Array *windowed = array_as(frames, "float64");
  gboolean in_space = g_str_equal(kinds[row].axes, "xy-time");
  for (int t = 0; t < 7; t++)
    for (int y = 0; y < 4; y++)
      for (int x = 0; x < 6; x++)
        AT(windowed, t, y, x) *= hann(t, 7) * (in_space ? hann(y, 4) * hann(x, 6) : 1);
  assert_close(process(frames, "%s window=hann", forward_line(row)),
               expected_time_spectrum(windowed, row, "backward"), DOUBLE_TOLERANCE);
}

/* At 1000 frames a second, 32 frames have bins of 31.25 Hz. */
static void a_modulated_pixel_peaks_in_its_bin(int row) {
  Array *frames = array_filled("complex64", 48, 4, 5, 0);
  for (int t = 0; t < 48; t++) {
    AT(frames, t, 1, 2) = cexp(2 * G_PI * I * 156.25 * t / 1000);
    AT(frames, t, 3, 0) = cexp(2 * G_PI * I * -280 * t / 1000);
  }
  Rig *rig = rig_new("framebatch frames=32 hop=8 ! gpufft axes=time window=hann "
                     "! gpuconvert part=amplitude");
  rig_push(rig, array_with(frames, "framerate=1000/1, frames-per-buffer=5"));
  rig_finish(rig);
  fail_unless_equals_int(rig_waiting(rig), 3);
  for (int window = 0; window < 3; window++) {
    const Array *got = rig_pull(rig);
    fail_unless_equals_int(GST_BUFFER_OFFSET(got->buffer), 8 * window);
    fail_unless(fabs(creal(AT(got, 5, 1, 2)) - 16) < 1e-4);
    for (int bin = 0; bin < 32; bin++) {
      fail_unless(bin == 5 || creal(AT(got, bin, 1, 2)) < 8.001);
      fail_unless(bin == 32 - 9 || creal(AT(got, bin, 3, 0)) < 0.6 * creal(AT(got, 32 - 9, 3, 0)));
      fail_unless(AT(got, bin, 2, 2) == 0);
    }
  }
  assert_quiet(rig);
}

static const char *const transforms[] = {"gpufft", "gpuifft"};

static void drops_short_buffers_with_one_warning(int row) {
  Rig *rig = rig_new("%s axes=time", transforms[row]);
  rig_push(rig, array_with(array_random("float32", 11, 3, 5), "frames-per-buffer=4"));
  rig_push(rig, array_with(array_random("float32", 6, 3, 5), "frames-per-buffer=4"));
  fail_unless_equals_int(rig_pull_all(rig, "out")->frames, 12);
  assert_one_message(rig, GST_MESSAGE_WARNING, "3 frames, from frame 8 on");
  fail_unless_equals_int(rig_stat(rig, NULL, "dropped"), 5);
}

static void warns_of_single_frames(int row) {
  const Array *frames = array_random("float32", 2, 3, 5);
  Rig *rig = rig_new("gpufft axes=time");
  rig_push(rig, frames);
  assert_same(rig_pull_all(rig, "out"), frames);
  assert_one_message(rig, GST_MESSAGE_WARNING, "framebatch");
}

static void gpuconvert_changes_the_layout_along_time(int row) {
  for (int to = 0; to < (int)G_N_ELEMENTS(kinds); to++)
    for (int n = 4; n <= 5 && g_str_equal(kinds[to].axes, kinds[row].axes); n++) {
      const Array *frames = in_one_buffer(array_random("float64", n, 9 - n, n + 2));
      assert_close(
          process(frames, "%s ! gpuconvert layout=%s", forward_line(row), kinds[to].layout),
          expected_time_spectrum(frames, to, "backward"), DOUBLE_TOLERANCE);
    }
}

static void a_region_of_a_time_spectrum_is_still_one(int row) {
  const Array *frames = array_with(array_random("float32", 5, 8, 10),
                                   "frames-per-buffer=5, pixel-size-x=1e-6, pixel-size-y=1e-6");
  const char *cut = "gpuconvert roi=2,1,6,4 binning=2";
  const Array *got = process(frames, "gpufft axes=time layout=centered ! %s ! gpuifft", cut);
  assert_close(got, process(frames, "%s", cut), SINGLE_TOLERANCE);
  assert_caps(got->caps, "pixel-size-x=2e-6");
}

static void regrouping_ends_a_time_spectrum(int row) {
  const Array *frames = in_one_buffer(array_random("float32", 4, 3, 5));
  assert_caps(process(frames, "gpufft axes=time ! framebatch frames=4")->caps, "axes=time");
  fail_if(caps_have(process(frames, "gpufft axes=time ! framebatch frames=2")->caps, "axes"));
}

static const char *const refusals[][3] = {
    {"gpufft axes=time layout=half", "frames-per-buffer=2", "but axes=time"},
    {"gpufft axes=xy-time load-callback=any.cu", "frames-per-buffer=2", "not with axes=xy-time"},
    {"gpufft axes=time", "frames-per-buffer=65537", "65536"},
    {"gpufft axes=xy-time layout=half ! gpurender", "frames-per-buffer=2", "layout=centered"},
    {"gpuconvert layout=centered", "frames-per-buffer=3, domain=frequency, layout=full, axes=time",
     "A buffer of 2 frames"}};

static void refuses(int row) {
  Rig *rig = rig_new("%s", refusals[row][0]);
  rig_try_push(rig, array_with(array_random("float32", 2, 4, 4), refusals[row][1]));
  assert_one_message(rig, GST_MESSAGE_ERROR, refusals[row][2]);
}

TEST_MAIN(SLOW_CASES(goes_there_and_back, kinds), CASES(takes_every_format, all_formats),
          CASES(undoes_a_bare_spectrum, kinds), CASES(windows_each_transformed_axis, kinds),
          CASE(a_modulated_pixel_peaks_in_its_bin),
          CASES(drops_short_buffers_with_one_warning, transforms), CASE(warns_of_single_frames),
          CASES(gpuconvert_changes_the_layout_along_time, kinds),
          CASE(a_region_of_a_time_spectrum_is_still_one), CASE(regrouping_ends_a_time_spectrum),
          CASES(refuses, refusals))
