/* What the CUDA back end compiles at run time, which needs no GPU: fused passes and callbacks. */
#include "cuda/callbacks/compile.h"
#include "cuda/fused/compile.h"
#include "cuda/fused/ctf-schedule.h"
#include "cuda/fused/forward.h"
#include "cuda/fused/layouts.h"
#include "cuda/fused/relay-schedule.h"
#include "cuda/fused/retrieval-source.h"
#include "cuda/fused/round-shape.h"
#include "cuda/fused/schedule.h"
#include "cuda/fused/sideband.h"
#include "tests/support/cases.h"

#define CACHE_BYTES ((gsize)50 << 20) /* an H100's */

/* The most that a block can have on an H100, an A100 and a desktop card. */
static const int shared_sizes[] = {232448, 166912, 101376};

static GfPropagateSpec spec_of(GfFormat format, int width, int height, GfMethod method) {
  return (GfPropagateSpec){
      .shape = {format, width, height, 1, gf_format_precision(format), GF_GAPS_OVER_LIMIT_TOO},
      .padded_width = width,
      .padded_height = height,
      .method = method};
}

static void assert_can_launch(const FusedPass *pass, int side, int shared_bytes) {
  LineLayout layout = pass->layout;
  int length = layout.outer * layout.middle * layout.inner;
  fail_unless(length == side || length >= 2 * side - 1, "%d for a side of %d", length, side);
  fail_unless(line_shared_bytes(layout) >=
              (layout.precision == GF_DOUBLE ? 16 : 8) * length * layout.lines);
  fail_unless(line_shared_bytes(layout) <= shared_bytes);
  fail_unless(layout.threads >= 32 && layout.threads <= 1024 && layout.threads % 32 == 0);
  fail_unless(layout.blocks >= 1 && layout.blocks * layout.threads <= 1536);
  fail_unless(layout.lines % 2 == 0 || !g_str_equal(pass->step, "filter_real_input"));
}

static void assert_covered(GfFormat format, int longest, int row) {
  for (int side = 32; side <= longest; side += side < 300 ? 1 : 7) {
    GfPropagateSpec spec = spec_of(format, side, side + 1, GF_METHOD_FRESNEL);
    FusedSchedule schedule = fused_schedule(&spec, shared_sizes[row], CACHE_BYTES);
    fail_unless(schedule.count == 2, "a side of %d is not covered", side);
    fail_unless(schedule.passes[0].columns != schedule.passes[1].columns);
    for (int i = 0; i < 2; i++)
      assert_can_launch(&schedule.passes[i], side + schedule.passes[i].columns, shared_sizes[row]);
  }
}

static void covers_every_camera_side_with_two_passes(int row) {
  assert_covered(GF_UINT16, 3000, row);
  assert_covered(GF_FLOAT64, 1400, row);
}

static void leaves_the_rest_to_cufft(int row) {
  GfPropagateSpec specs[] = {spec_of(GF_UINT16, 65536, 64, GF_METHOD_FRESNEL),
                             spec_of(GF_UINT16, 64, 1, GF_METHOD_FRESNEL),
                             spec_of(GF_UINT16, 2162, 64, GF_METHOD_ANGULAR_SPECTRUM),
                             spec_of(GF_FLOAT64, 64, 8192, GF_METHOD_FRESNEL)};
  for (gsize i = 0; i < G_N_ELEMENTS(specs); i++)
    fail_unless_equals_int(fused_schedule(&specs[i], shared_sizes[0], CACHE_BYTES).count, 0);
}

static const struct {
  GfFormat format;
  int width, height;
  GfMethod method;
} frames[] = {{GF_UINT16, 2068, 1080, GF_METHOD_FRESNEL},
              {GF_COMPLEX128, 33, 100, GF_METHOD_FRESNEL},
              {GF_UINT8, 2448, 256, GF_METHOD_ANGULAR_SPECTRUM},
              {GF_UINT8, 1024, 1001, GF_METHOD_FRESNEL},
              {GF_FLOAT32, 1024, 1001, GF_METHOD_ANGULAR_SPECTRUM},
              {GF_FLOAT32, 45, 64, GF_METHOD_PAGANIN},
              {GF_FLOAT64, 36, 45, GF_METHOD_FRESNEL},
              {GF_FLOAT32, 64, 45, GF_METHOD_GIVEN}};

