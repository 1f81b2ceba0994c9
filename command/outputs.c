#include "command/outputs.h"

#include "command/names.h"
#include "command/recipes.h"
#include "formats/common/numbered-path.h"
#include "formats/common/output-file.h"

#include <string.h>

#define JPEG {"encode", "jpegenc", .defaults = "quality=95"}
/* VP9 comes with GStreamer's good plugins, and H.264 does not. With a lag, the encoder of
 * GStreamer 1.22 loses the last frames. */
#define VP9                                                                                        \
  {"encode", "vp9enc",                                                                             \
   .defaults =                                                                                     \
       "lag-in-frames=0 deadline=1 cpu-used=8 end-usage=cq cq-level=12 target-bitrate=100000000"}

typedef struct {
  const char *endings;
  OutputKind kind;
  Step encoder;
  const char *muxer;
  const char *takes; /* the sink's settings */
} Format;

static const Format formats[] = {
    {"npy tif tiff", .kind = OUTPUT_DATA},
    {"h5 hdf5 nxs nx", OUTPUT_DATA, .takes = "compression"},
    {"png", OUTPUT_PICTURE, .encoder = {"encode", .factory = "pngenc"}},
    {"jpg jpeg", OUTPUT_PICTURE, .encoder = JPEG},
    {"mp4", OUTPUT_MOVIE, VP9, .muxer = "mp4mux"},
    {"webm", OUTPUT_MOVIE, VP9, .muxer = "webmmux"},
    {"mkv", OUTPUT_MOVIE, VP9, .muxer = "matroskamux"},
    {"avi", OUTPUT_MOVIE, JPEG, .muxer = "avimux"},
    {"mov", OUTPUT_MOVIE, JPEG, .muxer = "qtmux"},
    {NULL, .kind = OUTPUT_UNKNOWN}};

static const Format *format_of(const char *path) {
  const char *dot = strrchr(path, '.');
  g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);
  const Format *format = formats;
  while (format->endings && !names_hold(format->endings, ending))
    format++;
  return format;
}

OutputKind outputs_kind(const char *path) {
  OutputKind kind = format_of(path)->kind;
  return kind == OUTPUT_PICTURE && gf_path_is_numbered(path) ? OUTPUT_PICTURES : kind;
}

gboolean outputs_is_movie(const char *path) {
  return outputs_kind(path) == OUTPUT_MOVIE;
}

guint outputs_count(const Request *request, OutputKind kind) {
  guint count = 0;
  for (char **path = request->outputs; *path; path++)
    count += outputs_kind(*path) == kind;
  return count;
}

static void add_drawing(Branch *branch, const Recipe *recipe, const char *path) {
  const Format *format = format_of(path);
  gboolean is_one = outputs_kind(path) == OUTPUT_PICTURE;
  if (is_one && recipe->for_one_picture.factory)
    branch_add(branch, recipe->for_one_picture);
  Stage *picture = branch_add(branch, (Step){"picture", "gpurender", .defaults = recipe->look});
  branch_add(branch, (Step){"size", "capsfilter", .is_optional = TRUE});
  /* The least rate draws only the first frame, and the others cost nothing. */
  if (is_one && !recipe->for_one_picture.factory && !recipe->sums)
    stage_default(picture, "max-rate=1e-6");
  if (format->muxer) {
    stage_default(picture, "play-rate=25");
    branch_add(branch, (Step){"colours", .factory = "videoconvert"});
    branch_add(branch, (Step){"planes", "capsfilter", .defaults = "caps=video/x-raw,format=I420"});
  }
  branch_add(branch, format->encoder);
  /* Without these, which older encoders leave out, mp4mux drops every picture and says nothing. */
  if (g_strcmp0(format->muxer, "mp4mux") == 0)
    branch_add(branch, (Step){"depth", "capssetter",
                              .defaults = "caps=video/x-vp9,chroma-format=4:2:0,"
                                          "bit-depth-luma=(uint)8,bit-depth-chroma=(uint)8"});
  if (format->muxer)
    branch_add(branch, (Step){"mux", .factory = format->muxer});
}

gboolean outputs_add(Chain *chain, const char *path, GError **error) {
  OutputKind kind = outputs_kind(path);
  if (kind == OUTPUT_UNKNOWN)
    return gf_fail(
        error, GF_ERROR_SETTINGS,
        "-o %s has an unknown ending. Data is .npy, .tif, .h5 or .nxs; a picture .png or "
        ".jpg; and a movie .mp4, .webm, .mkv, .avi or .mov",
        path);
  Branch *branch = chain_add_branch(chain, NULL);
  if (kind != OUTPUT_DATA)
    add_drawing(branch, chain->recipe, path);
  const char *takes = format_of(path)->takes;
  Stage *sink =
      branch_add(branch, (Step){"output", kind == OUTPUT_DATA ? "stacksink" : "picturesink",
                                .takes = takes ? takes : ""});
  stage_set_value(sink, "location", path);
  if (chain->request->overwrite)
    stage_default(sink, "overwrite=true");
  return TRUE;
}

gboolean outputs_check(const Chain *chain, GError **error) {
  gboolean overwrites = stage_is(chain_find(chain, "output"), "overwrite", "true");
  for (char **location = chain->request->outputs; *location && !chain->request->print; location++) {
    g_autofree char *path = gf_numbered_path(*location, 0);
    if (!overwrites && g_file_test(path, G_FILE_TEST_IS_REGULAR))
      return gf_fail(error, GF_ERROR_WRITE,
                     "%s exists. Choose another name, or add --overwrite to replace it", path);
    if (!gf_output_path_check(path, TRUE, error)) {
      g_prefix_error(error, "%s: ", path);
      return FALSE;
    }
  }
  return TRUE;
}
