/* Phase retrieval's method=ctf, by the kernels of ctf-passes.cuh. */
#include "core/composites/retrieve.h"
#include "cuda/fused/kernel.h"
#include "cuda/fused/retrieval-schedule.h"

enum { ROWS_FORWARD, COLUMNS, ROWS_BACK, PASSES };

static const char *const steps[PASSES] = {"transform_contrasts", "filter_columns",
                                          "transform_to_output"};

typedef struct {
  GfRetrieving retrieving;
  LineKernel kernels[PASSES];
  gsize between; /* in the work area */
} FusedCtf;

static void filter_holograms(const GfJob *job, const GfCtf *k) {
  const FusedCtf *fused = job->plan->state;
  const GfRetrieveParameters *parameters = job->parameters;
  CtfArguments arguments = {.in = gf_span_address(job->in),
                            .between = gf_work_address(job, fused->between),
                            .out = gf_span_address(job->out),
                            .holograms = gf_span_address(k->holograms_span),
                            .filters = gf_span_address(k->filters_span),
                            .limit = parameters->limit,
                            .absorption = (float)gf_absorption_of(&parameters->geometry.optics)};
  for (int pass = 0; pass < PASSES; pass++) {
    arguments.twiddles = fused->kernels[pass].twiddles;
    (pass == ROWS_FORWARD ? line_kernel_launch : line_kernel_launch_early)(
        job, &fused->kernels[pass],
        pass == COLUMNS ? ctf_columns(k->spec.wave) : ctf_row_pairs(k->spec.wave),
        pass == ROWS_FORWARD ? job->frames : job->frames / k->spec.distances, &arguments);
    if (pass == ROWS_FORWARD)
      gf_job_input_is_read(job);
  }
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfRetrieveSpec *spec = plan->spec;
  RetrievalSchedule schedule;
  if (spec->method != GF_RETRIEVAL_CTF)
    return gf_decline(error, "its three passes are for method=ctf");
  if (!retrieval_schedule(spec, line_kernel_shared_limit(), &schedule))
    return line_kernels_decline(spec->wave.padded_width, spec->wave.padded_height, error);

  FusedCtf *fused = plan->state = g_new(FusedCtf, 1);
  *fused = (FusedCtf){.retrieving.filter_holograms = filter_holograms};
  for (int pass = 0; pass < PASSES; pass++)
    fused->kernels[pass] =
        (LineKernel){.source = ctf_pass_source(spec, steps[pass]),
                     .layout = pass == COLUMNS ? schedule.columns : schedule.rows};
  if (!gf_retrieving_plan(plan, error))
    return FALSE;
  fused->between = gf_reserve_work(plan, sizeof(GfComplex64) * ctf_between_samples(spec->wave) *
                                             fused->retrieving.chunk * spec->distances);
  plan->path = "fused, three passes";
  plan->overlaps = TRUE;
  return line_kernels_build(fused->kernels, PASSES, plan, error);
}

static void clear(gpointer state) {
  for (int pass = 0; pass < PASSES; pass++)
    line_kernel_clear(&((FusedCtf *)state)->kernels[pass]);
}

const GfCandidate cuda_fused_ctf = {&gf_op_retrieve, "fused",           GF_SINGLE,
                                    make_plan,       gf_retrieving_run, clear};
