/* gpufft: runs the elements' usual jobs with no pipeline to write.
 *
 *   gpufft focus hologram.tif wavelength=630nm pixel-size=1um -o sharp.png
 */
#include "command/entry/help.h"
#include "command/names.h"
#include "command/run.h"
#include "command/signals.h"
#include "command/tell.h"

#include <dlfcn.h>

/* Those that were built with the library, whatever others GStreamer knows: beside it once
 * installed, and else in the build tree. */
static gboolean load_plugin(const char *name, GError **error) {
  Dl_info library = {0};
  dladdr((void *)gf_error_quark, &library);
  g_autofree char *folder = g_path_get_dirname(library.dli_fname);
  g_autofree char *installed = g_strdup_printf("%s/gstreamer-1.0/libgst%s.so", folder, name);
  g_autofree char *built = g_strdup_printf("%s/../../plugins/%s/libgst%s.so", folder, name, name);
  g_autofree char *path =
      realpath(g_file_test(installed, G_FILE_TEST_EXISTS) ? installed : built, NULL);
  g_autoptr(GstPlugin) plugin = gst_plugin_load_file(path ? path : installed, error);
  return plugin != NULL;
}

static gboolean start_gstreamer(GError **error) {
  return gst_init_check(NULL, NULL, error) && load_plugin("gpufft", error) &&
         load_plugin("sciio", error);
}

static int refuse_command(const char *name) {
  g_auto(GStrv) names = command_list_names();
  g_autofree char *hint = names_suggest(names, name);
  if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
    tell(stderr, "gpufft: The command comes first, and then %s. gpufft --help lists them", name);
  else
    tell(stderr, "gpufft: There is no command %s.%s", name, *hint ? hint : " See gpufft --help");
  return STATUS_MISUSED;
}

static int dispatch(const char *name, char **arguments) {
  const Recipe *recipe = recipe_find(name);
  const Command *command = command_find(name);
  if (!recipe && !command)
    return refuse_command(name);
  g_autoptr(GError) error = NULL;
  g_auto(Request) request;
  if (!request_parse(&request, arguments, command ? command->options : NULL, &error) ||
      !start_gstreamer(&error))
    return run_refuse(&request, error);
  if (!request.help)
    return recipe ? command_run_recipe(recipe, &request) : command->run(&request);
  if (recipe)
    help_with_recipe(recipe, &request);
  else
    help_with_command(command);
  return STATUS_WHOLE;
}

int main(int argc, char **argv) {
  g_set_prgname("gpufft");
  if (argc < 2) {
    help_overview(stderr);
    return STATUS_MISUSED;
  }
  int status = STATUS_WHOLE;
  if (names_hold("--help -h help", argv[1]) && argc > 2)
    status = dispatch(argv[2], (char *[]){"--help", NULL});
  else if (names_hold("--help -h help", argv[1]))
    help_overview(stdout);
  else if (g_str_equal(argv[1], "--version"))
    puts("gpufft " VERSION);
  else if (g_str_equal(argv[1], "--complete") && start_gstreamer(NULL))
    help_complete(argv + 2);
  else
    status = dispatch(argv[1], argv + 2);
  if (status > STATUS_SIGNAL)
    signals_die_of(status - STATUS_SIGNAL);
  return status;
}
