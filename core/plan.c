#include "core/plan.h"

#include "core/frame.h"
#include "core/log.h"

#define KEY_DIGITS 16
#define PLAIN_VARIABLE "GST_GPUFFT_PLAIN"
/* The host's last cache is shared with other programs, so its size would say little. */
#define HOST_CACHE_BYTES ((gsize)25 << 20)

gsize gf_spec_size(const GfOperation *operation, const void *spec) {
  return operation->measure_spec ? operation->measure_spec(spec) : operation->spec_size;
}

gboolean gf_plan_matches(const GfPlan *plan, const GfOperation *operation, const void *spec) {
  if (!plan || plan->operation != operation)
    return FALSE;
  gsize size = gf_spec_size(operation, spec);
  return gf_spec_size(operation, plan->spec) == size && memcmp(plan->spec, spec, size) == 0;
}

gboolean gf_device_has_candidate(const GfDevice *device, const GfOperation *operation) {
  for (const GfCandidate *const *it = device->backend->candidates; *it; it++)
    if ((*it)->operation == operation)
      return TRUE;
  return FALSE;
}

gboolean gf_device_has_operation(const GfDevice *device, const GfOperation *operation) {
  return operation->plan || gf_device_has_candidate(device, operation);
}

GfPlan *gf_plan_new(GfDevice *device, const GfOperation *operation, const void *spec) {
  GfPlan *plan = g_new(GfPlan, 1);
  *plan = (GfPlan){.operation = operation,
                   .device = device,
                   .spec = g_memdup2(spec, gf_spec_size(operation, spec)),
                   .shares = g_array_new(FALSE, FALSE, sizeof(GfShare)),
                   .passed_over = g_string_new(NULL),
                   .references = 1};
  return plan;
}

/* Undoes what a candidate has planned. */
static void clear(GfPlan *plan, GDestroyNotify drop_child) {
  if (plan->state && plan->chosen.clear && gf_device_enter(plan->device, NULL)) {
    plan->chosen.clear(plan->state);
    gf_device_leave(plan->device);
  }
  g_clear_pointer(&plan->state, g_free);
  g_clear_list(&plan->children, drop_child);
  g_array_set_size(plan->shares, 0);
  plan->path = NULL;
  plan->table_bytes = plan->work_bytes = plan->sum_bytes = 0;
  plan->overlaps = plan->gains_from_third_lane = FALSE;
  plan->fills_gaps = NULL;
  plan->drawing = NULL;
}

void gf_plan_free(GfPlan *plan, GDestroyNotify drop_child) {
  clear(plan, drop_child);
  g_array_unref(plan->shares);
  g_string_free(plan->passed_over, TRUE);
  g_free((gpointer)plan->spec);
  g_free(plan);
}

static gboolean is_forced_off(const GfCandidate *candidate) {
  const char *value = g_getenv(PLAIN_VARIABLE);
  g_auto(GStrv) names = g_strsplit_set(value ? value : "", ", ", -1);
  return candidate->operation->plan &&
         (g_strv_contains((const char *const *)names, "all") ||
          g_strv_contains((const char *const *)names, candidate->name));
}

static gboolean try_candidate(GfPlan *plan, const GfCandidate *candidate, GError **error) {
  plan->chosen = *candidate;
  if (is_forced_off(candidate))
    return gf_decline(error, PLAIN_VARIABLE " forces it off");
  return candidate->plan(plan, error);
}

static gboolean choose(GfPlan *plan, GDestroyNotify drop_child, GError **error) {
  const GfOperation *operation = plan->operation;
  int precision = ((const GfShape *)plan->spec)->precision;
  for (const GfCandidate *const *it = plan->device->backend->candidates; *it; it++) {
    if ((*it)->operation != operation ||
        ((*it)->precision != precision && (*it)->precision != GF_UNSTATED))
      continue;
    g_autoptr(GError) cause = NULL;
    if (try_candidate(plan, *it, &cause))
      return TRUE;
    if (!g_error_matches(cause, GF_ERROR, GF_ERROR_UNSUPPORTED)) {
      g_propagate_error(error, g_steal_pointer(&cause));
      return FALSE;
    }
    g_string_append_printf(plan->passed_over, "passed over %s: %s\n", (*it)->name, cause->message);
    clear(plan, drop_child);
  }
  if (!operation->plan)
    return gf_fail(error, GF_ERROR_SETTINGS, "The %s back end has no %s for these frames. %s",
                   plan->device->backend->name, operation->name, plan->passed_over->str);
  plan->chosen =
      (GfCandidate){operation, "plain", precision, operation->plan, operation->run, NULL};
  return operation->plan(plan, error);
}