static void assert_compiles(char *source, LineLayout layout) {
  GError *error = NULL;
  const char *code = keep(line_kernel_compile(keep(source, g_free), layout, 90, &error), g_free);
  fail_unless(code != NULL, "%s", error ? error->message : "");
  fail_unless(memcmp(code, "\177ELF", 4) == 0);
}

static void assert_all_compile(const GfPropagateSpec *spec, FusedSchedule schedule) {
  fail_unless(schedule.count >= 2);
  for (int i = 0; i < schedule.count; i++)
    assert_compiles(fused_pass_source(spec, &schedule, i), schedule.passes[i].layout);
}

static void compiles_every_pass(int row) {
  GfPropagateSpec spec =
      spec_of(frames[row].format, frames[row].width, frames[row].height, frames[row].method);
  assert_all_compile(&spec, fused_schedule(&spec, shared_sizes[0], CACHE_BYTES));
}

static const GfMethod stacked[] = {GF_METHOD_FRESNEL, GF_METHOD_PAGANIN};

static void compiles_every_plane_pass(int row) {
  GfPropagateSpec spec = spec_of(GF_UINT16, 90, 50, stacked[row]);
  assert_all_compile(&spec, fused_planes_schedule(&(GfPlanesSpec){.wave = spec}, shared_sizes[0]));
}

static gboolean schedule_relay(GfPropagateSpec wave, int shared_bytes, RelaySchedule *schedule) {
  return relay_schedule(&(GfPlanesSpec){.wave = wave}, 64, shared_bytes, CACHE_BYTES, 132,
                        schedule);
}

static const struct {
  GfFormat format;
  int width, height;
  GfMethod method;
  int parts;
} relayed[] = {{GF_UINT16, 45, 50, GF_METHOD_FRESNEL, 1},
               {GF_COMPLEX64, 1000, 300, GF_METHOD_ANGULAR_SPECTRUM, 1},
               {GF_UINT8, 2048, 2048, GF_METHOD_FRESNEL, 2}};

static void compiles_the_relay(int row) {
  GfPropagateSpec spec =
      spec_of(relayed[row].format, relayed[row].width, relayed[row].height, relayed[row].method);
  RelaySchedule schedule;
  fail_unless(schedule_relay(spec, shared_sizes[0], &schedule));
  fail_unless_equals_int(schedule.shape.parts, relayed[row].parts);
  assert_compiles(relay_source(&spec, schedule.shape), schedule.shape.columns);
}

/* A block that waited for a later one could wait for ever. */
static void assert_waits_only_for_earlier_blocks(GfPropagateSpec spec, RelaySchedule schedule) {
  int row_blocks = relay_row_blocks(spec, schedule.shape), slots = schedule.shape.slots;
  fail_unless(schedule.lag >= row_blocks);
  fail_unless(slots == 64 * schedule.shape.parts || schedule.lag <= (slots - 1) * row_blocks);
}

static void every_relay_can_run(int row) {
  int relays = 0;
  for (int width = 32; width <= 4096; width += width / 32 * 4)
    for (int height = 32; height <= 4096; height += height / 32 * 8) {
      GfPropagateSpec spec = spec_of(GF_UINT16, width, height, GF_METHOD_FRESNEL);
      RelaySchedule schedule;
      if (!schedule_relay(spec, shared_sizes[row], &schedule))
        continue;
      relays++;
      RelayShape shape = schedule.shape;
      assert_can_launch(&(FusedPass){"", TRUE, shape.columns, TRUE}, height / shape.parts,
                        shared_sizes[row]);
      assert_can_launch(&(FusedPass){"", FALSE, shape.rows, TRUE}, width, shared_sizes[row]);
      fail_unless(relay_shared_bytes(shape) <= shared_sizes[row]);
      fail_unless_equals_int(shape.columns.threads, shape.rows.threads);
      assert_waits_only_for_earlier_blocks(spec, schedule);
    }
  fail_unless(relays > 100, "%d", relays);
}

