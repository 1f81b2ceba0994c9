#include "plugins/sciio/files/sls/data-files.h"

#include "plugins/sciio/files/sls/master.h"

#include <string.h>
#include <sys/stat.h>

#define MASTER_MARK "_master_"

/* NAME and R, of NAME_master_R.json. */
static gboolean split_master_path(const char *path, char **name, char **run) {
  const char *mark = g_strrstr(path, MASTER_MARK);
  const char *digits = mark ? mark + strlen(MASTER_MARK) : "";
  *name = g_strndup(path, mark ? mark - path : 0);
  *run = g_strndup(digits, strspn(digits, G_CSET_DIGITS));
  return **run && !strchr(digits, '/');
}

char *gf_sls_data_path(const char *master_path, guint port, guint64 file) {
  g_autofree char *name = NULL, *run = NULL;
  split_master_path(master_path, &name, &run);
  return g_strdup_printf("%s_d%u_f%" G_GUINT64_FORMAT "_%s.raw", name, port, file, run);
}

static GfSlsPort *port_with_id(GPtrArray *ports, guint id) {
  guint at = 0;
  while (at < ports->len && ((GfSlsPort *)ports->pdata[at])->id < id)
    at++;
  if (at < ports->len && ((GfSlsPort *)ports->pdata[at])->id == id)
    return ports->pdata[at];
  GfSlsPort *port = gf_sls_port_new(id);
  g_ptr_array_insert(ports, (int)at, port);
  return port;
}

static gboolean skip_number_after(const char **at, const char *mark, guint64 *number) {
  if (!g_str_has_prefix(*at, mark))
    return FALSE;
  const char *digits = *at + strlen(mark);
  if (strspn(digits, "0123456789") == 0)
    return FALSE;
  *number = g_ascii_strtoull(digits, (char **)at, 10);
  return TRUE;
}

static int compare_files(gconstpointer a, gconstpointer b) {
  guint64 left = ((const GfSlsFile *)a)->number, right = ((const GfSlsFile *)b)->number;
  return (left > right) - (left < right);
}

static gboolean read_first_header(GfSlsPort *port, GError **error) {
  const char *path = g_array_index(port->files, GfSlsFile, 0).path;
  guint8 bytes[GF_SLS_HEADER_BYTES] = {0};
  GfInputFile file;
  gboolean ok = gf_input_file_open(&file, path, error) &&
                (file.size >= sizeof bytes ||
                 gf_fail(error, GF_ERROR_INPUT, "It is truncated, and holds no frame")) &&
                gf_input_file_read(&file, 0, bytes, sizeof bytes, error);
  gf_input_file_close(&file);
  gf_sls_header_parse(&port->first, bytes);
  if (!ok)
    g_prefix_error(error, "%s: ", path);
  return ok;
}

/* Keeps the files before the first that is missing. */
static gboolean order_files(GfSlsPort *port, const char *master_path, GError **error) {
  g_array_sort(port->files, compare_files);
  if (!read_first_header(port, error))
    return FALSE;
  for (guint i = 0; !port->has_old_names && i < port->files->len; i++)
    if (g_array_index(port->files, GfSlsFile, i).number != i) {
      g_autofree char *path = gf_sls_data_path(master_path, port->id, i);
      port->obstacle = g_strdup_printf("The data file %s is missing", path);
      g_array_set_size(port->files, i);
    }
  return TRUE;
}

GPtrArray *gf_sls_find_ports(const char *master_path, GPtrArray *paths, GError **error) {
  g_autofree char *name = NULL, *run = NULL;
  if (!split_master_path(master_path, &name, &run)) {
    g_set_error(error, GF_ERROR, GF_ERROR_INPUT,
                "This is an slsDetector master file, whose name must lead to its data files. Call "
                "it NAME_master_R.json, where those are NAME_d0_f0_R.raw");
    return NULL;
  }
  g_autoptr(GPtrArray) ports = g_ptr_array_new_with_free_func((GDestroyNotify)gf_sls_port_free);
  g_autofree char *parent = g_path_get_dirname(master_path);
  g_autofree char *ending = g_strdup_printf("_%s.raw", run);
  const char *slash = strrchr(name, '/'), *stem = slash ? slash + 1 : name;
  g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
  for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
    const char *rest = g_str_has_prefix(entry, stem) ? entry + strlen(stem) : "", *at = rest;
    GfSlsFile file = {0};
    guint64 id = 0;
    if (!skip_number_after(&at, "_d", &id) || id >= GF_SLS_MAX_PORTS)
      continue;
    const char *file_mark = at;
    if (!skip_number_after(&at, "_f", &file.number) || !g_str_equal(at, ending))
      continue;
    g_autofree char *path = g_strconcat(name, rest, NULL);
    struct stat status;
    /* A receiver leaves an empty file where no frame came. */
    if (stat(path, &status) != 0 || status.st_size == 0)
      continue;
    g_ptr_array_add(paths, g_strdup(path));
    file.path = g_steal_pointer(&path);
    file.bytes = status.st_size;
    GfSlsPort *port = port_with_id(ports, id);
    port->has_old_names = at - file_mark == strlen("_f") + 12;
    g_array_append_val(port->files, file);
  }
  for (guint i = 0; i < ports->len; i++)
    if (!order_files(ports->pdata[i], master_path, error))
      return NULL;
  return g_steal_pointer(&ports);
}
