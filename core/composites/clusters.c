#include "core/kernels/clusters.h"

#include "core/job.h"

/* Offsets in the work area. */
typedef struct {
  gsize flags, seeds, counts;
} Work;

static int runs_a_frame(const GfShape *shape) {
  return (int)gf_divide_up(gf_shape_pixels(shape), GF_PIXELS_A_RUN);
}

static void flag_pixels(const GfJob *job, GfClustering k) {
  k.grid.width = k.width * k.height;
  if (k.levels_span.memory)
    GF_LAUNCH_WITH(job, flag_over_own_level, k);
  else
    GF_LAUNCH_WITH(job, flag_over_level, k);
}

static void draw_sums(const GfJob *job, GfClustering k) {
  GfClustering whole = k;
  whole.grid.width = k.width * k.height;
  flag_pixels(job, k);
  GF_LAUNCH_WITH(job, blank_sums, whole);
  GF_LAUNCH_WITH(job, place_sums, k);
}

static void make_list(const GfJob *job, GfClustering k, GfUint64 room) {
  flag_pixels(job, k);
  GF_LAUNCH_WITH(job, find_seeds, k);
  GfSpan tier = k.counts_span;
  for (gsize length = (gsize)k.runs * job->frames, nodes = 0; length > 1; length = nodes) {
    nodes = gf_divide_up(length, GF_COUNTS_A_NODE);
    GF_LAUNCH(job, count_seeds_before, .tier_span = tier, .grid = {(int)nodes, 1, 1, GF_UINT64},
              .length = length);
    tier = gf_span_at(tier, length * sizeof(GfUint64));
  }
  GfUint64 *total = gf_span_address(job->extra[GF_CLUSTERS_COUNT]);
  if (gf_job_download(job, total, tier, sizeof *total) && *total > 0 && *total <= room)
    GF_LAUNCH_WITH(job, list_clusters, k);
}

static void run(const GfJob *job) {
  const GfClustersSpec *spec = job->plan->spec;
  const GfClustersParameters *parameters = job->parameters;
  const GfShape *shape = &spec->shape;
  const Work *work = job->plan->state;
  GfClustering k = {.in_span = job->in,
                    .levels_span = job->extra[GF_CLUSTERS_LEVELS],
                    .flags_span = gf_work(job, work->flags),
                    .seeds_span = gf_work(job, work->seeds),
                    .counts_span = gf_work(job, work->counts),
                    .out_span = job->out,
                    .grid = {runs_a_frame(shape), 1, job->frames, shape->format},
                    .limit = parameters->limit,
                    .level = gf_level_in(shape->precision, parameters->level),
                    .first_frame = parameters->first_frame,
                    .width = shape->width,
                    .height = shape->height,
                    .size = spec->size,
                    .runs = runs_a_frame(shape)};
  if (spec->output == GF_CLUSTERS_AS_FRAMES)
    draw_sums(job, k);
  else
    make_list(job, k, parameters->room);
}

static gsize counts_in_tree(gsize runs) {
  gsize counts = 1;
  for (gsize length = runs; length > 1; length = gf_divide_up(length, GF_COUNTS_A_NODE))
    counts += length;
  return counts;
}

static gboolean make_plan(GfPlan *plan, GError **error) {
  const GfClustersSpec *spec = plan->spec;
  gsize runs = (gsize)runs_a_frame(&spec->shape) * spec->shape.batch;
  Work *work = plan->state = g_new0(Work, 1);
  work->flags = gf_reserve_work(plan, runs * GF_PIXELS_A_RUN);
  plan->overlaps = spec->output == GF_CLUSTERS_AS_FRAMES;
  plan->path = plan->overlaps ? "sums at their seeds" : "counted, then listed";
  if (spec->output == GF_CLUSTERS_AS_LIST) {
    work->seeds = gf_reserve_work(plan, runs * sizeof(GfUint64));
    work->counts = gf_reserve_work(plan, counts_in_tree(runs) * sizeof(GfUint64));
  }
  return TRUE;
}

const GfOperation gf_op_clusters = {.name = "clusters",
                                    .spec_size = sizeof(GfClustersSpec),
                                    .extras = {[GF_CLUSTERS_LEVELS] = {"levels", GF_READ},
                                               [GF_CLUSTERS_COUNT] = {"count", GF_WRITE}},
                                    .is_cheap = TRUE,
                                    .plan = make_plan,
                                    .run = run};
