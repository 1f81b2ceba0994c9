/* gpuconvert's steps, each alone and in their order. */
#include "tests/support/support.h"

static void passes_frames_on_unchanged(int row) {
  const char *fields = "frames-per-buffer=2, pixel-size-x=2e-6, pixel-size-y=3e-6, max-valid=9.0";
  const Array *input = array_with(array_random(all_formats[row], 3, 5, 7), fields);
  const Array *got = process(input, "gpuconvert");
  assert_same(got, input);
  assert_caps(got->caps, text("format=%s, %s", input->format, fields));
  assert_same(process(input, "gpuconvert roi=2,1,3,4"), array_crop(input, 2, 1, 3, 4));
}

static void converts_between_all_formats(int row) {
  const Array *input = array_as(array_uniform("uint8", 2, 3, 5, 0, 256), all_formats[row]);
  for (gsize to = 0; to < G_N_ELEMENTS(all_formats); to++) {
    gboolean needs_part = format_is_complex(input->format) && !format_is_complex(all_formats[to]);
    const Array *got = process(input, "gpuconvert part=%s format=%s", needs_part ? "real" : "all",
                               all_formats[to]);
    fail_unless_equals_string(got->format, all_formats[to]);
    assert_same(got, input);
  }
}

static void takes_every_part(int row) {
  static const char *const parts[] = {"real", "imag", "amplitude", "intensity", "phase"};
  const Array *input = array_random(all_formats[row], 2, 5, 7);
  for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
    const Array *got = process(input, "gpuconvert part=%s", parts[i]);
    fail_unless_equals_string(got->format, format_is_double(input->format) ? "float64" : "float32");
    assert_close_at(got, array_part(input, parts[i]), tolerance_of(got), parts[i]);
  }
  assert_close(process(input, "gpuconvert part=amplitude precision=double"),
               array_part(input, "amplitude"), DOUBLE_TOLERANCE);
}

static const char *const integer_formats[] = {"uint8", "uint16", "uint32", "int16", "int32"};

static void rounds_to_even_and_clamps(int row) {
  const Format *format = format_named(integer_formats[row]);
  double least = format->least, greatest = format->greatest;
  const double samples[] = {0.5, 1.5, 2.5, 2.51, -1.5, NAN, INFINITY, -INFINITY, 0x1p32, -0x1p33};
  const double marked[] = {
      0, 2, 2, 3, MAX(least, -2), greatest, greatest - 1, least, greatest - 1, least};
  const double zeroed[] = {0, 2, 2, 3, MAX(least, -2), 0, greatest, least, greatest, least};
  for (int i = 0; i < 2; i++) {
    const Array *input = array_row(i ? "float64" : "float32", 10, samples);
    assert_same(process(input, "gpuconvert format=%s", format->name),
                array_row(format->name, 10, marked));
    assert_same(process(input, "gpuconvert format=%s masked=zero", format->name),
                array_row(format->name, 10, zeroed));
  }
}

static void changing_only_the_format_loses_no_digits(int row) {
  const Array *input = array_row("uint32", 3, (double[]){16777217, 2147483647, 4294967295});
  assert_same(process(input, "gpuconvert format=float64"), input);
  assert_same(process(input, "gpuconvert format=int32"),
              array_row("int32", 3, (double[]){16777217, 2147483647, 2147483647}));
}

static void scales_and_offsets(int row) {
  const Array *input = array_random(all_formats[row], 2, 5, 7);
  const Array *got = process(input, "gpuconvert scale=-0.3 offset=1.7");
  fail_unless_equals_int(format_is_complex(got->format), format_is_complex(input->format));
  assert_close(got, array_scaled(input, -0.3, 1.7), tolerance_of(got));
}

static Array *binned(const Array *input, int side) {
  Array *means =
      array_zeros("complex128", input->frames, input->height / side, input->width / side);
  for (int frame = 0; frame < means->frames; frame++)
    for (int y = 0; y < means->height * side; y++)
      for (int x = 0; x < means->width * side; x++)
        AT(means, frame, y / side, x / side) += AT(input, frame, y, x) / (side * side);
  return means;
}

static void bins_and_drops_what_is_left_over(int row) {
  const Array *input = array_with(array_random(all_formats[row], 3, 9, 14),
                                  "frames-per-buffer=2, pixel-size-x=2e-6, pixel-size-y=3e-6");
  const Array *got = process(input, "gpuconvert binning=4");
  assert_close(got, binned(input, 4), tolerance_of(got));
  assert_caps(got->caps, "width=3, height=2, pixel-size-x=8e-6, pixel-size-y=12e-6");
}

static void bins_a_whole_large_frame_accurately(int row) {
  const Array *input = array_filled("uint16", 1, 512, 512, 60001);
  assert_close(process(input, "gpuconvert binning=512"), array_crop(input, 0, 0, 1, 1),
               SINGLE_TOLERANCE);
}

static const int spectrum_sizes[][2] = {{6, 8}, {7, 13}, {1, 5}, {5, 1}, {4, 2}};

