#include "core/tuning.h"

#define TUNING_VARIABLE "GST_GPUFFT_TUNING"

static const struct {
  const char *name;
  int usual, least, most;
} tunables[GF_N_TUNABLES] = {
    [GF_TUNE_WORK_GROUP] = {"work-group", 256, 1, 1024},
    [GF_TUNE_LARGEST_WORK_GROUP] = {"largest-work-group", 1024, 64, 1024},
    [GF_TUNE_ITEMS] = {"items", 0, 0, 16},
    [GF_TUNE_LOCAL_BYTES] = {"local-bytes", 64 << 10, 16 << 10, 1 << 20},
    [GF_TUNE_CACHE_BYTES] = {"cache-bytes", 0, 0, 1 << 30},
    [GF_TUNE_TILED_FRAMES] = {"tiled-frames", 0, 0, 4096},
    [GF_TUNE_DOUBLES] = {"doubles", 1, 0, 1},
    [GF_TUNE_FUSED_COLUMNS] = {"fused-columns", 0, 0, 32},
    [GF_TUNE_FUSED_ROWS] = {"fused-rows", 0, 0, 32},
    [GF_TUNE_FUSED_POINTS] = {"fused-points", 16, 8, 64},
    [GF_TUNE_FUSED_LEAST_SIDE] = {"fused-least-side", 32, 4, 1 << 20},
    [GF_TUNE_UNPACK_LEAST_BYTES] = {"unpack-least-bytes", 0, 0, G_MAXINT},
};

static GMutex lock;
static GSList *tunings; /* the one in force, and then the earlier ones */
static GError *bad_variable;

static gboolean refuse_name(const char *name, GError **error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (int i = 0; i < GF_N_TUNABLES; i++)
    g_string_append_printf(names, "%s%s", i ? ", " : "", tunables[i].name);
  return gf_fail(error, GF_ERROR_SETTINGS, "\"%s\" is no tuning parameter. There are: %s", name,
                 names->str);
}

static gboolean read_item(char *item, GfTuning *tuning, GError **error) {
  char *value = strchrnul(item, '=');
  if (*value)
    *value++ = '\0';
  int i = 0;
  for (g_strstrip(item); i < GF_N_TUNABLES && !g_str_equal(item, tunables[i].name);)
    i++;
  if (i == GF_N_TUNABLES)
    return refuse_name(item, error);
  gint64 number = 0;
  if (!g_ascii_string_to_signed(g_strstrip(value), 10, 0, G_MAXINT64, &number, NULL))
    return gf_fail(error, GF_ERROR_SETTINGS, "%s=%s must be a whole number, 0 or more", item,
                   value);
  tuning->values[i] = (int)CLAMP(number, tunables[i].least, tunables[i].most);
  return TRUE;
}

static gboolean read_values(const char *text, GfTuning *tuning, GError **error) {
  for (int i = 0; i < GF_N_TUNABLES; i++)
    tuning->values[i] = tunables[i].usual;
  g_auto(GStrv) items = g_strsplit(text ? text : "", ",", -1);
  for (char **item = items; *item; item++)
    if (*g_strstrip(*item) && !read_item(*item, tuning, error))
      return FALSE;
  return TRUE;
}

static void put_in_force(GfTuning tuning) {
  g_atomic_pointer_set(&tunings, g_slist_prepend(tunings, g_memdup2(&tuning, sizeof tuning)));
}

static gpointer read_variables(gpointer unused) {
  const char *options = g_getenv("GST_GPUFFT_BUILD_OPTIONS");
  GfTuning tuning = {.build_options = g_intern_string(options ? options : "")};
  if (!read_values(g_getenv(TUNING_VARIABLE), &tuning, &bad_variable))
    g_prefix_error(&bad_variable, TUNING_VARIABLE ": ");
  put_in_force(tuning);
  return NULL;
}

const GfTuning *gf_tuning(void) {
  static GOnce once = G_ONCE_INIT;
  g_once(&once, read_variables, NULL);
  return ((const GSList *)g_atomic_pointer_get(&tunings))->data;
}

gboolean gf_tuning_check(GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  gf_tuning();
  if (bad_variable)
    g_propagate_error(error, g_error_copy(bad_variable));
  return !bad_variable;
}

gboolean gf_tuning_set(const char *text, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  GfTuning tuning = *gf_tuning();
  if (!read_values(text, &tuning, error))
    return FALSE;
  g_clear_error(&bad_variable);
  put_in_force(tuning);
  return TRUE;
}

void gf_tuning_set_build_options(const char *options) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  GfTuning tuning = *gf_tuning();
  tuning.build_options = g_intern_string(options ? options : "");
  put_in_force(tuning);
}
