/* What marks samples as bad travels with them, through elements and into a file. */
#include "gst/gpufft/mask-meta.h"
#include "tests/support/support.h"

#define HEIGHT 2
#define WIDTH 3

static const Array *one_frame(const char *fields) {
  return array_with(array_random("uint16", 1, HEIGHT, WIDTH), fields);
}

/* `flagged` is the index of the mask's one bad pixel, or -1 for no mask. */
static void push_frame(Rig *rig, const Array *frame, gboolean is_incomplete, int flagged) {
  GstBuffer *buffer = array_to_buffer(frame);
  if (is_incomplete)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
  if (flagged >= 0) {
    g_autoptr(GfPixelMask) mask = gf_pixel_mask_new(WIDTH, HEIGHT, NULL);
    mask->flags[flagged] = 1 << flagged;
    gf_buffer_add_pixel_mask(buffer, mask);
  }
  fail_unless_equals_int(rig_push_buffer(rig, frame->caps, buffer), GST_FLOW_OK);
}

/* A letter for each buffer that waits: x if it is flagged. */
static const char *pull_flags(Rig *rig) {
  const char *flags = "";
  while (rig_waiting(rig) > 0) {
    const GstBuffer *buffer = gst_sample_get_buffer(rig_pull_sample(rig, "out"));
    flags =
        text("%s%c", flags, GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_CORRUPTED) ? 'x' : '-');
  }
  return flags;
}

static const struct {
  const char *line, *flags;
} carriers[] = {
    {"gpuconvert", "---x--"},
    {"gpufft ! gpuifft", "---x--"},
    {"gpucorrect", "---x--"},
    {"gpurender", "---x--"},
    {"framebatch frames=2", "-x-"},
    {"framebatch frames=2 hop=1", "--xx-"},
    {"framebatch frames=2 ! gpufft axes=time", "-x-"},
    {"pixelstats", "x"},
    {"pixelstats interval=2", "-xx"},
    {"pixelhist min=0 max=9 interval=2 cumulative=false", "-x-"},
};

static void keeps_the_flag_with_its_frames(int row) {
  Rig *rig = rig_new("%s", carriers[row].line);
  for (int i = 0; i < 6; i++)
    push_frame(rig, one_frame("framerate=1/1"), i == 3, -1);
  rig_finish(rig);
  fail_unless_equals_string(pull_flags(rig), carriers[row].flags);
}

static const struct {
  const char *name, *fields;
  gboolean is_incomplete;
  int flagged;
  const char *warning;
} plain_files[] = {
    {"f.npy", "max-valid=9.0", FALSE, -1, "cannot hold max-valid"},
    {"f.tif", "framerate=1/1", TRUE, -1, "cannot hold which frames are incomplete"},
    {"f.npy", "max-valid=9.0", FALSE, 1, "cannot hold max-valid, the pixel mask"},
};

static void tells_once_what_a_format_cannot_hold(int row) {
  const char *names[] = {"f.h5", plain_files[row].name};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    Rig *rig = rig_new_whole("identity ! stacksink location=%s", temp_path(names[i]));
    for (int frame = 0; frame < 3; frame++)
      push_frame(rig, one_frame(plain_files[row].fields), plain_files[row].is_incomplete,
                 plain_files[row].flagged);
    if (i == 0) {
      assert_quiet(rig);
    } else {
      assert_one_message(rig, GST_MESSAGE_WARNING, plain_files[row].warning);
      assert_one_message(rig, GST_MESSAGE_WARNING, ".h5");
    }
  }
}

#ifdef HAVE_HDF5
#include <hdf5.h>

/* As libhdf5 reads it. */
static Array *read_dataset(const char *name, const char *path, hid_t stored_type) {
  hsize_t shape[2] = {1, 1};
  hid_t file = H5Fopen(temp_path(name), H5F_ACC_RDONLY, H5P_DEFAULT);
  hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT), space = H5Dget_space(dataset);
  hid_t type = H5Dget_type(dataset);
  fail_unless(H5Tequal(type, stored_type) > 0);
  H5Sget_simple_extent_dims(space, shape + 2 - H5Sget_simple_extent_ndims(space), NULL);
  double *values = keep(g_new(double, shape[0] * shape[1]), g_free);
  fail_if(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0);
  H5Tclose(type);
  H5Sclose(space);
  H5Dclose(dataset);
  H5Fclose(file);
  return array_from_bytes("float64", 1, (int)shape[0], (int)shape[1], values);
}

