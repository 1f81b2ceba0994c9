/* Random choices, all from one seed. */
#pragma once

#include "tests/support/array.h"

void seed_dice(guint32 seed);

/* Both ends included. */
int roll(int least, int most);
gboolean one_in(int chances);
double roll_real(double least, double limit);
/* One of the words, which spaces separate. */
const char *pick(const char *words);
/* Values that the format holds exactly, from `least` up to `limit`. */
Array *roll_array(const char *format, int frames, int height, int width, double least,
                  double limit);
