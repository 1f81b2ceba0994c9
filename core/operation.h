/* An operation, the ways to compute it, and the plan that one of them makes for a spec.
 *
 * The spec starts with a GfShape, and holds all that the plan depends on. Parameters may change
 * from run to run. Neither holds an address on the device: memory comes with the job. */
#pragma once

#include "core/block.h"

G_BEGIN_DECLS

typedef struct GfOperation GfOperation;
typedef struct GfPlan GfPlan;

#define GF_MOST_EXTRAS 5

/* One run of a plan. Frames are dense, aligned to a sample, and on a GPU to GF_GPU_ALIGNMENT. */
typedef struct GfJob {
  GfSpan in, out;               /* read, and written */
  GfSpan extra[GF_MOST_EXTRAS]; /* as the operation lists them */
  int frames;                   /* from 1 to the spec's batch */
  const void *parameters;
  /* For a run that fills gaps: what marks one, and the GfGapCounts to add to. */
  GfLimit limit;
  GfSpan gap_counts;
  GfSpan
      flat_field; /* a GfFlatField for each pixel, where the operation or its spec calls for it */

  /* The rest is filled in for the plan. */
  const GfPlan *plan;
  gpointer stream;
  /* The caller's own, kept from run to run, and zero when it is new. Tables can stay in it until
   * they are stale, as they are in the first run. */
  GfSpan work;
  gboolean tables_are_stale;
  /* Never NULL. Once it is set, launches and children do nothing, so a run need not check them. */
  GError **error;
  void (*on_input_read)(gpointer listener);
  gpointer listener;
} GfJob;

/* A way to compute an operation. */
typedef struct GfCandidate {
  const GfOperation *operation;
  const char *name; /* for the log, and for GST_GPUFFT_PLAIN */
  int precision;    /* that it was compiled for, or GF_UNSTATED */
  /* Fills in the plan, or fails with GF_ERROR_UNSUPPORTED to make way for the next candidate. */
  gboolean (*plan)(GfPlan *plan, GError **error);
  /* Queues the work on the job's stream. */
  void (*run)(const GfJob *job);
  /* Optional. Frees what the state holds, also after `plan` has failed. */
  void (*clear)(gpointer state);
} GfCandidate;

/* A candidate's file may be compiled once for each precision: see core/formulas/sample.h. */
#define GF_DECLARE_BOTH(name) extern const GfCandidate name##_single, name##_double
#define GF_IN_BOTH(name) &name##_single, &name##_double

#define gf_decline(error, ...) gf_fail(error, GF_ERROR_UNSUPPORTED, __VA_ARGS__)

typedef struct {
  const char *name;
  GfAccess access;
  gboolean is_tabulated; /* tables are stale once it has been written */
} GfExtra;

struct GfStream;

/* How a plan that is split over several devices runs. Its work is on many streams and so cannot be
 * one job's: each user has a state with streams and memory on all the devices. */
typedef struct {
  gpointer (*open)(const GfPlan *plan, GError **error);
  /* The job's memory is on the plan's own device, as `stream` is, whose work ends last. */
  gboolean (*run)(gpointer state, struct GfStream *stream, const GfJob *job, GError **error);
  /* Waits for the queued work. */
  void (*close)(gpointer state);
} GfSplitRun;

struct GfOperation {
  const char *name;
  gsize spec_size;
  gsize (*measure_spec)(const void *spec); /* in its place, for a spec that texts follow */
  gsize tabulated_size;                    /* tables are made from so much of the parameters */
  GfExtra extras[GF_MOST_EXTRAS];
  gboolean is_cheap; /* its plans are not worth a place in the cache */

  /* The plain way, from plain kernels and children, which every back end can run. It is taken
   * where the back end has no candidate that applies. NULL where only a back end can do it. */
  gboolean (*plan)(GfPlan *plan, GError **error);
  void (*run)(const GfJob *job);
  const GfSplitRun *split; /* in place of `run` */
};

/* Several threads run a plan at once, so a run does not change it. */
struct GfPlan {
  const GfOperation *operation;
  GfDevice *device;
  const void *spec;
  gsize cache_bytes; /* of the device's last cache */

  /* For the candidate to fill in. */
  gpointer state;   /* from g_malloc, and freed with the plan */
  const char *path; /* the kernels chosen, for `stats`; never freed */
  gsize table_bytes, work_bytes;
  /* Successive runs need nothing of each other, and gain from running side by side: one's kernels
   * fill the device while the other's start and end. */
  gboolean overlaps;
  gboolean gains_from_third_lane; /* two such runs still leave the device partly idle */
  /* Optional: whether a run with these parameters fills gaps by itself, as gf_op_fill would. That
   * costs next to nothing while there are none, and more than gf_op_fill where there are.
   * Such a run also does as GF_GAPS_AFTER_FLAT_FIELD says. */
  gboolean (*fills_gaps)(const void *parameters);
  /* Optional: the operation that does the same and stores a picture: see operations/drawing.h. */
  const GfOperation *drawing;

  /* private */
  GfCandidate chosen;
  gsize sums, sum_bytes; /* in the work area */
  GList *children;
  GArray *shares;       /* see core/plan.h */
  GString *passed_over; /* a line for each candidate that declined */
  int references;       /* under the cache's lock */
};

/* A `plan` for a candidate that needs no state and no work area. */
static inline gboolean gf_plan_nothing(GfPlan *plan, GError **error) {
  return TRUE;
}

static inline gboolean gf_always(const void *parameters) {
  return TRUE;
}

/* Runs with a larger work area are so long that their ends no longer matter, and do not overlap. */
#define GF_LARGEST_OVERLAPPED_WORK ((gsize)512 << 20)

/* Adds a part to the plan's work area, and returns its offset. */
static inline gsize gf_reserve_work(GfPlan *plan, gsize bytes) {
  gsize offset = plan->work_bytes;
  plan->work_bytes += gf_round_up(bytes, 256);
  return offset;
}

static inline GfSpan gf_work(const GfJob *job, gsize offset) {
  return gf_span_at(job->work, offset);
}

/* Frames that pass through the work area go so many bytes at a time, to stay in the cache beside
 * the input, the output and another run's. */
static inline gsize gf_chunk_bytes(const GfPlan *plan) {
  return plan->cache_bytes / 25 * 8;
}

/* A run on a GPU may call this once it has queued its last read of `in`. An application that
 * rewrites its input then waits for no more than that, and successive runs still overlap. */
static inline void gf_job_input_is_read(const GfJob *job) {
  if (job->on_input_read)
    job->on_input_read(job->listener);
}

/* For a back end whose memory has addresses. */

static inline void *gf_work_address(const GfJob *job, gsize offset) {
  return gf_span_address(gf_work(job, offset));
}

static inline GfGapWatch gf_gap_watch(const GfJob *job) {
  GfGapWatch watch = {job->limit, (GfGapCounts *)gf_span_address(job->gap_counts),
                      (const struct GfFlatField *)gf_span_address(job->flat_field)};
  return watch;
}

G_END_DECLS
