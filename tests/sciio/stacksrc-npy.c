/* Reading .npy: real files, and headers that NumPy itself would not write. */
#include "tests/sciio/refusal.h"

static const struct {
  const char *name, *format;
} real_files[] = {{"bool", "uint8"},         {"complex64", "complex64"}, {"float32", "float32"},
                  {"int32_big", "int32"},    {"int64", "float64"},       {"uint16", "uint16"},
                  {"uint8_fortran", "uint8"}};

/* numpy.load gives arange(50).reshape(5, 2, 5), and the remainders by 2 as booleans. */
static void reads_real_files(int row) {
  const char *name = real_files[row].name;
  Array *expected = array_zeros(real_files[row].format, 5, 2, 5);
  for (int i = 0; i < 50; i++)
    expected->values[i] = g_str_equal(name, "bool") ? i % 2 : i;
  const Array *got = process(NULL, "stacksrc location=%s", data_path(text("npy/%s.npy", name)));
  assert_same(got, expected);
  fail_unless_equals_string(got->format, expected->format);
}

static void refuses_real_files_without_frames(int row) {
  assert_does_not_start(rig_new("stacksrc location=%s", data_path("npy/unicode.npy")),
                        "Unicode strings");
  assert_does_not_start(rig_new("stacksrc location=%s", data_path("npy/int32_scalar.npy")),
                        "scalar");
}

static void reads_every_format_whatever_the_name(int row) {
  const Array *frames = array_random(all_formats[row], 3, 5, 7);
  npy_write(temp_path("frames.TIF"), frames);
  const Array *got = process(NULL, "stacksrc location=%s", temp_path("frames.TIF"));
  assert_same(got, frames);
  fail_unless_equals_string(got->format, all_formats[row]);
}

/* The samples are the bytes 0, 1, 2 ... */
static const char *file_with_header(int version, const char *header, int data_bytes) {
  g_autoptr(GString) content = g_string_new("\x93NUMPY");
  g_string_append_c(g_string_append_c(content, version), 0);
  for (int i = 0; i < (version == 1 ? 2 : 4); i++)
    g_string_append_c(content, strlen(header) >> 8 * i);
  g_string_append(content, header);
  for (int i = 0; i < data_bytes; i++)
    g_string_append_c(content, i);
  const char *path = temp_path("made.npy");
  fail_unless(g_file_set_contents(path, content->str, content->len, NULL));
  return path;
}

static const struct {
  int version;
  const char *header;
} odd_headers[] = {
    {1, "{'shape':(2,3),'fortran_order':False,'descr':'|u1'}"},
    {2, " { \"fortran_order\" : False ,\n\t\"descr\" : \"u1\" , \"shape\" : ( 2 , 3 , ) , }  \n"},
    {3, "{'descr': '=u1', 'fortran_order': False, 'shape': (1, 1, 2, 3), }\n"},
    {1, "{u'descr': u'>u1', u'fortran_order': False, u'shape': (2L, 3L), }\n"},
};

static void reads_any_spelling_of_the_header(int row) {
  const char *path = file_with_header(odd_headers[row].version, odd_headers[row].header, 6);
  assert_same(process(NULL, "stacksrc location=%s", path),
              array_from_bytes("uint8", 1, 2, 3, "\0\1\2\3\4\5"));
}

#define HEADER(dtype, shape) "{'descr': " dtype ", 'fortran_order': False, 'shape': " shape "}"

static const struct {
  int version;
  const char *header, *error;
} bad_headers[] = {
    {4, HEADER("'u1'", "(2, 3)"), "Version 4"},
    {1, HEADER("'|O'", "(2, 3)"), "Python objects"},
    {1, HEADER("'|S3'", "(2,)"), "byte strings"},
    {1, HEADER("[('a', 'u1')]", "(2, 3)"), "records"},
    {1, HEADER("'<M8[s]'", "(1,)"), "dates"},
    {1, HEADER("'<f16'", "(1,)"), "'<f16'"},
    {1, HEADER("'<c9'", "(1,)"), "'<c9'"},
    {1, HEADER("''", "(1,)"), "unsupported type"},
    {1, HEADER("'u1'", "(0, 2, 3)"), "no frames"},
    {1, HEADER("'u1'", "(2, 0)"), "0x2"},
    {1, HEADER("'u1'", "(65537,)"), "65537x1"},
    {1, HEADER("'u1'", "(65536, 65536)"), "2^28"},
    {1, HEADER("'u1'", "(4294967296, 4294967296, 2, 3)"), "larger than any file"},
    {1, HEADER("'u1'", "(99999999999999999999999, 2, 3)"), "damaged"},
    {1, HEADER("'u1'", "(-1, 2, 3)"), "damaged"},
    {1, HEADER("'u1'", "(4, 3)"), "No frame is whole"},
    {1, "{'descr': 'u1', 'shape': (2, 3)}", "missing"},
    {1, "{'descr': 'u1", "damaged"},
    {1, "%s%n\xff", "damaged"},
};

static void refuses_bad_headers(int row) {
  const char *path = file_with_header(bad_headers[row].version, bad_headers[row].header, 6);
  assert_does_not_start(rig_new("stacksrc location=%s", path), bad_headers[row].error);
}

static void gives_the_count_that_reads_a_truncated_file(int row) {
  const char *path = file_with_header(1, HEADER("'u1'", "(1000000000000, 1, 2)"), 11);
  assert_does_not_start(rig_new("stacksrc location=%s", path), "Set count=5");
  assert_does_not_start(rig_new("stacksrc location=%s count=6", path), "Set count=5");
  assert_does_not_start(rig_new("stacksrc location=%s start=1 step=3", path), "Set count=2");
  assert_same(process(NULL, "stacksrc location=%s start=1 step=3 count=2", path),
              array_from_bytes("uint8", 2, 1, 2, "\2\3\10\11"));
}

TEST_MAIN(CASES(reads_real_files, real_files), CASE(refuses_real_files_without_frames),
          CASES(reads_every_format_whatever_the_name, all_formats),
          CASES(reads_any_spelling_of_the_header, odd_headers),
          CASES(refuses_bad_headers, bad_headers),
          CASE(gives_the_count_that_reads_a_truncated_file))
