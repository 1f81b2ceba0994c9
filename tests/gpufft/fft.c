/* gpufft against the direct transform. */
#include "tests/support/support.h"

static const char *const layouts[] = {"full", "centered", "half"};
static const char *const norms[] = {"backward", "ortho", "forward"};
static const char *const all_axes[] = {"xy", "x", "y"};

static void takes_every_format_and_precision(int row) {
  static const char *const precisions[] = {"auto", "single", "double"};
  const Array *input = array_random(all_formats[row], 2, 12, 10);
  for (int i = 0; i < 3; i++) {
    gboolean is_double = i == 2 || (i == 0 && format_is_double(input->format));
    const Array *got = process(input, "gpufft precision=%s", precisions[i]);
    fail_unless_equals_string(got->format, is_double ? "complex128" : "complex64");
    assert_close(got, dft(input, "xy"), tolerance_of(got));
  }
}

static void check_layouts(const Array *input, const char *axes, const char *norm) {
  gboolean has_half = !format_is_complex(input->format) && strchr(axes, 'x');
  for (int i = 0; i < 2 + has_half; i++) {
    const char *line = text("gpufft layout=%s axes=%s norm=%s", layouts[i], axes, norm);
    const Array *got = process(input, "%s", line);
    assert_close_at(got, expected_spectrum(input, axes, layouts[i], norm), tolerance_of(got), line);
    assert_caps(got->caps, text("domain=frequency, layout=%s, axes=(string)%s, norm=%s", layouts[i],
                                axes, norm));
    if (i == 2)
      assert_caps(got->caps, text("full-width=%d", input->width));
  }
}

static const struct {
  const char *format;
  int height, width;
} mixes[] = {{"uint16", 6, 8}, {"complex64", 7, 10}, {"float64", 9, 13}, {"complex128", 4, 5}};

static void crosses_layouts_axes_and_norms(int row) {
  const Array *input = array_random(mixes[row].format, 5, mixes[row].height, mixes[row].width);
  for (int axes = 0; axes < 3; axes++)
    for (int norm = 0; norm < 3; norm++)
      check_layouts(array_with(input, "frames-per-buffer=3"), all_axes[axes], norms[norm]);
}

static const int sizes[][2] = {{1, 1},    {1, 2},    {2, 1},    {1, 17},   {17, 1},
                               {11, 11},  {51, 51},  {48, 80},  {64, 128}, {97, 101},
                               {2, 2524}, {2162, 2}, {1, 4362}, {4362, 1}};

static void is_accurate_at_every_size(int row) {
  static const char *const formats[] = {"float32", "float64"};
  for (int i = 0; i < 2; i++)
    check_layouts(array_random(formats[i], 1, sizes[row][0], sizes[row][1]), "xy", "backward");
}

/* Frames large enough for the fused passes on CUDA, whose sides test two lengths at once. */
static const struct {
  const char *format, *settings;
  int width, height, batch;
} large_frames[] = {{"int16", "layout=full", 128, 4096, 1},
                    {"uint16", "layout=half", 4096, 128, 1},
                    {"uint8", "layout=centered window=hann", 2048, 256, 1},
                    {"int16", "layout=half norm=ortho", 256, 2048, 2},
                    {"uint16", "layout=centered", 250, 2160, 2},
                    {"uint8", "layout=half", 135, 1536, 3},
                    {"uint16", "layout=full", 102, 3072, 1},
                    {"float32", "layout=full", 1024, 512, 1},
                    {"int32", "layout=centered", 125, 1080, 3},
                    {"float32", "layout=half window=blackman", 135, 225, 4},
                    {"float64", "layout=full norm=forward", 2448, 105, 1},
                    {"uint32", "layout=half", 1920, 100, 1},
                    {"int16", "layout=centered", 1023, 1025, 1},
                    {"int16", "layout=half", 2162, 101, 1},
                    {"complex64", "layout=full", 2048, 256, 1},
                    {"complex64", "layout=centered window=hann", 135, 1536, 3},
                    {"complex64", "layout=full norm=ortho", 250, 4096, 2},
                    {"complex128", "layout=centered", 1023, 105, 1}};

