#include "tests/contract/dice.h"

#include "tests/support/cases.h"

static GRand *dice;

void seed_dice(guint32 seed) {
  dice = keep(g_rand_new_with_seed(seed), (GDestroyNotify)g_rand_free);
}

int roll(int least, int most) {
  return g_rand_int_range(dice, least, most + 1);
}

gboolean one_in(int chances) {
  return roll(1, chances) == 1;
}

double roll_real(double least, double limit) {
  return g_rand_double_range(dice, least, limit);
}

const char *pick(const char *words) {
  g_auto(GStrv) list = g_strsplit(words, " ", 0);
  return text("%s", list[roll(0, (int)g_strv_length(list) - 1)]);
}

Array *roll_array(const char *format, int frames, int height, int width, double least,
                  double limit) {
  return array_drawn(dice, format, frames, height, width, least, limit);
}