static void changes_any_layout_to_any(int row) {
  static const char *const layouts[] = {"full", "centered", "half"};
  static const char *const all_axes[] = {"xy", "x", "y"};
  const Array *frames = array_random("float64", 2, spectrum_sizes[row][0], spectrum_sizes[row][1]);
  for (int i = 0; i < 27; i++) {
    const char *from = layouts[i % 3], *to = layouts[i / 3 % 3], *axes = all_axes[i / 9];
    if (i / 9 == 2 && (i % 3 == 2 || i / 3 % 3 == 2))
      continue;
    const char *fields = text("domain=frequency, layout=%s, axes=(string)%s, norm=ortho%s", from,
                              axes, i % 3 == 2 ? text(", full-width=%d", frames->width) : "");
    const Array *input = array_with(expected_spectrum(frames, axes, from, "ortho"), fields);
    const Array *got = process(input, "gpuconvert layout=%s", to);
    assert_close_at(got, expected_spectrum(frames, axes, to, "ortho"), DOUBLE_TOLERANCE,
                    text("%s to %s", fields, to));
    assert_caps(got->caps, text("domain=frequency, layout=%s, norm=ortho", to));
    if (i / 3 % 3 == 2)
      assert_caps(got->caps, text("full-width=%d", frames->width));
  }
}

static void centered_and_back_is_exact(int row) {
  const Array *input =
      array_with(array_random("complex64", 1, 51, 11), "domain=frequency, layout=full");
  assert_same(process(input, "gpuconvert layout=centered"), fft_shift(input, "xy"));
  assert_same(process(input, "gpuconvert layout=centered ! gpuconvert layout=full"), input);
}

static void takes_its_steps_in_order(int row) {
  const Array *input =
      array_with(array_random("complex128", 2, 11, 14), "domain=frequency, layout=full");
  Array *expected = array_crop(fft_shift(input, "xy"), 3, 1, 9, 6);
  expected = array_scaled(array_part(binned(expected, 2), "intensity"), 1000, -50);
  for (gsize i = 0; i < array_count(expected); i++)
    expected->values[i] = CLAMP(rint(creal(expected->values[i])), 0, 254);
  assert_same(process(input, "gpuconvert layout=centered roi=3,1,9,6 binning=2 part=intensity "
                             "scale=1000 offset=-50 format=uint8"),
              expected);
}

static void follows_a_new_scale_while_playing(int row) {
  const Array *input = array_random("float32", 1, 3, 4);
  Rig *rig = rig_new("gpuconvert scale=2");
  rig_push(rig, input);
  rig_set(rig, "scale", "4");
  rig_push(rig, input);
  assert_same(rig_pull_all(rig, "out"),
              array_join(array_scaled(input, 2, 0), array_scaled(input, 4, 0)));
  fail_unless_equals_uint64(rig_stat(rig, NULL, "plan-misses"), 0);
}

static void never_mirrors_an_odd_part_of_a_half_spectrum(int row) {
  const Array *input = array_random("uint16", 1, 6, 8);
  fail_if(caps_have(process(input, "gpufft layout=half ! gpuconvert part=phase")->caps, "layout"));
  assert_caps(process(input, "gpufft layout=half ! gpuconvert part=real")->caps, "layout=half");
  Rig *rig = rig_new("gpufft layout=half ! gpuconvert part=imag ! gpuconvert layout=full");
  rig_try_push(rig, input);
  assert_one_message(rig, GST_MESSAGE_ERROR, "layout=full");
}

static void states_max_valid_where_gaps_are_not_nan(int row) {
  const Array *input = array_with(array_random("uint16", 1, 2, 3), "max-valid=3000.0");
  assert_caps(process(input, "gpuconvert roi=1,0,2,2")->caps, "max-valid=3000.0");
  assert_caps(process(input, "gpuconvert format=uint32")->caps, "max-valid=4294967294.0");
  assert_caps(process(input, "gpuconvert binning=2 format=uint8")->caps, "max-valid=254.0");
  fail_if(caps_have(process(input, "gpuconvert format=uint8 masked=zero")->caps, "max-valid"));
  fail_if(caps_have(process(input, "gpuconvert scale=2 offset=1")->caps, "max-valid"));
}

TEST_MAIN(CASE(never_mirrors_an_odd_part_of_a_half_spectrum),
          CASE(states_max_valid_where_gaps_are_not_nan),
          CASES(passes_frames_on_unchanged, all_formats),
          CASES(converts_between_all_formats, all_formats), CASES(takes_every_part, all_formats),
          CASES(rounds_to_even_and_clamps, integer_formats),
          CASE(changing_only_the_format_loses_no_digits), CASES(scales_and_offsets, all_formats),
          CASES(bins_and_drops_what_is_left_over, all_formats),
          CASE(bins_a_whole_large_frame_accurately),
          CASES(changes_any_layout_to_any, spectrum_sizes), CASE(centered_and_back_is_exact),
          CASE(takes_its_steps_in_order), CASE(follows_a_new_scale_while_playing))
