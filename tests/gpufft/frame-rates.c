/* What the caps say of frames that were regrouped, repeated or summed along time. */
#include "tests/support/support.h"

#define POWER "gpufft axes=time layout=centered ! gpuconvert part=intensity"
#define DOPPLER "framebatch frames=32 hop=16 ! " POWER " ! framebatch frames=8 hop=32"

static const Array *movie(int frames, const char *fields) {
  return array_with(array_random("float32", frames, 4, 6), fields);
}

/* From 25 frames a second. */
static const struct {
  const char *line;
  int frames, seconds;
} rates[] = {{"framebatch frames=4", 25, 1},
             {"framebatch frames=4 hop=1", 100, 1},
             {"framebatch frames=2 hop=5", 10, 1},
             {"framebatch frames=8 hop=4 ! gpufft axes=time", 50, 1},
             {"gpufresnel wavelength=5e-7 pixel-size=2e-6 planes=3 step=1e-6 output=amplitude "
              "! pixelstats interval=3",
              25, 1},
             {DOPPLER " ! pixelstats interval=8 cumulative=false", 25, 16}};

/* 400 more frames go in, which are 16 seconds' worth. */
static void the_rate_is_that_of_the_frames_that_come_out(int row) {
  const Array *shorter = process(movie(80, "framerate=25/1"), "%s", rates[row].line);
  const Array *longer = process(movie(480, "framerate=25/1"), "%s", rates[row].line);
  fail_unless_equals_int(longer->frames - shorter->frames,
                         16 * rates[row].frames / rates[row].seconds);
  assert_caps(longer->caps, text("framerate=%d/%d", rates[row].frames, rates[row].seconds));
}

static void power_maps_are_a_hop_apart(int row) {
  Rig *rig = rig_new(DOPPLER " ! pixelstats interval=8 cumulative=false");
  rig_push(rig, movie(64, "framerate=25/1"));
  for (guint64 i = 0; i < 3; i++)
    fail_unless_equals_uint64(GST_BUFFER_PTS(rig_pull(rig)->buffer), i * 640 * GST_MSECOND);
}

static const char *const unknown_rates[] = {"framerate=0/1", "framerate=2147483647/1"};

static void a_rate_that_no_fraction_holds_is_unknown(int row) {
  assert_caps(process(movie(4, unknown_rates[row]), "framebatch frames=2 hop=1")->caps,
              "framerate=0/1");
}

static const char *const power_maps[] = {DOPPLER " ! pixelstats",
                                         "framebatch frames=32 ! " POWER " ! pixelstats"};

static void a_power_map_is_no_spectrum(int row) {
  const Array *map = process(movie(32, "pixel-size-x=2e-6"), "%s", power_maps[row]);
  assert_caps(map->caps, "domain=space, pixel-size-x=2e-6");
  fail_if(caps_have(map->caps, "axes") || caps_have(map->caps, "layout"));
}

static void a_statistic_keeps_a_spectrum_along_x_and_y(int row) {
  const char *rest = "! gpuconvert part=intensity ! pixelstats";
  const Array *frames = movie(4, "frames-per-buffer=4");
  assert_caps(process(frames, "gpufft axes=xy-time layout=centered %s", rest)->caps,
              "domain=frequency, axes=xy, layout=centered");
  const Array *half = process(frames, "gpufft axes=xy-time layout=half %s", rest);
  assert_caps(half->caps, "domain=frequency");
  fail_if(caps_have(half->caps, "layout"));
}

TEST_MAIN(CASES(the_rate_is_that_of_the_frames_that_come_out, rates),
          CASE(power_maps_are_a_hop_apart),
          CASES(a_rate_that_no_fraction_holds_is_unknown, unknown_rates),
          CASES(a_power_map_is_no_spectrum, power_maps),
          CASE(a_statistic_keeps_a_spectrum_along_x_and_y))
