/* Sweeps gpufresnel's single-precision paths over sizes, against its double-precision one, which
 * the other programs hold to the direct transform. */
#include "core/tuning.h"
#include "tests/support/support.h"

typedef struct {
  int width, height;
  int batch; /* over 1: a full buffer, and then a short one */
} Size;

/* Each size compiles kernels on CUDA, so its two sides test two lengths. */
static const Size sizes[] = {
    /* Powers of two, along each axis. */
    {32, 8192, 1},
    {8192, 32, 1},
    {64, 4096, 1},
    {4096, 64, 1},
    {128, 2048, 1},
    {2048, 128, 1},
    {256, 1024, 1},
    {1024, 256, 1},
    {512, 512, 2},
    {32, 32, 7},
    /* Cameras and detectors, with the neighbours of powers of two and with primes. */
    {1080, 255, 1},
    {257, 1080, 1},
    {1280, 129, 2},
    {127, 1280, 1},
    {1920, 257, 1},
    {255, 1920, 1},
    {2448, 63, 1},
    {65, 2448, 1},
    {2068, 33, 3},
    {97, 2068, 1},
    {2162, 37, 1},
    {48, 2162, 1},
    {2524, 101, 1},
    {33, 2524, 1},
    {4362, 35, 1},
    {41, 4362, 1},
    {511, 1025, 1},
    {1023, 513, 1},
    {2049, 49, 1},
    {60, 4099, 1},
    /* Each shape of tile, with the last ones half full. */
    {1022, 1001, 1},
    {2046, 1215, 1},
    {1536, 1125, 1},
    {1600, 1080, 1}};

static const Size thin_sizes[] = {{1, 1, 3},     {2, 1, 1},    {1, 2, 1},     {8192, 1, 1},
                                  {1, 8192, 1},  {4362, 1, 2}, {1, 2162, 2},  {31, 1024, 1},
                                  {1024, 31, 1}, {16, 16, 5},  {65536, 2, 1}, {2, 65536, 1}};

static void check(const Size *size, const char *method) {
  Optics optics = usual_optics(method);
  optics.distance = -4e-3;
  /* Of zero mean, so that no one frequency outweighs errors in the others. */
  const char *format = (size->width + size->height) % 3 ? "int16" : "complex64";
  const Array *input =
      array_with(array_random(format, 2 * size->batch - 1, size->height, size->width),
                 text("frames-per-buffer=%d", size->batch));
  const Array *single = process(input, "%s", fresnel_line(&optics));
  const Array *exact = process_in_double(input, fresnel_line(&optics));
  fail_unless_equals_string(single->format, "complex64");
  assert_close_at(single, exact, SINGLE_TOLERANCE, method);

  /* Propagation keeps the power, which two equally wrong results would not. */
  double power = creal(array_sum(array_part(input, "intensity")));
  fail_unless(cabs(array_sum(array_part(exact, "intensity")) / power - 1) < 1e-9);
}

static void fresnel_agrees_with_double(int row) {
  check(&sizes[row], "fresnel");
}

static void angular_spectrum_agrees_with_double(int row) {
  check(&sizes[row], "angular-spectrum");
}

static void thin_frames_agree_with_double(int row) {
  for (int method = 0; method < 2; method++)
    check(&thin_sizes[row], methods[method]);
}

/* Neighbouring columns are read in one load, which differs from format to format. */
static void every_real_format_agrees_with_double(int row) {
  Optics optics = usual_optics("fresnel");
  const Array *input = array_random(real_formats[row], 2, 120, 104);
  const char *lines[] = {fresnel_line(&optics), text("%s input=intensity", fresnel_line(&optics)),
                         "gpufft"};
  for (gsize i = 0; i < G_N_ELEMENTS(lines); i++)
    assert_close_at(process(input, "%s", lines[i]), process_in_double(input, lines[i]),
                    SINGLE_TOLERANCE, lines[i]);
}

/* Most of the relayed ones have more planes than slots. `more` overrides the usual step. */
static const struct {
  const char *method, *format, *more;
  int width, height, planes;
  gboolean relayed;
} stacks[] = {{"fresnel", "int16", "", 1001, 1020, 7, TRUE},
              {"fresnel", "uint16", "output=intensity", 1024, 1024, 7, TRUE},
              {"fresnel", "uint8", "output=intensity", 512, 512, 20, TRUE},
              {"fresnel", "complex64", "", 1920, 1080, 4, TRUE},
              {"angular-spectrum", "float32", "padding=reflect", 350, 500, 13, TRUE},
              /* In two parts. */
              {"fresnel", "uint16", "", 2048, 2048, 3, TRUE},
              {"angular-spectrum", "int16", "", 1200, 2000, 3, TRUE},
              /* On cuFFT, and in two passes a plane. */
              {"fresnel", "int16", "step=1e-4", 1022, 1001, 3, FALSE},
              {"fresnel", "int16", "step=1e-4", 2046, 1701, 3, FALSE}};