static const char *const sideband_steps[] = {"transform_rows", "filter_columns", "cut_columns",
                                             "transform_to_field"};

static void compiles_every_sideband_pass(int row) {
  GfSidebandSpec spec = {
      {GF_UINT8, 1224, 1224, 1, GF_SINGLE, GF_GAPS_OVER_LIMIT_TOO}, 1224, 1224, TRUE, TRUE};
  gboolean columns = g_str_has_suffix(sideband_steps[row], "columns");
  LineLayout layout = {0};
  fail_unless(line_choose_length(1224, FALSE, &layout));
  fail_unless(columns ? line_shape_columns(&layout, FALSE, shared_sizes[0])
                      : line_shape_rows(&layout, shared_sizes[0]));
  assert_compiles(fused_sideband_source(&spec, sideband_steps[row], columns), layout);
}

static const GfFormat forward_formats[] = {GF_UINT32, GF_COMPLEX64, GF_FLOAT64};

static void compiles_both_forward_passes(int row) {
  GfPrecision precision = gf_format_precision(forward_formats[row]);
  GfFftSpec spec = {.shape = {forward_formats[row], 120, 120, 1, precision, GF_GAPS_OVER_LIMIT_TOO},
                    .window = GF_WINDOW_HANN};
  LineLayout columns = {.precision = precision};
  fail_unless(line_choose_length(120, FALSE, &columns));
  LineLayout rows = columns;
  fail_unless(line_shape_columns(&columns, FALSE, shared_sizes[0]));
  fail_unless(line_shape_rows(&rows, shared_sizes[0]));
  assert_compiles(fused_forward_source(&spec, "columns"), columns);
  assert_compiles(fused_forward_source(&spec, "rows"), rows);
}

static void covers_the_rounds_of_every_camera_side(int row) {
  for (int side = 32; side <= 3000; side += side < 300 ? 1 : 7) {
    GfRetrieveSpec spec = {.wave =
                               spec_of(GF_UINT16, side, side + (side % 4 != 0), GF_METHOD_FRESNEL),
                           .distances = 1 + side % 2};
    RoundSchedule schedule;
    fail_unless(round_schedule(&spec, shared_sizes[row], &schedule), "%d is not covered", side);
    for (RoundKernel i = 0; i < ROUND_KERNELS; i++) {
      gboolean columns = i == MAKE_WAVES || i == IMPOSE_MODULI;
      LineLayout layout = schedule.layouts[i];
      assert_can_launch(&(FusedPass){"", columns, layout, FALSE},
                        columns ? spec.wave.padded_height : side, shared_sizes[row]);
      fail_unless(line_length(layout) ==
                  line_length(schedule.layouts[columns ? MAKE_WAVES : SEND_FIRST_TRIALS]));
    }
    fail_unless(!schedule.stages_drafts ||
                staged_shared_bytes(schedule.layouts[CONSTRAIN]) <= shared_sizes[row]);
  }
}

/* Whose trips go by transforms and by filters, in a kernel of their own and in a shared one. */
static const int staged_sizes[][2] = {{2304, 35}, {200, 35}, {1024, 1024}, {200, 200}};

static void compiles_staged_rows(int row) {
  int width = staged_sizes[row][0], height = staged_sizes[row][1];
  GfRetrieveSpec spec = {spec_of(GF_UINT16, width, height, GF_METHOD_FRESNEL),
                         GF_RETRIEVAL_ITERATIVE, GF_OBJECT_ANY, 1, FALSE};
  RoundSchedule schedule;
  fail_unless(round_schedule(&spec, shared_sizes[0], &schedule) && schedule.stages_drafts);
  fail_unless(schedule.shares_kernel == (width == height));
  assert_compiles(round_pass_source(&spec, &schedule, CONSTRAIN), schedule.layouts[CONSTRAIN]);
}

