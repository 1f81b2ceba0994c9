#include "cuda/fused/sideband.h"

#include "cuda/fused/kernel.h"
#include "cuda/fused/layouts.h"
#include "cuda/fused/sideband-arguments.h"
#include "cuda/runtime.h"

/* Small frames go so many bytes at a time. A usual disc touches a quarter of them. */
#define CHUNK_BYTES ((gsize)48 << 20)

enum { ROWS_FORWARD, COLUMNS, ROWS_BACK, MOST_PASSES };

struct FusedSideband {
  const GfSidebandSpec *spec;
  LineKernel kernels[MOST_PASSES];
  int passes, chunk;
  GfComplex64 *row_factors;
  gsize band; /* an offset into the work area */
};

gboolean fused_sideband_run(const FusedSideband *fused, const GfJob *job, GError **error) {
  const GfSidebandSpec *spec = fused->spec;
  const GfSidebandParameters *parameters = job->parameters;
  SidebandArguments arguments = {.band = (GfComplex64 *)((char *)job->work + fused->band),
                                 .row_factors = fused->row_factors,
                                 .parameters = *parameters,
                                 .columns = gf_disc_side(parameters->radius, spec->shape.width),
                                 .gaps = job->gaps};
  const int lines[MOST_PASSES] = {(spec->shape.height + 1) / 2, arguments.columns,
                                  spec->shape.height};
  for (int first = 0; first < job->frames; first += fused->chunk) {
    arguments.in = (const char *)job->in + first * gf_shape_frame_bytes(&spec->shape);
    arguments.out = (GfComplex64 *)job->out + first * gf_sideband_field_pixels(spec);
    for (int i = 0; i < fused->passes; i++) {
      arguments.twiddles = fused->kernels[i].twiddles;
      if (!line_kernel_launch(&fused->kernels[i], lines[i], MIN(fused->chunk, job->frames - first),
                              &arguments, job->stream, error))
        return FALSE;
      if (i == ROWS_FORWARD && first + fused->chunk >= job->frames)
        gf_job_input_is_read(job);
    }
  }
  return TRUE;
}

static void add_pass(FusedSideband *fused, const char *step, LineLayout layout) {
  char *source = fused_sideband_source(fused->spec, step, fused->passes == COLUMNS);
  fused->kernels[fused->passes++] = (LineKernel){.source = source, .layout = layout};
}

static gboolean upload_row_factors(FusedSideband *fused, GfPlanBody *plan, GError **error) {
  int height = fused->spec->shape.height;
  double scale = 0.5 / (double)gf_shape_pixels(&fused->spec->shape);
  g_autofree GfComplex64 *factors = g_new(GfComplex64, height);
  for (int k = 0; k < height; k++) {
    double angle = -2 * G_PI * k / height;
    factors[k] = (GfComplex64){(float)(scale * cos(angle)), (float)(scale * sin(angle))};
  }
  plan->table_bytes += height * sizeof *factors;
  fused->row_factors = cuda_upload_table(factors, height * sizeof *factors, error);
  return fused->row_factors != NULL;
}

gboolean fused_sideband_plan(GfPlanBody *plan, FusedSideband **result, GError **error) {
  const GfSidebandSpec *spec = plan->spec;
  const GfShape *shape = &spec->shape;
  int shared_bytes = line_kernel_shared_limit();
  LineLayout row = {0}, column = {0};
  if (shape->precision != GF_SINGLE || gf_format_is_complex(shape->format) ||
      !line_choose_length(shape->width, FALSE, &row) ||
      !line_choose_length(shape->height, FALSE, &column) || !line_shape_rows(&row, shared_bytes) ||
      !line_shape_columns(&column, FALSE, shared_bytes))
    return TRUE;

  FusedSideband *fused = *result = g_new0(FusedSideband, 1);
  fused->spec = spec;
  gboolean crops = gf_sideband_crops(*spec);
  add_pass(fused, "transform_rows", row);
  add_pass(fused, crops ? "cut_columns" : "filter_columns", column);
  if (!crops)
    add_pass(fused, "transform_to_field", row);
  gsize frame_bytes = sizeof(GfComplex64) * band_pitch(*spec) * shape->height;
  fused->chunk = gf_chunk_frames(shape, frame_bytes, CHUNK_BYTES);
  fused->band = gf_reserve_work(plan, fused->chunk * frame_bytes);
  plan->fills_gaps = gf_always;
  plan->path = crops ? "fused, two passes, and cufft" : "fused, three passes";
  return line_kernels_build(fused->kernels, fused->passes, plan, error) &&
         upload_row_factors(fused, plan, error);
}

void fused_sideband_free(FusedSideband *fused) {
  if (!fused)
    return;
  for (int i = 0; i < fused->passes; i++)
    line_kernel_clear(&fused->kernels[i]);
  cuda_release(GF_MEMORY_DEVICE, fused->row_factors);
  g_free(fused);
}
