/* The settings that a user left out, where the elements' own would not serve. `input` is all zero
 * unless it is a file that stacksrc reads. */
#pragma once

#include "command/survey.h"

/* Before and after those of the recipe. */
void defaults_of_input(Chain *chain, const Glimpse *input);
void defaults_of_outputs(Chain *chain, const Glimpse *input);

/* The range of a gpufresnel's autofocus. */
void default_to_any_distance(Stage *focus);

gboolean defaults_of_focus(Chain *chain, const Glimpse *input, GError **error);
gboolean defaults_of_retrieve(Chain *chain, const Glimpse *input, GError **error);
gboolean defaults_of_phase(Chain *chain, const Glimpse *input, GError **error);
gboolean defaults_of_doppler(Chain *chain, const Glimpse *input, GError **error);
gboolean defaults_of_histogram(Chain *chain, const Glimpse *input, GError **error);
gboolean defaults_of_clusters(Chain *chain, const Glimpse *input, GError **error);
