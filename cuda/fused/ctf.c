/* Phase retrieval's method=ctf, by the kernels of ctf-passes.cuh. */
#include "core/composites/retrieve.h"
#include "core/operations/raw-retrieve.h"
#include "cuda/fused/ctf-schedule.h"
#include "cuda/fused/kernel.h"
#include "cuda/toolkit/runtime.h"

#define POINTS_A_FITTER 4096

typedef struct {
  LineKernel kernels[CTF_KERNELS];
  int chunk; /* the most results at once */
  int groups, findings_each, fitters;
  gsize between, filters, holograms, meetings, findings; /* in the work area */
} FusedCtf;

/* Those of the transposed frame lie by columns. */
static void tabulate_filters(const GfJob *job) {
  const GfRetrieveSpec *spec = job->plan->spec;
  const GfRetrieveGeometry *geometry = &((const GfRetrieveParameters *)job->parameters)->geometry;
  GfCtfTables k = {.filters_span = gf_work(job, ((const FusedCtf *)job->plan->state)->filters),
                   .spec = *spec,
                   .geometry = *geometry};
  k.spec.wave.padded_width = spec->wave.padded_height;
  k.spec.wave.padded_height = spec->wave.padded_width;
  k.geometry.optics.pixel_size_x = geometry->optics.pixel_size_y;
  k.geometry.optics.pixel_size_y = geometry->optics.pixel_size_x;
  k.grid = gf_ctf_filter_grid(&k.spec.wave);
  GF_LAUNCH_WITH(job, tabulate_ctf, k);
}

static CtfArguments arguments_of(const GfJob *job) {
  const FusedCtf *fused = job->plan->state;
  const GfShape *shape = job->plan->spec;
  const GfRetrieveParameters *parameters = job->parameters;
  gboolean is_raw = shape->gaps == GF_GAPS_AFTER_FLAT_FIELD;
  gboolean will_normalize = (int)parameters->normalize == GF_UNSTATED
                                ? !is_raw && gf_format_is_integer(shape->format)
                                : parameters->normalize != GF_NORMALIZE_NONE;
  return (CtfArguments){.in = gf_span_address(job->in),
                        .between = gf_work_address(job, fused->between),
                        .out = gf_span_address(job->out),
                        .filters = gf_work_address(job, fused->filters),
                        .flat_field = gf_span_address(job->flat_field),
                        .report = gf_span_address(job->extra[GF_RETRIEVE_REPORT]),
                        .holograms = gf_work_address(job, fused->holograms),
                        .meetings = gf_work_address(job, fused->meetings),
                        .findings = gf_work_address(job, fused->findings),
                        .findings_each = fused->findings_each,
                        .normalize = parameters->normalize,
                        .only_surveys = will_normalize,
                        .beam_steps = gf_first_beam_steps(parameters->normalize),
                        .scale = is_raw ? ((const GfRawRetrieveParameters *)parameters)->scale : 1,
                        .absorption = (float)gf_absorption_of(&parameters->geometry.optics),
                        .limit = is_raw ? job->limit : parameters->limit};
}

static void filter_holograms(const GfJob *job) {
  const FusedCtf *fused = job->plan->state;
  const GfRetrieveSpec *spec = job->plan->spec;
  CtfArguments arguments = arguments_of(job);
  int a_group = fused->kernels[CTF_ROWS].layout.lines * spec->distances;
  const int lines[CTF_KERNELS] = {[CTF_ROWS] = fused->groups * a_group,
                                  [CTF_SURVEY] = arguments.beam_steps > 0 ? fused->fitters : 1,
                                  [CTF_REDO] =
                                      (int)gf_divide_up(fused->groups, CTF_GROUPS_A_REDO) * a_group,
                                  [CTF_COLUMNS] = ctf_columns(spec->wave),
                                  [CTF_ROWS_BACK] = ctf_row_pairs(spec->wave)};
  for (int i = 0; i < CTF_KERNELS; i++) {
    arguments.twiddles = fused->kernels[i].twiddles;
    (i == CTF_ROWS ? line_kernel_launch : line_kernel_launch_early)(
        job, &fused->kernels[i], lines[i],
        i == CTF_SURVEY ? job->frames : job->frames / spec->distances, &arguments);
    if (i == CTF_REDO)
      gf_job_input_is_read(job);
  }
}

static void run(const GfJob *job) {
  int chunk = ((const FusedCtf *)job->plan->state)->chunk;
  if (job->tables_are_stale)
    tabulate_filters(job);
  for (int first = 0; first * ((const GfRetrieveSpec *)job->plan->spec)->distances < job->frames;
       first += chunk) {
    GfJob part = gf_retrieving_part(job, first, chunk);
    filter_holograms(&part);
  }
}

static void lay_out_work(GfPlan *plan, FusedCtf *fused) {
  const GfRetrieveSpec *spec = plan->spec;
  LineLayout rows = fused->kernels[CTF_ROWS].layout;
  GfGrid points = gf_beam_grid(&spec->wave.shape, 1), filter = gf_ctf_filter_grid(&spec->wave);
  gsize between = sizeof(GfComplex64) * ctf_between_samples(spec->wave);
  GfShape results = {.batch = spec->wave.shape.batch / spec->distances};
  fused->chunk = gf_chunk_frames(&results, between * spec->distances, gf_chunk_bytes(plan));
  fused->groups = line_blocks(rows, ctf_row_pairs(spec->wave));
  fused->findings_each = fused->groups * rows.threads / CTF_WARP;
  /* They wait for each other, so a small GPU must hold those of several streams at once. */
  int most_fitters = CLAMP(cuda_attribute(cudaDevAttrMultiProcessorCount) / 4, 1, CTF_MOST_FITTERS);
  fused->fitters =
      MIN((int)gf_divide_up((gsize)points.width * points.height, POINTS_A_FITTER), most_fitters);

  gsize holograms = (gsize)fused->chunk * spec->distances;
  fused->between = gf_reserve_work(plan, holograms * between);
  fused->holograms = gf_reserve_work(plan, holograms * sizeof(GfHologram));
  fused->meetings = gf_reserve_work(plan, holograms * sizeof(CtfMeeting));
  fused->findings = gf_reserve_work(plan, holograms * fused->findings_each * sizeof(CtfFinding));
  fused->filters =
      gf_reserve_work(plan, sizeof(float) * filter.width * filter.height * spec->distances);
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfRetrieveSpec *spec = plan->spec;
  LineLayout layouts[CTF_KERNELS];
  if (spec->method != GF_RETRIEVAL_CTF)
    return gf_decline(error, "its three passes are for method=ctf");
  if (!ctf_schedule(spec, line_kernel_shared_limit(), layouts))
    return line_kernels_decline(spec->wave.padded_width, spec->wave.padded_height, error);

  FusedCtf *fused = plan->state = g_new0(FusedCtf, 1);
  for (int i = 0; i < CTF_KERNELS; i++)
    fused->kernels[i] = (LineKernel){.source = ctf_kernel_source(spec, i), .layout = layouts[i]};
  lay_out_work(plan, fused);
  plan->path = "fused, three passes";
  plan->overlaps = TRUE;
  plan->fills_gaps = gf_always;
  return line_kernels_build(fused->kernels, CTF_KERNELS, plan, error);
}

static void clear(gpointer state) {
  for (int i = 0; i < CTF_KERNELS; i++)
    line_kernel_clear(&((FusedCtf *)state)->kernels[i]);
}

const GfCandidate cuda_fused_ctf = {&gf_op_retrieve, "fused", GF_SINGLE, make_plan, run, clear};
