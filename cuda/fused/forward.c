#include "cuda/fused/forward.h"

#include "core/composites/fft.h"
#include "cuda/fused/forward-arguments.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/layouts.h"
#include "cuda/toolkit/runtime.h"

/* For smaller frames, the time to compile would seldom be won back. */
#define SHORTEST_SIDE 100

enum { COLUMNS, ROWS, PASSES };

typedef struct {
  LineKernel kernels[PASSES];
  int chunk;
  gsize between, weights; /* in the work area */
} FusedForward;

static gsize sample_bytes(const GfFftSpec *spec) {
  return gf_format_size(gf_complex_format(spec->shape.precision));
}

static gboolean choose_layouts(const GfFftSpec *spec, LineLayout layouts[PASSES]) {
  const GfShape *shape = &spec->shape;
  int shared_bytes = line_kernel_shared_limit();
  return MIN(shape->width, shape->height) >= SHORTEST_SIDE &&
         line_choose_length(shape->height, FALSE, &layouts[COLUMNS]) &&
         line_choose_length(shape->width, FALSE, &layouts[ROWS]) &&
         line_shape_column_pairs(&layouts[COLUMNS], gf_format_size(shape->format), shared_bytes) &&
         line_shape_rows(&layouts[ROWS], shared_bytes);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfFftSpec *spec = plan->spec;
  GfPrecision precision = spec->shape.precision;
  LineLayout layouts[PASSES] = {{.precision = precision}, {.precision = precision}};
  if (spec->inverse || spec->axes != GF_AXES_XY)
    return gf_decline(error, "it has only the forward transform along both axes");
  if (!choose_layouts(spec, layouts))
    return line_kernels_decline(spec->shape.width, spec->shape.height, error);

  FusedForward *passes = plan->state = g_new(FusedForward, 1);
  *passes = (FusedForward){
      .kernels = {{.source = fused_forward_source(spec, "columns"), .layout = layouts[COLUMNS]},
                  {.source = fused_forward_source(spec, "rows"), .layout = layouts[ROWS]}}};
  gsize bytes = sample_bytes(spec) * forward_pitch(spec->shape) * spec->shape.height;
  int chunks = spec->shape.batch / gf_chunk_frames(&spec->shape, bytes, gf_chunk_bytes(plan));
  passes->chunk = (int)gf_divide_up(spec->shape.batch, chunks);
  passes->between = gf_reserve_work(plan, passes->chunk * bytes);
  passes->weights = gf_reserve_window(plan, spec);
  plan->overlaps = TRUE;
  plan->fills_gaps = gf_always;
  plan->path = "fused, two passes";
  return line_kernels_build(passes->kernels, PASSES, plan, error);
}

static void run(const GfJob *job) {
  const GfFftSpec *spec = job->plan->spec;
  const FusedForward *passes = job->plan->state;
  gsize out_bytes = sample_bytes(spec) * gf_fft_output_width(spec) * spec->shape.height;
  ForwardArguments arguments = {.between = gf_work_address(job, passes->between),
                                .weights =
                                    gf_span_address(gf_window_weights(job, spec, passes->weights)),
                                .scale = either_real(spec->shape.precision, gf_fft_scale(spec)),
                                .gaps = gf_gap_watch(job)};
  for (int first = 0; first < job->frames; first += passes->chunk) {
    GfJob part =
        gf_job_part(job, first, passes->chunk, gf_shape_frame_bytes(&spec->shape), out_bytes);
    arguments.in = gf_span_address(part.in);
    arguments.out = gf_span_address(part.out);
    arguments.twiddles = passes->kernels[COLUMNS].twiddles;
    line_kernel_launch(job, &passes->kernels[COLUMNS], forward_columns(spec->shape), part.frames,
                       &arguments);
    gf_job_input_is_read(&part);
    arguments.twiddles = passes->kernels[ROWS].twiddles;
    line_kernel_launch_early(job, &passes->kernels[ROWS], forward_rows(spec->shape), part.frames,
                             &arguments);
  }
}

static void clear(gpointer state) {
  for (int i = 0; i < PASSES; i++)
    line_kernel_clear(&((FusedForward *)state)->kernels[i]);
}

const GfCandidate cuda_fused_fft = {&gf_op_fft, "fused", GF_UNSTATED, make_plan, run, clear};