static void assert_mask(const char *name, const double *flags) {
  assert_same(read_dataset(name, "/entry/instrument/detector/pixel_mask", H5T_NATIVE_UINT32),
              array_from_bytes("float64", 1, HEIGHT, WIDTH, flags));
}

static void lists_the_incomplete_frames(int row) {
  enum { FRAMES = 700 }; /* more than one chunk of flags */
  Rig *rig = rig_new_whole("framebatch frames=7 ! stacksink location=%s", temp_path("f.h5"));
  Array *expected = array_zeros("float64", 1, 1, FRAMES);
  const Array *frame = one_frame("framerate=1/1");
  for (int i = 0; i < FRAMES; i++) {
    push_frame(rig, frame, i == 1 || i == 513, -1);
    expected->values[i] = i < 7 || (i >= 511 && i < 518);
  }
  assert_same(read_dataset("f.h5", "/entry/data/frame_incomplete", H5T_NATIVE_UINT8), expected);
}

static void joins_the_masks_of_one_file(int row) {
  Rig *rig = rig_new_whole("identity ! stacksink location=%s", temp_path("f.h5"));
  push_frame(rig, one_frame("framerate=1/1"), FALSE, -1);
  push_frame(rig, one_frame("framerate=1/1"), FALSE, 1);
  assert_mask("f.h5", (double[]){0, 2, 0, 0, 0, 0});
  push_frame(rig, one_frame("framerate=1/1"), FALSE, 4);
  assert_mask("f.h5", (double[]){0, 2, 0, 0, 16, 0});
  assert_one_message(rig, GST_MESSAGE_WARNING, "The pixel mask or max-valid has changed");
}

static void starts_the_next_file_on_a_new_mask(int row) {
  Rig *rig = rig_new_whole("identity ! stacksink location=%s", temp_path("f%d.h5"));
  for (int i = 0; i < 4; i++)
    push_frame(rig, one_frame("framerate=1/1"), FALSE, i < 2 ? 1 : 4);
  assert_quiet(rig);
  assert_mask("f0.h5", (double[]){0, 2, 0, 0, 0, 0});
  assert_mask("f1.h5", (double[]){0, 0, 0, 0, 16, 0});
}

static void keeps_the_lowest_max_valid(int row) {
  Rig *rig = rig_new_whole("identity ! stacksink location=%s", temp_path("f.h5"));
  static const char *const series[] = {"framerate=0/1", "max-valid=50.0", "max-valid=90.0"};
  for (gsize i = 0; i < G_N_ELEMENTS(series); i++)
    push_frame(rig, one_frame(series[i]), FALSE, -1);
  assert_one_message(rig, GST_MESSAGE_WARNING, "keeps the lowest max-valid");
  const Array *saved = process(NULL, "stacksrc location=%s", temp_path("f.h5"));
  fail_unless_equals_int(saved->frames, 3);
  assert_caps(saved->caps, "max-valid=50.0");
}

/* As after a seek, once the end has been reached. */
static void records_on_after_it_has_described_a_file(int row) {
  Rig *rig = rig_new_whole("identity ! stacksink location=%s", temp_path("f.h5"));
  const Array *frame = one_frame("distance=0.5");
  push_frame(rig, frame, FALSE, 1);
  rig_finish(rig);
  rig_flush(rig);
  push_frame(rig, frame, FALSE, 1);
  fail_unless_equals_int(process(NULL, "stacksrc location=%s", temp_path("f.h5"))->frames, 2);
  rig_stop(rig);
  assert_mask("f.h5", (double[]){0, 2, 0, 0, 0, 0});
  assert_same(read_dataset("f.h5", "/entry/instrument/detector/distance", H5T_NATIVE_DOUBLE),
              array_from_bytes("float64", 1, 1, 1, (double[]){0.5}));
}

#define HDF5_CASES                                                                                 \
  CASE(lists_the_incomplete_frames), CASE(joins_the_masks_of_one_file),                            \
      CASE(starts_the_next_file_on_a_new_mask), CASE(keeps_the_lowest_max_valid),                  \
      CASE(records_on_after_it_has_described_a_file),
#else
#define HDF5_CASES
#endif

TEST_MAIN(HDF5_CASES CASES(keeps_the_flag_with_its_frames, carriers),
          CASES(tells_once_what_a_format_cannot_hold, plain_files))
