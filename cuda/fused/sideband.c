#include "cuda/fused/sideband.h"

#include "core/composites/sideband.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/layouts.h"
#include "cuda/fused/sideband-arguments.h"
#include "cuda/toolkit/runtime.h"

enum { ROWS_FORWARD, COLUMNS, ROWS_BACK, MOST_PASSES };

typedef struct {
  const GfSidebandSpec *spec;
  LineKernel kernels[MOST_PASSES];
  int passes, chunk;
  void *row_factors;
  gsize band;      /* in the work area */
  GfChild inverse; /* for cropped fields, of which the passes give only the spectra */
} FusedSideband;

static gsize sample_bytes(const GfSidebandSpec *spec) {
  return gf_format_size(gf_complex_format(spec->shape.precision));
}

static void run(const GfJob *job) {
  const FusedSideband *fused = job->plan->state;
  const GfSidebandSpec *spec = fused->spec;
  const GfSidebandParameters *parameters = job->parameters;
  SidebandArguments arguments = {.band = gf_work_address(job, fused->band),
                                 .row_factors = fused->row_factors,
                                 .reference = gf_span_address(job->extra[GF_SIDEBAND_REFERENCE]),
                                 .parameters = *parameters,
                                 .columns = gf_disc_side(parameters->radius, spec->shape.width),
                                 .gaps = gf_gap_watch(job)};
  const int lines[MOST_PASSES] = {(spec->shape.height + 1) / 2, arguments.columns,
                                  spec->shape.height};
  for (int first = 0; first < job->frames; first += fused->chunk) {
    GfJob part = gf_job_part(job, first, fused->chunk, gf_shape_frame_bytes(&spec->shape),
                             sample_bytes(spec) * gf_sideband_field_pixels(spec));
    arguments.in = gf_span_address(part.in);
    arguments.out = gf_span_address(part.out);
    for (int i = 0; i < fused->passes; i++) {
      arguments.twiddles = fused->kernels[i].twiddles;
      line_kernel_launch(job, &fused->kernels[i], lines[i], part.frames, &arguments);
      if (i == ROWS_FORWARD)
        gf_job_input_is_read(&part);
    }
  }
  if (fused->inverse.plan)
    gf_discs_to_fields(job, &fused->inverse);
}

static void add_pass(FusedSideband *fused, const char *step, LineLayout layout) {
  char *source = fused_sideband_source(fused->spec, step, fused->passes == COLUMNS);
  fused->kernels[fused->passes++] = (LineKernel){.source = source, .layout = layout};
}

static gboolean upload_row_factors(FusedSideband *fused, GfPlan *plan, GError **error) {
  int height = fused->spec->shape.height;
  double scale = 0.5 / (double)gf_shape_pixels(&fused->spec->shape);
  g_autoptr(GArray) factors = g_array_new(FALSE, FALSE, sizeof(GfComplex128));
  for (int k = 0; k < height; k++) {
    double angle = -2 * G_PI * k / height;
    GfComplex128 factor = {scale * cos(angle), scale * sin(angle)};
    g_array_append_val(factors, factor);
  }
  fused->row_factors = line_table_upload(factors, plan, error);
  return fused->row_factors != NULL;
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfSidebandSpec *spec = plan->spec;
  const GfShape *shape = &spec->shape;
  int shared_bytes = line_kernel_shared_limit();
  LineLayout row = {.precision = shape->precision}, column = row;
  if (gf_format_is_complex(shape->format))
    return gf_decline(error, "it takes only real frames");
  if (!line_choose_length(shape->width, FALSE, &row) ||
      !line_choose_length(shape->height, FALSE, &column) || !line_shape_rows(&row, shared_bytes) ||
      !line_shape_columns(&column, FALSE, shared_bytes))
    return line_kernels_decline(shape->width, shape->height, error);

  FusedSideband *fused = plan->state = g_new0(FusedSideband, 1);
  fused->spec = spec;
  gboolean crops = gf_sideband_crops(*spec);
  add_pass(fused, "transform_rows", row);
  add_pass(fused, crops ? "cut_columns" : "filter_columns", column);
  if (!crops)
    add_pass(fused, "transform_to_field", row);
  gsize frame_bytes = sample_bytes(spec) * band_pitch(*spec) * shape->height;
  /* A usual disc touches a quarter of these bytes. */
  fused->chunk = gf_chunk_frames(shape, frame_bytes, 3 * gf_chunk_bytes(plan));
  plan->overlaps = TRUE;
  fused->band = gf_reserve_work(plan, fused->chunk * frame_bytes);
  plan->fills_gaps = gf_always;
  plan->path = crops ? "fused, two passes, and cufft" : "fused, three passes";
  return line_kernels_build(fused->kernels, fused->passes, plan, error) &&
         upload_row_factors(fused, plan, error) &&
         (!crops || gf_plan_discs_to_fields(plan, &fused->inverse, error));
}

static void clear(gpointer state) {
  FusedSideband *fused = state;
  for (int i = 0; i < fused->passes; i++)
    line_kernel_clear(&fused->kernels[i]);
  cuda_release(GF_MEMORY_DEVICE, fused->row_factors);
}

const GfCandidate cuda_fused_sideband = {&gf_op_sideband, "fused", GF_UNSTATED,
                                         make_plan,       run,     clear};
