#include "plugins/sciio/files/hdf5/search.h"

#include "plugins/sciio/files/hdf5/grid.h"
#include "plugins/sciio/files/hdf5/objects.h"
#include "plugins/sciio/files/hdf5/sample-type.h"
#include "plugins/sciio/files/hdf5/values.h"

#include <string.h>

#define MOST_LEVELS 32
#define MOST_LISTED 20
#define SERIES_PREFIX "data_"

static GPtrArray *just(const char *path) {
  GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(paths, g_strdup(path));
  return paths;
}

/* 0 unless the name is like data_000001. */
static guint64 number_in_series(const char *name) {
  guint64 number = 0;
  if (g_str_has_prefix(name, SERIES_PREFIX) && strlen(name) == strlen(SERIES_PREFIX) + 6)
    g_ascii_string_to_unsigned(name + strlen(SERIES_PREFIX), 10, 1, G_MAXINT, &number, NULL);
  return number;
}

/* It ends with the first link that is missing, if later ones follow, so that this is reported. */
static GPtrArray *find_series(hid_t file, const char *group_path) {
  g_auto(GfHid) group = gf_hdf5_open(file, group_path, NULL);
  g_autoptr(GPtrArray) names = gf_hdf5_list(group, FALSE);
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; i < names->len; i++) {
    guint64 number = number_in_series(names->pdata[i]);
    if (number == 0)
      continue;
    g_autofree char *next = g_strdup_printf(SERIES_PREFIX "%06u", paths->len + 1);
    g_ptr_array_add(paths, gf_hdf5_join(group_path, next));
    if (number != paths->len)
      break;
  }
  return paths->len > 0 ? g_steal_pointer(&paths) : NULL;
}

/* What an attribute of a group names, if there is such a link. */
static char *follow_attribute(hid_t file, const char *group_path, const char *attribute) {
  g_auto(GfHid) group = gf_hdf5_open(file, group_path, NULL);
  g_autofree char *name = gf_hdf5_text_attribute(group, attribute);
  g_autofree char *path = name && *name ? gf_hdf5_join(group_path, name) : NULL;
  return path && gf_hdf5_has(file, path) ? g_steal_pointer(&path) : NULL;
}

/* NeXus's `default` attributes lead to a group, and its `signal` to the dataset. Where a link on
 * the way is broken, its path is the answer, so that this is reported. */
static GPtrArray *find_signal(hid_t file, const char *start) {
  g_autofree char *group = g_strdup(start);
  for (int level = 0; level < MOST_LEVELS; level++) {
    g_autofree char *signal = follow_attribute(file, group, "signal");
    if (signal)
      return number_in_series(strrchr(signal, '/') + 1) == 1 ? find_series(file, group)
                                                             : just(signal);
    char *next = follow_attribute(file, group, "default");
    if (!next)
      break;
    g_free(group);
    group = next;
    g_auto(GfHid) object = gf_hdf5_open(file, group, NULL);
    if (object < 0 || gf_hdf5_is_dataset(object))
      return just(group);
  }
  return NULL;
}

/* The usual places under the root, an entry, or a data group. */
static GPtrArray *find_by_convention(hid_t file, const char *start) {
  gboolean is_root = g_str_equal(start, "/");
  g_autofree char *entry = g_strdup(is_root ? "/entry" : start);
  g_autofree char *group = gf_hdf5_join(entry, "data"), *data = gf_hdf5_join(group, "data");
  GPtrArray *paths = find_signal(file, start);
  paths = paths ? paths : find_signal(file, entry);
  paths = paths ? paths : find_signal(file, group);
  if (!paths && gf_hdf5_has(file, data))
    return just(data);
  paths = paths ? paths : find_series(file, group);
  return paths ? paths : find_series(file, entry);
}

typedef struct {
  GPtrArray *paths;
  GHashTable *seen;
} Candidates;

