/* The process's plan cache: for each device, a list of plans with the most recently used first.
 *
 * GST_GPUFFT_PLAN_CACHE_SIZE (16) and GST_GPUFFT_PLAN_CACHE_BYTES (-1) give each list's first
 * limits. 0 turns caching off, and -1 lifts a limit. */
#pragma once

#include "core/device.h"
#include "core/shape.h"

G_BEGIN_DECLS

typedef struct {
  GfPlanBody body;
  GfDevice *device;
  GfOperationId id;
  const GfOperation *operation;
  gpointer key; /* the spec, which other threads compare while `body` is being filled in */
  gsize spec_size;
  int references; /* private, under the cache's lock */
} GfPlan;

typedef enum { GF_PLAN_HIT, GF_PLAN_MISS, GF_PLAN_TRIVIAL } GfPlanOrigin;

/* `spec` starts with a GfShape. Of two threads that want one plan, one makes it and the other
 * waits; no thread waits for another's shape. */
GfPlan *gf_plan_get(GfDevice *device, GfOperationId id, const void *spec, gsize spec_size,
                    GfPlanOrigin *origin, GError **error);
/* Call it once the plan's queued work is done. Eviction never frees a plan that is held. */
void gf_plan_unref(GfPlan *plan);
gboolean gf_plan_matches(const GfPlan *plan, GfOperationId id, const void *spec, gsize spec_size);

typedef struct {
  gint64 max_plans, max_bytes;
  guint64 plans, bytes; /* a plan's bytes are its tables and the work area that running it takes */
  guint64 hits, misses, evictions;
} GfPlanCacheStats;

GfPlanCacheStats gf_plan_cache_stats(GfDevice *device);
#define GF_SAME_LIMIT G_MININT64
/* Evicts at once what no longer fits. */
void gf_plan_cache_set_limits(GfDevice *device, gint64 max_plans, gint64 max_bytes);
/* Also zeroes the counts, as CuPy's cache does. */
void gf_plan_cache_clear(GfDevice *device);
/* Evicts the plans that nobody holds. */
void gf_plan_cache_drop_idle(GfDevice *device);

typedef struct {
  const char *operation, *path;
  const GfShape *shape;
  gsize bytes;
} GfPlanEntry;

/* In order, with the cache locked. */
typedef void (*GfPlanVisitor)(const GfPlanEntry *entry, gpointer data);
void gf_plan_cache_visit(GfDevice *device, GfPlanVisitor visit, gpointer data);
/* The figures, and a line for each entry in order. */
char *gf_plan_cache_describe(GfDevice *device);

G_END_DECLS
