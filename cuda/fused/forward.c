#include "cuda/fused/forward.h"

#include "core/operations/fft.h"
#include "cuda/fused/forward-arguments.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/layouts.h"
#include "cuda/transform.h"

/* For smaller frames, the time to compile would seldom be won back. */
#define SHORTEST_SIDE 100

enum { COLUMNS, ROWS, PASSES };

struct FusedForward {
  const GfFftSpec *spec;
  LineKernel kernels[PASSES];
  int chunk;
  gsize between; /* an offset into the work area */
};

static gboolean choose_layouts(const GfFftSpec *spec, LineLayout layouts[PASSES]) {
  const GfShape *shape = &spec->shape;
  int shared_bytes = line_kernel_shared_limit();
  return !spec->inverse && spec->axes == GF_AXES_XY && shape->precision == GF_SINGLE &&
         MIN(shape->width, shape->height) >= SHORTEST_SIDE &&
         line_choose_length(shape->height, FALSE, &layouts[COLUMNS]) &&
         line_choose_length(shape->width, FALSE, &layouts[ROWS]) &&
         line_shape_column_pairs(&layouts[COLUMNS], gf_format_size(shape->format), shared_bytes) &&
         line_shape_rows(&layouts[ROWS], shared_bytes);
}

gboolean fused_forward_plan(GfPlanBody *plan, FusedForward **result, GError **error) {
  const GfFftSpec *spec = plan->spec;
  LineLayout layouts[PASSES] = {0};
  if (!choose_layouts(spec, layouts))
    return TRUE;

  FusedForward *passes = *result = g_new(FusedForward, 1);
  *passes = (FusedForward){
      .spec = spec,
      .kernels = {{.source = fused_forward_source(spec, "columns"), .layout = layouts[COLUMNS]},
                  {.source = fused_forward_source(spec, "rows"), .layout = layouts[ROWS]}}};
  gsize bytes = sizeof(GfComplex64) * forward_pitch(spec->shape) * spec->shape.height;
  int chunks = spec->shape.batch / gf_chunk_frames(&spec->shape, bytes, CACHED_CHUNK_BYTES);
  passes->chunk = (int)gf_divide_up(spec->shape.batch, chunks);
  passes->between = gf_reserve_work(plan, passes->chunk * bytes);
  plan->fills_gaps = gf_always;
  plan->path = "fused, two passes";
  return line_kernels_build(passes->kernels, PASSES, plan, error);
}

gboolean fused_forward_run(const FusedForward *passes, const void *weights, const GfJob *job,
                           GError **error) {
  const GfFftSpec *spec = passes->spec;
  const int lines[PASSES] = {forward_columns(spec->shape), forward_rows(spec->shape)};
  gsize out_samples = (gsize)gf_fft_output_width(spec) * spec->shape.height;
  for (int first = 0; first < job->frames; first += passes->chunk)
    for (int i = 0; i < PASSES; i++) {
      ForwardArguments arguments = {.in = (const char *)job->in +
                                          first * gf_shape_frame_bytes(&spec->shape),
                                    .between = (GfComplex64 *)((char *)job->work + passes->between),
                                    .out = (GfComplex64 *)job->out + first * out_samples,
                                    .twiddles = passes->kernels[i].twiddles,
                                    .weights = weights,
                                    .scale = (float)gf_fft_scale(spec),
                                    .gaps = job->gaps};
      int frames = MIN(passes->chunk, job->frames - first);
      if (!(i == ROWS ? line_kernel_launch_early : line_kernel_launch)(
              &passes->kernels[i], lines[i], frames, &arguments, job->stream, error))
        return FALSE;
      if (i == COLUMNS && first + frames == job->frames)
        gf_job_input_is_read(job);
    }
  return TRUE;
}

void fused_forward_free(FusedForward *passes) {
  for (int i = 0; passes && i < PASSES; i++)
    line_kernel_clear(&passes->kernels[i]);
  g_free(passes);
}
