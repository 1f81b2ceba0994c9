#include "tests/support/files.h"

#include "tests/support/cases.h"

#include <glib/gstdio.h>

#define NPY_MAGIC "\x93NUMPY\x01\x00"
enum { NPY_MAGIC_SIZE = 8, NPY_PREFIX_SIZE = 10, NPY_WRITTEN_HEADER_SIZE = 118 };

static char *temp_folder;

static void remove_temp_folder(gpointer folder) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name = g_dir_read_name(entries); name; name = g_dir_read_name(entries)) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    (void)g_remove(path);
  }
  g_rmdir(folder);
  g_clear_pointer(&temp_folder, g_free);
}

const char *temp_path(const char *name) {
  if (!temp_folder)
    temp_folder = keep(g_dir_make_tmp("gpufft-test-XXXXXX", NULL), remove_temp_folder);
  fail_unless(temp_folder != NULL, "Cannot make a temporary folder");
  return text("%s/%s", temp_folder, name);
}

const char *data_path(const char *name) {
  const char *folder = g_getenv("GST_GPUFFT_TEST_DATA");
  const char *path = text("%s/%s", folder ? folder : "../shared/data", name);
  if (!g_file_test(path, G_FILE_TEST_EXISTS))
    skip_case("no real data: set GST_GPUFFT_TEST_DATA");
  return path;
}

typedef struct {
  const Format *format;
  int shape[4];
  const char *samples;
  gsize bytes;
} Npy;

static Npy npy_parse(const char *path) {
  char *bytes = NULL;
  gsize size = 0;
  fail_unless(g_file_get_contents(path, &bytes, &size, NULL), "Cannot read %s", path);
  keep(bytes, g_free);
  fail_unless(size > NPY_PREFIX_SIZE && memcmp(bytes, NPY_MAGIC, NPY_MAGIC_SIZE) == 0);
  int header_size = GST_READ_UINT16_LE(bytes + NPY_MAGIC_SIZE);
  const char *header = text("%.*s", header_size, bytes + NPY_PREFIX_SIZE);
  g_auto(GStrv) found = g_regex_split_simple(
      "'descr': '[<|](\\w+)', 'fortran_order': False, 'shape': \\(([\\d, ]+)\\)", header, 0, 0);
  fail_unless(g_strv_length(found) == 4, "%s has the header %s", path, header);

  gsize start = NPY_PREFIX_SIZE + header_size;
  Npy npy = {format_of_numpy_type(found[1]), {1, 1, 1, 1}, bytes + start, size - start};
  int *shape = npy.shape;
  for (char *next = found[2]; *next; next += strspn(next, ", ")) {
    fail_unless(shape[0] == 1, "%s has too many dimensions", path);
    memmove(shape, shape + 1, 3 * sizeof(int));
    shape[3] = (int)g_ascii_strtoll(next, &next, 10);
  }
  fail_unless_equals_uint64(npy.bytes,
                            npy.format->size * shape[0] * shape[1] * shape[2] * shape[3]);
  return npy;
}

Array *npy_read(const char *path) {
  Npy npy = npy_parse(path);
  fail_unless(npy.shape[0] == 1, "%s has too many dimensions", path);
  return array_from_bytes(npy.format->name, npy.shape[1], npy.shape[2], npy.shape[3], npy.samples);
}

GBytes *npy_read_bytes(const char *path) {
  Npy npy = npy_parse(path);
  return keep(g_bytes_new(npy.samples, npy.bytes), (GDestroyNotify)g_bytes_unref);
}

void npy_write(const char *path, const Array *array) {
  const char *header =
      text("{'descr': '<%s', 'fortran_order': False, 'shape': (%d, %d, %d), }",
           format_named(array->format)->numpy_type, array->frames, array->height, array->width);
  g_autoptr(GString) file = g_string_new_len(NPY_MAGIC, NPY_MAGIC_SIZE);
  g_string_append_c(file, NPY_WRITTEN_HEADER_SIZE);
  g_string_append_c(file, 0);
  g_string_append_printf(file, "%-*s\n", NPY_WRITTEN_HEADER_SIZE - 1, header);

  g_autoptr(GstBuffer) samples = array_to_buffer(array);
  gsize start = file->len;
  g_string_set_size(file, start + gst_buffer_get_size(samples));
  gst_buffer_extract(samples, 0, file->str + start, file->len - start);
  fail_unless(g_file_set_contents(path, file->str, (gssize)file->len, NULL));
}
