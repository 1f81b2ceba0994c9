#include "command/inputs.h"

#include "command/outputs.h"

#include <string.h>

static Stage *add(Chain *chain, Step step) {
  g_ptr_array_add(chain->trunk, stage_new(step));
  return chain->trunk->pdata[chain->trunk->len - 1];
}

static Stage *add_source(Chain *chain, const char *factory) {
  return add(chain, (Step){"input", .factory = factory});
}

/* videoconvert leaves these formats as they are, so grey and luma keep their values. */
static void add_conversion(Chain *chain) {
  add(chain, (Step){"colours", "videoconvert", .defaults = "dither=none"});
  add(chain,
      (Step){"grey", "capsfilter",
             .defaults = "caps=video/x-raw,format={GRAY8,GRAY16_LE,GRAY16_BE,I420,NV12,Y444}"});
  add(chain, (Step){"samples", "gpuconvert", .takes = ""});
}

/* HOST, HOST:PORT or [IPV6]:PORT. slssrc reads a list of those itself. */
static gboolean set_address(Stage *source, const char *address, GError **error) {
  g_autofree char *uri = g_strconcat("tcp://", address, NULL), *host = NULL, *path = NULL;
  int port = -1;
  if (!*address)
    return TRUE;
  if (strchr(address, ','))
    return stage_set(source, "host", address, error);
  if (!g_uri_split(uri, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, &path, NULL, NULL, NULL) ||
      strlen(path) > 1 || strpbrk(address, "?#@"))
    return gf_fail(error, GF_ERROR_SETTINGS, "%s is neither HOST nor HOST:PORT", address);
  if (port >= 0)
    stage_set_value(source, "port", port);
  if (*host)
    stage_set_value(source, "host", host);
  return TRUE;
}

static gboolean add_stream(Chain *chain, const char *scheme, const char *rest, GError **error) {
  chain->is_live = !g_str_equal(scheme, "simulated");
  if (!chain->is_live) {
    Stage *source = add_source(chain, "frametestsrc");
    return !*rest || stage_set(source, "pattern", rest, error);
  }
  if (g_str_equal(scheme, "dectris") || g_str_equal(scheme, "sls"))
    return set_address(add_source(chain, *scheme == 'd' ? "dectrissrc" : "slssrc"), rest, error);
  gboolean is_v4l2 = g_str_equal(scheme, "v4l2");
  if (!is_v4l2 && !g_str_equal(scheme, "aravis"))
    return gf_fail(
        error, GF_ERROR_SETTINGS,
        "There is no input %s://. There are dectris://HOST, sls://HOST, aravis://CAMERA, "
        "v4l2://DEVICE and simulated://PATTERN",
        scheme);
  Stage *camera = add_source(chain, is_v4l2 ? "v4l2src" : "aravissrc");
  if (*rest)
    stage_set_value(camera, is_v4l2 ? "device" : "camera-name", rest);
  add_conversion(chain);
  return TRUE;
}

static void add_file(Chain *chain, const char *location) {
  gboolean is_movie = outputs_is_movie(location);
  stage_set_value(add_source(chain, is_movie ? "filesrc" : "stacksrc"), "location", location);
  if (is_movie) {
    add(chain, (Step){"decode", .factory = "decodebin"});
    add_conversion(chain);
  }
}

gboolean inputs_add(Chain *chain, const char *input, GError **error) {
  g_auto(GStrv) parts = g_strsplit(input, "://", 2);
  gboolean ok = TRUE;
  if (g_str_has_prefix(input, "/dev/video") || g_str_has_prefix(input, "/dev/v4l/"))
    ok = add_stream(chain, "v4l2", input, error);
  else if (parts[0] && parts[1])
    ok = add_stream(chain, parts[0], parts[1], error);
  else
    add_file(chain, input);
  /* It states the camera's pixel size, before anything changes the pixels. */
  add(chain, (Step){"frames", "capsfilter", .is_optional = TRUE});
  return ok;
}

gboolean inputs_is_stack(const Chain *chain) {
  return g_str_equal(chain_find(chain, "input")->step.factory, "stacksrc");
}
