/* The commands that are no recipe. Their table is in commands.c. */
#pragma once

#include "command/recipes.h"

typedef struct {
  const char *name; /* NULL ends the table */
  const char *summary;
  const char *usage;            /* what follows the command's name */
  int (*run)(Request *request); /* gives the exit status. It may take words out of the request */
  const GOptionEntry *options;  /* beside those of every command, or NULL */
} Command;

extern const Command commands[];

/* NULL if there is none of that name. */
const Command *command_find(const char *name);
/* Of the recipes, and then of the other commands. */
GStrv command_list_names(void);

int command_run_recipe(const Recipe *recipe, const Request *request);
/* For --print, of a finished chain. */
int command_print(const Chain *chain);