gboolean gf_plan_build(GfPlan *plan, GDestroyNotify drop_child, GError **error) {
  const GfBackend *backend = plan->device->backend;
  if (!gf_device_enter(plan->device, error))
    return FALSE;
  plan->cache_bytes = backend->cache_bytes ? backend->cache_bytes() : HOST_CACHE_BYTES;
  g_string_truncate(plan->passed_over, 0);
  gboolean ok = choose(plan, drop_child, error);
  gf_device_leave(plan->device);
  if (!ok) {
    clear(plan, drop_child);
    return FALSE;
  }
  if (!plan->path)
    plan->path = plan->chosen.name;
  plan->sums = gf_reserve_work(plan, plan->sum_bytes);
  gf_plan_add_bytes(plan, plan->device, plan->table_bytes + plan->work_bytes);
  return TRUE;
}

static GfShare *find_share(const GfPlan *plan, const GfDevice *device) {
  for (guint i = 0; i < plan->shares->len; i++)
    if (gf_plan_share(plan, i)->device == gf_device_original(device))
      return &g_array_index(plan->shares, GfShare, i);
  return NULL;
}

void gf_plan_add_bytes(GfPlan *plan, GfDevice *device, gsize bytes) {
  GfShare *share = find_share(plan, device);
  if (share)
    share->bytes += bytes;
  else
    g_array_append_vals(plan->shares, &(GfShare){gf_device_original(device), bytes}, 1);
}

gsize gf_plan_bytes_on(const GfPlan *plan, const GfDevice *device) {
  const GfShare *share = find_share(plan, device);
  return share ? share->bytes : 0;
}

char *gf_plan_key(const GfPlan *plan) {
  g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(sum, (const guchar *)plan->operation->name, -1);
  g_checksum_update(sum, plan->spec, (gssize)gf_spec_size(plan->operation, plan->spec));
  return g_strndup(g_checksum_get_string(sum), KEY_DIGITS);
}

char *gf_plan_devices(const GfPlan *plan) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < plan->shares->len; i++)
    g_string_append_printf(text, "%s%d", i ? "," : "", gf_plan_share(plan, i)->device->index);
  return g_string_free(text, FALSE);
}

void gf_plan_describe(const GfPlan *plan, const GfDevice *device, GString *text) {
  const GfShape *shape = plan->spec;
  g_string_append_printf(text, "%s of %d x %dx%d %s, on %s: %" G_GSIZE_FORMAT " bytes",
                         plan->operation->name, shape->batch, shape->width, shape->height,
                         gf_format_names[shape->format], plan->path,
                         gf_plan_bytes_on(plan, device));
  if (plan->shares->len > 1) {
    g_autofree char *devices = gf_plan_devices(plan);
    g_string_append_printf(text, " here, of devices %s", devices);
  }
}

static void append_tree(const GfPlan *plan, int depth, GString *text) {
  g_string_append_printf(text, "\n%*s", 2 * depth, "");
  gf_plan_describe(plan, plan->device, text);
  g_auto(GStrv) lines = g_strsplit(plan->passed_over->str, "\n", -1);
  for (char **line = lines; *line && **line; line++)
    g_string_append_printf(text, "\n%*s(%s)", 2 * depth + 2, "", *line);
  for (const GList *link = plan->children; link; link = link->next)
    append_tree(link->data, depth + 1, text);
}

void gf_plan_log(const GfPlan *plan, const char *origin) {
  if (!gf_log_is_on(GF_LOG_PLANS))
    return;
  g_autoptr(GString) text = g_string_new(NULL);
  append_tree(plan, 1, text);
  gf_log(GF_LOG_PLANS, "%s for %s:%s", origin, plan->device->name.name, text->str);
}
