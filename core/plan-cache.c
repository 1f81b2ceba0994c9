#include "core/plan-cache.h"

#include "core/frame.h"

#define DEFAULT_MAX_PLANS 16

typedef struct {
  GQueue plans;   /* each holds a reference */
  GList *pending; /* being made */
  GfPlanCacheStats stats;
  GError *bad_variable;
} Cache;

/* Never held while a plan is made or destroyed. */
static GMutex lock;
static GCond planned;
static GHashTable *caches;

static void read_limit(const char *variable, gint64 *limit, GError **error) {
  const char *text = g_getenv(variable);
  if (text && *text && !g_ascii_string_to_signed(text, 10, -1, G_MAXINT64, limit, NULL) && !*error)
    g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS,
                "%s=%s must be a whole number: a limit, 0 for no caching, or -1 for no limit",
                variable, text);
}

static Cache *lock_cache(GfDevice *device) {
  g_mutex_lock(&lock);
  if (!caches)
    caches = g_hash_table_new(NULL, NULL);
  Cache *cache = g_hash_table_lookup(caches, device);
  if (!cache) {
    cache = g_new0(Cache, 1);
    cache->stats = (GfPlanCacheStats){.max_plans = DEFAULT_MAX_PLANS, .max_bytes = -1};
    read_limit("GST_GPUFFT_PLAN_CACHE_SIZE", &cache->stats.max_plans, &cache->bad_variable);
    read_limit("GST_GPUFFT_PLAN_CACHE_BYTES", &cache->stats.max_bytes, &cache->bad_variable);
    g_hash_table_insert(caches, device, cache);
  }
  return cache;
}

static void unlock_and_release(GList *evicted) {
  g_mutex_unlock(&lock);
  g_list_free_full(evicted, (GDestroyNotify)gf_plan_unref);
}

static gsize plan_bytes(const GfPlan *plan) {
  return plan->body.table_bytes + plan->body.work_bytes;
}

static gboolean within_limits(const Cache *cache, guint64 plans, guint64 bytes) {
  /* As unsigned, -1 is no limit. */
  return plans <= (guint64)cache->stats.max_plans && bytes <= (guint64)cache->stats.max_bytes &&
         (plans == 0 || cache->stats.max_bytes != 0);
}

static GList *evict(Cache *cache, GList *link, GList *evicted) {
  g_queue_unlink(&cache->plans, link);
  cache->stats.plans--;
  cache->stats.bytes -= plan_bytes(link->data);
  cache->stats.evictions++;
  return g_list_concat(link, evicted);
}

static GList *evict_to_limits(Cache *cache) {
  GList *evicted = NULL;
  while (!within_limits(cache, cache->stats.plans, cache->stats.bytes))
    evicted = evict(cache, cache->plans.tail, evicted);
  return evicted;
}

static void destroy_state(GfPlan *plan) {
  if (plan->body.state && gf_device_enter(plan->device, NULL)) {
    plan->operation->destroy(g_steal_pointer(&plan->body.state));
    gf_device_leave(plan->device);
  }
}

void gf_plan_unref(GfPlan *plan) {
  g_mutex_lock(&lock);
  gboolean last = --plan->references == 0;
  g_mutex_unlock(&lock);
  if (!last)
    return;
  destroy_state(plan);
  g_free(plan->key);
  g_free(plan);
}

gboolean gf_plan_matches(const GfPlan *plan, GfOperationId id, const void *spec, gsize spec_size) {
  return plan->id == id && plan->spec_size == spec_size && memcmp(plan->key, spec, spec_size) == 0;
}

static gboolean try_to_build(GfPlan *plan, GError **error) {
  plan->body = (GfPlanBody){.spec = plan->key};
  if (!gf_device_enter(plan->device, error))
    return FALSE;
  gboolean ok = plan->operation->plan(&plan->body, error);
  gf_device_leave(plan->device);
  if (!ok)
    destroy_state(plan);
  return ok;
}

static gboolean build(GfPlan *plan, GError **error) {
  g_autoptr(GError) first = NULL;
  if (try_to_build(plan, &first))
    return TRUE;
  if (!gf_is_shortage(first)) {
    g_propagate_error(error, g_steal_pointer(&first));
    return FALSE;
  }
  gf_plan_cache_drop_idle(plan->device);
  return try_to_build(plan, error);
}

static GList *find(GList *plans, const GfPlan *like) {
  while (plans && !gf_plan_matches(plans->data, like->id, like->key, like->spec_size))
    plans = plans->next;
  return plans;
}

/* A reference to an equal plan that is kept or being made, or NULL. */
static GfPlan *find_equal(Cache *cache, const GfPlan *like) {
  while (find(cache->pending, like))
    g_cond_wait(&planned, &lock);
  GList *link = find(cache->plans.head, like);
  if (!link)
    return NULL;
  g_queue_unlink(&cache->plans, link);
  g_queue_push_head_link(&cache->plans, link);
  GfPlan *plan = link->data;
  plan->references++;
  return plan;
}

/* Returns a reference to `plan` or to its equal. */
static GfPlan *find_or_build(GfPlan *plan, GfPlanOrigin *origin, GError **error) {
  Cache *cache = lock_cache(plan->device);
  if (cache->bad_variable) {
    g_propagate_error(error, g_error_copy(cache->bad_variable));
    g_mutex_unlock(&lock);
    return NULL;
  }
  GfPlan *kept = find_equal(cache, plan);
  *origin = kept ? GF_PLAN_HIT : GF_PLAN_MISS;
  if (kept) {
    cache->stats.hits++;
    g_mutex_unlock(&lock);
    return kept;
  }
  cache->stats.misses++;
  cache->pending = g_list_prepend(cache->pending, plan);
  g_mutex_unlock(&lock);

  gboolean built = build(plan, error);

  g_mutex_lock(&lock);
  cache->pending = g_list_remove(cache->pending, plan);
  g_cond_broadcast(&planned);
  plan->references += built;
  if (built && within_limits(cache, 1, plan_bytes(plan))) {
    plan->references++;
    g_queue_push_head(&cache->plans, plan);
    cache->stats.plans++;
    cache->stats.bytes += plan_bytes(plan);
  }
  unlock_and_release(evict_to_limits(cache));
  return built ? plan : NULL;
}

