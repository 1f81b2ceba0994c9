/* Reading real TIFF files, and those that stacksink writes. */
#include "tests/sciio/refusal.h"

static const struct {
  const char *name, *format;
  int frames;
  double page_sum;
} small_files[] = {
    {"12b-47c39b31", "uint16", 1, 32640},
    {"16b-bigendian-68f373a0", "uint16", 1, 32640},
    {"16b-lzw-68f373a0", "uint16", 1, 32640},
    {"16b-tiled-68f373a0", "uint16", 1, 32640},
    {"32f-390fe673", "float32", 1, 128},
    {"64f-deflate-fpredict-afa8560e", "float64", 1, 128},
    {"8b-bigtiff-20f3db0c", "uint8", 1, 32640},
    {"8b-multipage-adeefdcc", "uint8", 3, 32640},
    {"8b-packbits-20f3db0c", "uint8", 1, 32640},
    {"8b-palette-89b39bc3", "uint8", 1, 32640},
    {"i16-63af2488", "int16", 1, -128},
};

static void reads_small_files(int row) {
  const char *path = data_path(text("tiff/seq-1c-%s.tiff", small_files[row].name));
  const Array *got = process(NULL, "stacksrc location=%s", path);
  assert_caps(got->caps, text("format=%s, width=16, height=16", small_files[row].format));
  fail_unless_equals_int(got->frames, small_files[row].frames);
  for (int page = 0; page < got->frames; page++)
    fail_unless(cabs(array_sum(array_frames(got, page, 1)) - small_files[row].page_sum) < 1e-5);
}

static void needs_a_channel_for_colour(int row) {
  const char *path = data_path("tiff/seq-3c-8b-lzw-8743c999.tiff");
  assert_does_not_start(rig_new("stacksrc location=%s", path), "channel=0 to channel=2");
  assert_does_not_start(rig_new("stacksrc location=%s channel=3", path), "channels 0 to 2");
  for (int channel = 0; channel < 3; channel++)
    fail_unless(array_sum(process(NULL, "stacksrc location=%s channel=%d", path, channel)) ==
                32640);
}

static const struct {
  const char *name, *caps;
  double sum;
} holograms[] = {
    {"holograms/inline.tif", "format=uint16, width=1280, height=1024", 76592892},
    {"holograms/off_axis_target.tif", "format=uint8, width=1224, height=1024", 20823837},
};

static void reads_holograms(int row) {
  const Array *got = process(NULL, "stacksrc location=%s", data_path(holograms[row].name));
  assert_caps(got->caps, holograms[row].caps);
  fail_unless(array_sum(got) == holograms[row].sum);
}

static void reads_what_stacksink_writes(int row) {
  const Array *frames = array_random(all_formats[row], 5, 3, 7);
  Rig *rig = rig_new_whole("identity ! stacksink location=%s", temp_path("f.tif"));
  rig_push(rig, array_with(frames, "frames-per-buffer=2"));
  rig_finish(rig);
  const Array *got = process(NULL, "stacksrc location=%s", temp_path("f.tif"));
  assert_same(got, frames);
  fail_unless_equals_string(got->format, all_formats[row]);
}

TEST_MAIN(CASES(reads_small_files, small_files), CASE(needs_a_channel_for_colour),
          CASES(reads_holograms, holograms), CASES(reads_what_stacksink_writes, all_formats))
