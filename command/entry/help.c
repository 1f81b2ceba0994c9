#include "command/entry/help.h"

#include "command/settings.h"
#include "command/values.h"

#include <string.h>

#define COLUMNS 80

static void print_wrapped(FILE *stream, int column, int indent, const char *text) {
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  for (char **word = words; *word; word++) {
    if (column > indent && column + 1 + strlen(*word) > COLUMNS) {
      (void)fputc('\n', stream);
      column = 0;
    }
    column += fprintf(stream, "%*s%s", column < indent ? indent - column : column > 0, "", *word);
  }
  (void)fputc('\n', stream);
}

static void print_row(FILE *stream, const char *head, int indent, const char *text) {
  int column = fprintf(stream, "  %s", head);
  if (column >= indent)
    column = fprintf(stream, "\n") - 1;
  print_wrapped(stream, column, indent, text);
}

static void print_option_rows(FILE *stream, const GOptionEntry *options) {
  for (const GOptionEntry *option = options; option && option->long_name; option++) {
    g_autoptr(GString) head = g_string_new(NULL);
    if (option->short_name)
      g_string_printf(head, "-%c, ", option->short_name);
    g_string_append_printf(head, "--%s %s", option->long_name,
                           option->arg_description ? option->arg_description : "");
    print_row(stream, head->str, 24, option->description);
  }
}

static void print_options(FILE *stream, const GOptionEntry *more) {
  g_autofree GOptionEntry *options = request_list_options(&(Request){0});
  (void)fputs("\nOptions:\n", stream);
  print_option_rows(stream, more);
  print_option_rows(stream, options);
}

void help_overview(FILE *stream) {
  (void)fputs(
      "Usage: gpufft COMMAND INPUT [name=value...] [-o OUTPUT...]\n\n"
      "  gpufft focus hologram.tif wavelength=630nm pixel-size=1um -o sharp.png\n\nCommands:\n",
      stream);
  for (const Recipe *recipe = recipes; recipe->name; recipe++)
    print_row(stream, recipe->name, 13, recipe->summary);
  for (const Command *command = commands; command->name; command++)
    print_row(stream, command->name, 13, command->summary);
  (void)fputs("\nINPUT is a file, a glob, dectris://HOST, sls://HOST, /dev/videoN,\n"
              "aravis://CAMERA or simulated://PATTERN.\n"
              "OUTPUT is data (.npy .tif .h5 .nxs), a picture (.png .jpg), a picture for each\n"
              "frame (name-%04d.png) or a movie (.mp4 .webm .mkv .avi .mov).\n"
              "Numbers take units, as in 630nm, 3.45um, 13mm, 20keV and 2kHz.\n"
              "dark=FILE, flat=FILE, mask=FILE and roi=X,Y,WIDTH,HEIGHT work everywhere.\n",
              stream);
  print_options(stream, NULL);
  (void)fputs("\ngpufft COMMAND --help lists its settings, and man gpufft has the rest.\n", stream);
}

/* With every kind of output, so that it has all the settings. */
static Chain *new_example(const Recipe *recipe, const GPtrArray *inputs, Request *request) {
  char *words[] = {"-o", "data.h5",
                   "-o", "movie.avi",
                   "--", inputs->len > 0 ? g_ptr_array_index(inputs, inputs->len - 1) : "file",
                   NULL};
  request_parse(request, words, NULL, NULL);
  return chain_new(recipe, request, NULL);
}

static void print_setting(const Setting *setting) {
  g_auto(GStrv) choices = value_list_choices(setting->spec);
  g_autofree char *listed = g_strjoinv("|", choices);
  g_autofree char *head = g_strdup_printf("%s=%s", setting->name, listed);
  print_row(stdout, head, 24, g_param_spec_get_blurb(setting->spec));
}

void help_with_recipe(const Recipe *recipe, const Request *request) {
  printf("Usage: gpufft %s INPUT [name=value...] [-o OUTPUT...]\n\n", recipe->name);
  print_wrapped(stdout, 0, 0, recipe->summary);
  printf("\n  gpufft %s %s\n", recipe->name, recipe->example);
  if (recipe->unless_set) {
    g_autofree char *text = g_strconcat("Unless you set them: ", recipe->unless_set, NULL);
    putchar('\n');
    print_wrapped(stdout, 0, 0, text);
  }
  print_options(stdout, NULL);
  puts("\nSettings:");
  print_row(stdout, "pixel-size=", 24, "The camera's, over any magnification; and pixel-size-y");
  print_row(stdout, "width=", 24, "Of a picture or a movie, in pixels");
  g_auto(Request) example;
  g_autoptr(Chain) chain = new_example(recipe, request->inputs, &example);
  g_autoptr(GArray) settings = chain ? settings_list(chain) : NULL;
  const Stage *stage = NULL;
  for (guint i = 0; settings && i < settings->len; i++) {
    const Setting *setting = &g_array_index(settings, Setting, i);
    if (setting->stage != stage)
      printf("\nOf \"%s\" (%s):\n", setting->stage->step.name, setting->stage->step.factory);
    stage = setting->stage;
    print_setting(setting);
  }
}

void help_with_command(const Command *command) {
  printf("Usage: gpufft %s %s\n\n", command->name, command->usage);
  print_wrapped(stdout, 0, 0, command->summary);
  print_options(stdout, command->options);
}

static void complete_options(const GOptionEntry *options) {
  for (; options && options->long_name; options++)
    printf("--%s\n", options->long_name);
}

static void complete_settings(const Recipe *recipe, char **words) {
  g_autoptr(GPtrArray) addresses = g_ptr_array_new();
  for (; *words; words++)
    if (strstr(*words, "://"))
      g_ptr_array_add(addresses, *words);
  g_auto(Request) example;
  g_autoptr(Chain) chain = new_example(recipe, addresses, &example);
  g_autoptr(GArray) settings = chain ? settings_list(chain) : NULL;
  puts("pixel-size=\nwidth=");
  for (guint i = 0; settings && i < settings->len; i++) {
    const Setting *setting = &g_array_index(settings, Setting, i);
    g_auto(GStrv) choices = value_list_choices(setting->spec);
    printf("%s=\n", setting->name);
    for (char **choice = choices; *choice; choice++)
      printf("%s=%s\n", setting->name, *choice);
  }
}

void help_complete(char **words) {
  if (!words[0]) {
    g_auto(GStrv) names = command_list_names();
    for (char **name = names; *name; name++)
      puts(*name);
    return;
  }
  g_autofree GOptionEntry *options = request_list_options(&(Request){0});
  const Command *command = command_find(words[0]);
  complete_options(options);
  complete_options(command ? command->options : NULL);
  /* A command may take a recipe as its first word. */
  const Recipe *recipe = recipe_find(command && words[1] ? words[1] : words[0]);
  if (recipe)
    complete_settings(recipe, words);
}