GfPlan *gf_plan_get(GfDevice *device, GfOperationId id, const void *spec, gsize spec_size,
                    GfPlanOrigin *origin, GError **error) {
  GfPlan *plan = g_new(GfPlan, 1);
  *plan = (GfPlan){.key = g_memdup2(spec, spec_size),
                   .device = device,
                   .id = id,
                   .operation = device->backend->operations[id][((const GfShape *)spec)->precision],
                   .spec_size = spec_size,
                   .references = 1};
  GfPlan *result = NULL;
  *origin = GF_PLAN_TRIVIAL;
  if (plan->operation->destroy)
    result = find_or_build(plan, origin, error);
  else if (build(plan, error))
    return plan;
  gf_plan_unref(plan);
  return result;
}

GfPlanCacheStats gf_plan_cache_stats(GfDevice *device) {
  GfPlanCacheStats stats = lock_cache(device)->stats;
  g_mutex_unlock(&lock);
  return stats;
}

void gf_plan_cache_set_limits(GfDevice *device, gint64 max_plans, gint64 max_bytes) {
  Cache *cache = lock_cache(device);
  if (max_plans != GF_SAME_LIMIT)
    cache->stats.max_plans = max_plans;
  if (max_bytes != GF_SAME_LIMIT)
    cache->stats.max_bytes = max_bytes;
  unlock_and_release(evict_to_limits(cache));
}

static GList *evict_all(Cache *cache, gboolean held_ones_too) {
  GList *evicted = NULL;
  for (GList *link = cache->plans.head, *next = NULL; link; link = next) {
    next = link->next;
    if (held_ones_too || ((GfPlan *)link->data)->references == 1)
      evicted = evict(cache, link, evicted);
  }
  return evicted;
}

void gf_plan_cache_clear(GfDevice *device) {
  Cache *cache = lock_cache(device);
  GList *evicted = evict_all(cache, TRUE);
  cache->stats.hits = cache->stats.misses = cache->stats.evictions = 0;
  unlock_and_release(evicted);
}

void gf_plan_cache_drop_idle(GfDevice *device) {
  unlock_and_release(evict_all(lock_cache(device), FALSE));
}

/* A switch, so that the compiler asks for the name of a new operation. */
static const char *operation_name(GfOperationId id) {
  switch (id) {
  case GF_OP_FFT:
    return "fft";
  case GF_OP_TIME_FFT:
    return "fft along time";
  case GF_OP_FFT_CALLBACKS:
    return "fft with callbacks";
  case GF_OP_PROPAGATE:
    return "propagate";
  case GF_OP_PLANES:
    return "planes";
  case GF_OP_CONVERT:
    return "convert";
  case GF_OP_HISTOGRAM:
    return "histogram";
  case GF_OP_RENDER:
    return "render";
  case GF_OP_SIDEBAND:
    return "sideband";
  case GF_OP_UNWRAP:
    return "unwrap";
  case GF_OP_MOMENTS:
    return "moments";
  case GF_OP_STATISTIC:
    return "statistic";
  case GF_OP_CORRECT:
    return "correct";
  case GF_OP_SUM_ROWS:
    return "sum of rows";
  case GF_OP_MARK:
    return "mark";
  case GF_OP_FILL:
    return "fill";
  case GF_N_OPS:
    break;
  }
  g_assert_not_reached();
}

static void visit_entries(const Cache *cache, GfPlanVisitor visit, gpointer data) {
  for (const GList *link = cache->plans.head; link; link = link->next) {
    const GfPlan *plan = link->data;
    visit(&(GfPlanEntry){operation_name(plan->id), plan->body.path, plan->body.spec,
                         plan_bytes(plan)},
          data);
  }
}

void gf_plan_cache_visit(GfDevice *device, GfPlanVisitor visit, gpointer data) {
  visit_entries(lock_cache(device), visit, data);
  g_mutex_unlock(&lock);
}

static void describe_entry(const GfPlanEntry *entry, gpointer text) {
  const GfShape *shape = entry->shape;
  g_string_append_printf(text, "  %s of %d x %dx%d %s, on %s: %" G_GSIZE_FORMAT " bytes\n",
                         entry->operation, shape->batch, shape->width, shape->height,
                         gf_format_names[shape->format], entry->path, entry->bytes);
}

char *gf_plan_cache_describe(GfDevice *device) {
  const Cache *cache = lock_cache(device);
  const GfPlanCacheStats *stats = &cache->stats;
  GString *text = g_string_new(NULL);
  g_string_printf(text,
                  "%s: %" G_GUINT64_FORMAT " plans (limit %" G_GINT64_FORMAT "), %" G_GUINT64_FORMAT
                  " bytes (limit %" G_GINT64_FORMAT "), %" G_GUINT64_FORMAT
                  " hits, %" G_GUINT64_FORMAT " misses, %" G_GUINT64_FORMAT " evictions\n",
                  device->name.name, stats->plans, stats->max_plans, stats->bytes, stats->max_bytes,
                  stats->hits, stats->misses, stats->evictions);
  visit_entries(cache, describe_entry, text);
  g_mutex_unlock(&lock);
  return g_string_free(text, FALSE);
}