static void compiles_every_retrieval_pass(int kernel) {
  GfRetrieveSpec spec = {spec_of(GF_UINT16, 36, 35, GF_METHOD_FRESNEL), GF_RETRIEVAL_ITERATIVE,
                         GF_OBJECT_PHASE, 2, FALSE};
  RoundSchedule schedule;
  fail_unless(round_schedule(&spec, shared_sizes[0], &schedule));
  assert_compiles(round_pass_source(&spec, &schedule, kernel), schedule.layouts[kernel]);
}

static void compiles_every_ctf_kernel(int kernel) {
  GfRetrieveSpec spec = {spec_of(GF_UINT16, 36, 35, GF_METHOD_FRESNEL), GF_RETRIEVAL_CTF,
                         GF_OBJECT_PHASE, 2, FALSE};
  spec.wave.shape.gaps = GF_GAPS_AFTER_FLAT_FIELD;
  LineLayout layouts[CTF_KERNELS];
  fail_unless(ctf_schedule(&spec, shared_sizes[0], layouts));
  assert_compiles(ctf_kernel_source(&spec, kernel), layouts[kernel]);
}

#define LOAD(type, offset)                                                                         \
  "__device__ " type " load(void *in, " offset " i, void *, void *) { return ((" type              \
  " *)in)[i]; }\n"

static const struct {
  const char *source, *name, *complaint;
} callbacks[] = {
    {LOAD("cufftComplex", "size_t") "__device__ cufftCallbackLoadC d_loadCallbackPtr = load;", NULL,
     NULL},
    {"#include <cufftXt.h>\n#include <math.h>\n#define WIDTH M_PI\n#define Sample uint16_t\n" LOAD(
         "cufftComplex", "unsigned long long") "// no line end",
     "load", NULL},
    {"\n\n" LOAD("cufftComplex", "sise_t"), "load", "load-callback(3): error"},
    {LOAD("cufftComplex", "size_t"), "lod", "\"lod\" is undefined"},
    {LOAD("cufftReal", "size_t"), "load", "loads by `cufftComplex f("}};

static void compiles_callbacks_or_gives_the_log(int row) {
  struct {
    GfCallbackSpec head;
    char name[16], source[512];
  } spec = {.head.fft = {.shape = {GF_UINT16, 12, 10, 1, GF_SINGLE, GF_GAPS_NONE},
                         .layout = GF_LAYOUT_CENTERED}};
  g_strlcpy(spec.source, callbacks[row].source, sizeof spec.source);
  spec.head.source[GF_LOAD_CALLBACK] = sizeof spec.head + sizeof spec.name;
  if (callbacks[row].name) {
    g_strlcpy(spec.name, callbacks[row].name, sizeof spec.name);
    spec.head.name[GF_LOAD_CALLBACK] = sizeof spec.head;
  }
  for (int for_cufft = 0; for_cufft < 2; for_cufft++) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) code =
        for_cufft ? callbacks_compile_for_cufft(&spec.head, GF_LOAD_CALLBACK, 90, &error)
                  : callbacks_compile_as_passes(&spec.head, 90, &error);
    if (callbacks[row].complaint)
      assert_contains(error ? error->message : "", callbacks[row].complaint);
    else
      fail_unless(!error && code, "%s", error ? error->message : "");
  }
}

TEST_MAIN(CASES(compiles_callbacks_or_gives_the_log, callbacks),
          CASES(covers_every_camera_side_with_two_passes, shared_sizes),
          CASE(leaves_the_rest_to_cufft), CASES(compiles_every_pass, frames),
          CASES(compiles_every_plane_pass, stacked), CASES(compiles_the_relay, relayed),
          CASES(every_relay_can_run, shared_sizes),
          CASES(compiles_both_forward_passes, forward_formats),
          CASES(covers_the_rounds_of_every_camera_side, shared_sizes),
          CASES(compiles_staged_rows, staged_sizes),
          FIRST_CASES(compiles_every_retrieval_pass, ROUND_KERNELS),
          FIRST_CASES(compiles_every_ctf_kernel, CTF_KERNELS),
          CASES(compiles_every_sideband_pass, sideband_steps))