/* On a GPU, the third frame finds what the first has left in its work area. */
static void stacks_agree_with_double(int row) {
  Optics optics = usual_optics(stacks[row].method);
  const Array *input =
      array_random(stacks[row].format, on_cuda() ? 3 : 1, stacks[row].height, stacks[row].width);
  const char *line = text("%s planes=%d step=1e-5 %s", fresnel_line(&optics), stacks[row].planes,
                          stacks[row].more);
  Rig *rig = rig_new("%s", line);
  rig_push(rig, input);
  assert_close_at(rig_pull_all(rig, "out"), process(input, "%s precision=double", line),
                  SINGLE_TOLERANCE, line);
  fail_unless_equals_int(g_str_has_suffix(rig_stat_text(rig, NULL, "path"), "relay"),
                         on_cuda() && stacks[row].relayed);
}

#define THIN "fused-least-side=4"

/* For OpenCL's fused passes. Thin frames keep the direct transform quick. */
static const struct {
  const char *tuning, *format, *input, *padding, *output;
  int width, height, batch;
  gboolean fused;
} tuned[] = {/* Pairs of real columns, with a last work-group that is not full. */
             {"", "uint16", "field", "edge", "intensity", 50, 37, 3, TRUE},
             {THIN, "float32", "intensity", "mean", "field", 10, 1021, 2, TRUE},
             /* One column to a work-group, and so tiles of four rows. */
             {"largest-work-group=256,local-bytes=32768," THIN, "complex64", "field", "reflect",
              "field", 5, 1021, 1, TRUE},
             /* Threads that take several turns. */
             {"largest-work-group=64," THIN, "int16", "field", "none", "field", 1080, 18, 1, TRUE},
             {"fused-columns=32,fused-rows=2,fused-points=32," THIN, "int32", "field", "zero",
              "amplitude", 960, 7, 1, TRUE},
             /* The radices 25, 17 and 7, and a batch in several chunks. */
             {"cache-bytes=1200000", "uint8", "field", "none", "field", 425, 49, 5, TRUE},
             {"doubles=0," THIN, "complex128", "field", "mean", "field", 20, 9, 2, TRUE},
             /* Too long for local memory. */
             {"local-bytes=32768," THIN, "uint16", "field", "none", "field", 4096, 4, 1, FALSE}};

static void restore_tuning(gpointer unused) {
  gf_tuning_set(g_getenv("GST_GPUFFT_TUNING"), NULL);
}

static void tuned_passes_agree_with_the_direct_transform(int row) {
  if (!on_opencl())
    skip_case("only OpenCL has tuning parameters");
  fail_unless(gf_tuning_set(keep((gpointer)tuned[row].tuning, restore_tuning), NULL));
  Optics optics = usual_optics("fresnel");
  optics.input = tuned[row].input;
  optics.padding = tuned[row].padding;
  optics.output = tuned[row].output;
  /* So far that the margin is half of the side. */
  if (MAX(tuned[row].width, tuned[row].height) > 256 && !g_str_equal(optics.padding, "none"))
    optics.distance = 0.02;
  const Array *input = array_with(array_random(tuned[row].format, 2 * tuned[row].batch - 1,
                                               tuned[row].height, tuned[row].width),
                                  text("frames-per-buffer=%d", tuned[row].batch));
  Rig *rig = rig_new("%s precision=single", fresnel_line(&optics));
  rig_push(rig, input);
  const Array *got = rig_pull_all(rig, "out");
  fail_unless_equals_string(rig_stat_text(rig, NULL, "path"),
                            tuned[row].fused ? "fused, two passes" : "vkfft");
  assert_propagated(got, input, &optics);
}

TEST_MAIN(SLOW_CASES(tuned_passes_agree_with_the_direct_transform, tuned),
          SLOW_CASES(every_real_format_agrees_with_double, real_formats),
          SLOW_CASES(stacks_agree_with_double, stacks),
          SLOW_CASES(fresnel_agrees_with_double, sizes),
          SLOW_CASES(angular_spectrum_agrees_with_double, sizes),
          CASES(thin_frames_agree_with_double, thin_sizes))