static void init_candidates(Candidates *candidates) {
  *candidates = (Candidates){g_ptr_array_new_with_free_func(g_free),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

static void add_candidate(Candidates *candidates, const char *path, hid_t dataset) {
  if (g_hash_table_add(candidates->seen, gf_hdf5_identity(dataset)))
    g_ptr_array_add(candidates->paths, g_strdup(path));
}

/* The datasets of numbers, each once however many links it has. */
typedef struct {
  Candidates images, named_data, rows;
  GError *broken_link; /* the first that is named `data` */
} Contents;

static void clear_contents(Contents *contents) {
  Candidates *lists[] = {&contents->images, &contents->named_data, &contents->rows};
  for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
    g_ptr_array_unref(lists[i]->paths);
    g_hash_table_unref(lists[i]->seen);
  }
  g_clear_error(&contents->broken_link);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, clear_contents)

static void survey(Contents *contents, hid_t file, const char *start) {
  *contents = (Contents){0};
  init_candidates(&contents->images);
  init_candidates(&contents->named_data);
  init_candidates(&contents->rows);
  g_auto(GfHid) group = gf_hdf5_open(file, start, NULL);
  g_autoptr(GPtrArray) names = gf_hdf5_list(group, TRUE);
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *path = gf_hdf5_join(start, names->pdata[i]);
    gboolean is_data = g_str_has_suffix(path, "/data");
    g_auto(GfHid) object =
        gf_hdf5_open(file, path, is_data && !contents->broken_link ? &contents->broken_link : NULL);
    GfSampleType samples;
    GfHdf5Grid grid;
    g_auto(GfHid) type = gf_hdf5_sample_type(object, &samples, NULL);
    if (type < 0 || !gf_hdf5_grid_of(&grid, object))
      continue;
    add_candidate(grid.rank > 1 ? &contents->images : &contents->rows, path, object);
    if (grid.rank > 1 && is_data)
      add_candidate(&contents->named_data, path, object);
  }
}

static const GPtrArray *best_candidates(const Contents *contents) {
  return contents->images.paths->len > 0 ? contents->images.paths : contents->rows.paths;
}

static char *advise(hid_t file, const Contents *contents) {
  const GPtrArray *paths = best_candidates(contents);
  if (paths->len == 0)
    return g_strdup("It holds no array of numbers");
  GString *text = g_string_new("Add one of these to location:");
  for (guint i = 0; i < MIN(paths->len, MOST_LISTED); i++) {
    g_auto(GfHid) dataset = gf_hdf5_open(file, paths->pdata[i], NULL);
    GfHdf5Grid grid;
    gf_hdf5_grid_of(&grid, dataset);
    g_string_append_printf(text, "%s ::%s (", i > 0 ? "," : "", (char *)paths->pdata[i]);
    for (int axis = 0; axis < grid.rank; axis++)
      g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, axis > 0 ? ", " : "",
                             (guint64)grid.shape[axis]);
    g_string_append_c(text, ')');
  }
  if (paths->len > MOST_LISTED)
    g_string_append_printf(text, ", and %u more", paths->len - MOST_LISTED);
  return g_string_free(text, FALSE);
}

static GPtrArray *find_by_survey(hid_t file, const char *start, GError **error) {
  g_auto(Contents) contents;
  survey(&contents, file, start);
  const GPtrArray *named = contents.named_data.paths, *all = best_candidates(&contents);
  if (named->len == 1)
    return just(named->pdata[0]);
  /* Otherwise a mask or a flat field would stand in for the frames. */
  if (named->len == 0 && contents.broken_link) {
    g_propagate_error(error, g_steal_pointer(&contents.broken_link));
    return NULL;
  }
  if (all->len == 1)
    return just(all->pdata[0]);
  g_autofree char *advice = advise(file, &contents);
  g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "%s%s",
              all->len > 0 ? "Several datasets could be the frames. " : "", advice);
  return NULL;
}

static void refuse_path(hid_t file, const char *path, GError **error) {
  g_auto(Contents) contents;
  survey(&contents, file, "/");
  g_autofree char *advice = advise(file, &contents);
  g_set_error(error, GF_ERROR, GF_ERROR_SETTINGS, "The file has no dataset %s. %s", path, advice);
}

GPtrArray *gf_hdf5_find_frames(hid_t file, const char *wanted, GError **error) {
  g_autofree char *start = gf_hdf5_join("/", wanted ? wanted : "");
  for (char *end = start + strlen(start) - 1; end > start && *end == '/'; end--)
    *end = '\0';
  if (!g_str_equal(start, "/") && !gf_hdf5_has(file, start)) {
    refuse_path(file, start, error);
    return NULL;
  }
  g_auto(GfHid) object = gf_hdf5_open(file, start, error);
  if (object < 0)
    return NULL;
  if (gf_hdf5_is_dataset(object))
    return just(start);
  GPtrArray *paths = find_by_convention(file, start);
  return paths ? paths : find_by_survey(file, start, error);
}
