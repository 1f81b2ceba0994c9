#include "command/entry/commands.h"

#include "command/info.h"
#include "command/line.h"
#include "command/linking.h"
#include "command/run.h"
#include "command/view/view.h"

#include <stdio.h>

const Command commands[] = {
    {"info", "Describe a file or a stream; with no input, list the devices",
     "[INPUT] [name=value...]", .run = info_run},
#ifdef HAVE_VIEW
    {"view", "Show the frames, or a recipe's result, live in a browser and with sliders",
     "[RECIPE] INPUT [name=value...] [-o RECORDING]", view_run, view_options},
#endif
    {"run", "Run any gst-launch-1.0 line, with units, progress and a stop that saves",
     "ELEMENT name=value ! ELEMENT...", .run = line_run},
    {0}};

const Command *command_find(const char *name) {
  for (const Command *command = commands; command->name; command++)
    if (g_str_equal(command->name, name))
      return command;
  return NULL;
}

GStrv command_list_names(void) {
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  for (const Recipe *recipe = recipes; recipe->name; recipe++)
    g_strv_builder_add(names, recipe->name);
  for (const Command *command = commands; command->name; command++)
    g_strv_builder_add(names, command->name);
  return g_strv_builder_end(names);
}

int command_print(const Chain *chain) {
  g_autofree char *line = chain_to_launch_line(chain);
  puts(line);
  return STATUS_WHOLE;
}

int command_run_recipe(const Recipe *recipe, const Request *request) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Chain) chain = chain_new(recipe, request, &error);
  if (!chain || !chain_finish(chain, &error))
    return run_refuse(request, error);
  return request->print
             ? command_print(chain)
             : run_to_end(chain->pipeline, request, &(RunWatcher){.found = chain->found});
}