static void large_frames_agree_with_double(int row) {
  int batch = large_frames[row].batch;
  const Array *input = array_with(array_random(large_frames[row].format, 2 * batch - 1,
                                               large_frames[row].height, large_frames[row].width),
                                  text("frames-per-buffer=%d", batch));
  assert_close(process(input, "gpufft precision=single %s", large_frames[row].settings),
               process_in_double(input, text("gpufft %s", large_frames[row].settings)),
               SINGLE_TOLERANCE);
}

static void centres_zero_frequency_at_half_the_side(int row) {
  Array *peak = array_zeros("complex64", 1, 11, 6);
  AT(peak, 0, 5, 3) = 66;
  assert_close(process(array_filled("uint8", 1, 11, 6, 1), "gpufft layout=centered"), peak,
               SINGLE_TOLERANCE);
}

static const char *const windows[] = {"hann", "hamming", "blackman"};

static void check_window(int window, const Array *input, const char *axes, const char *layout) {
  const Array *weighted = expected_windowing(input, windows[window], axes);
  const char *line = text("gpufft window=%s axes=%s layout=%s", windows[window], axes, layout);
  const Array *got = process(array_with(input, "frames-per-buffer=2"), "%s", line);
  assert_close_at(got, expected_spectrum(weighted, axes, layout, "backward"), tolerance_of(got),
                  line);
}

static void windows_each_transformed_axis(int row) {
  for (int axes = 0; axes < 3; axes++) {
    check_window(row, array_random("complex64", 3, 9, 12), all_axes[axes], "full");
    check_window(row, array_random("float64", 3, 8, 7), all_axes[axes], "centered");
  }
  check_window(row, array_random("uint16", 3, 9, 12), "xy", "half");
  check_window(row, array_random("float32", 1, 1, 12), "xy", "full");
  check_window(row, array_random("float32", 1, 12, 1), "xy", "full");
}

static void auto_layout_follows_downstream(int row) {
  const Array *input = array_random("uint16", 1, 6, 13);
  assert_close(process(input, "gpufft ! video/x-sciframe,layout=%s", layouts[row]),
               expected_spectrum(input, "xy", layouts[row], "backward"), SINGLE_TOLERANCE);
}

static void states_what_it_knows(int row) {
  const char *kept = "framerate=25/1, frames-per-buffer=2, pixel-size-x=2e-6, pixel-size-y=3e-6";
  const Array *input = array_with(array_random("uint16", 2, 6, 8), kept);
  const Array *got = process(array_with(input, "max-valid=4000.0"), "gpufft");
  assert_caps(got->caps, kept);
  assert_caps(got->caps, "format=complex64, domain=frequency, layout=full, norm=backward, axes=xy");
  fail_if(caps_have(got->caps, "max-valid"), "A limit on raw samples is none on a spectrum");
}

static void follows_a_new_window_while_playing(int row) {
  const Array *ones = array_filled("float32", 1, 1, 4, 1);
  Rig *rig = rig_new("gpufft");
  rig_push(rig, ones);
  rig_set(rig, "window", "hann");
  rig_push(rig, ones);
  assert_close(rig_pull(rig), array_row("float32", 4, (double[]){4, 0, 0, 0}), SINGLE_TOLERANCE);
  assert_close(rig_pull(rig), array_row("float32", 4, (double[]){2, -1, 0, -1}), SINGLE_TOLERANCE);
}

static void a_nan_frame_harms_no_other(int row) {
  Array *input = array_with(array_random("float32", 4, 6, 8), "frames-per-buffer=2");
  for (int i = 0; i < 6 * 8; i++)
    input->values[i] = NAN;
  const Array *got = process(input, "gpufft layout=%s", layouts[row]);
  fail_unless(isnan(creal(array_sum(array_frames(got, 0, 1)))));
  assert_close(array_frames(got, 1, 3),
               expected_spectrum(array_frames(input, 1, 3), "xy", layouts[row], "backward"),
               SINGLE_TOLERANCE);
}

TEST_MAIN(CASES(takes_every_format_and_precision, all_formats),
          CASES(crosses_layouts_axes_and_norms, mixes),
          SLOW_CASES(is_accurate_at_every_size, sizes),
          SLOW_CASES(large_frames_agree_with_double, large_frames),
          CASE(centres_zero_frequency_at_half_the_side),
          CASES(windows_each_transformed_axis, windows),
          CASES(auto_layout_follows_downstream, layouts), CASE(states_what_it_knows),
          CASE(follows_a_new_window_while_playing), CASES(a_nan_frame_harms_no_other, layouts))
