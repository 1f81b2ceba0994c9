/* --help, and the words for a shell's completion. Settings come from the elements' own tables. */
#pragma once

#include "command/entry/commands.h"

#include <stdio.h>

void help_overview(FILE *stream);
/* With the settings of the request's input, or else of a file. */
void help_with_recipe(const Recipe *recipe, const Request *request);
void help_with_command(const Command *command);

/* One a line: the commands; or after a command's name its options, each `name=` and each
 * `name=choice`. `words` are those typed so far, and end in NULL. */
void help_complete(char **words);
