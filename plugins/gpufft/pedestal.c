#include "plugins/gpufft/pedestal.h"

void gf_pedestal_init(GfPedestal *pedestal, GfElement *element) {
  *pedestal = (GfPedestal){0};
  gf_moment_tally_init(&pedestal->moments, element, &pedestal->adding);
}

void gf_pedestal_clear(GfPedestal *pedestal) {
  gf_moment_tally_close(&pedestal->moments);
  g_clear_pointer(&pedestal->dark, gf_block_unref);
  g_clear_pointer(&pedestal->noise, gf_block_unref);
  pedestal->frames = pedestal->frames_wanted = 0;
}

gboolean gf_pedestal_start(GfPedestal *pedestal, int frames_wanted, GError **error) {
  gf_pedestal_clear(pedestal);
  if (frames_wanted > 0 && !gf_moment_tally_open(&pedestal->moments, error))
    return FALSE;
  pedestal->frames_wanted = frames_wanted;
  return TRUE;
}

static GfBlock *new_map(GfMomentTally *moments, GfStatistic statistic, GError **error) {
  g_autoptr(GfBlock) map = gf_block_new(moments->tally.element->device, GF_MEMORY_DEVICE,
                                        gf_shape_pixels(&moments->shape) * sizeof(double), error);
  return map && gf_moment_tally_evaluate(moments, statistic, map, error) ? g_steal_pointer(&map)
                                                                         : NULL;
}

gboolean gf_pedestal_learn(GfPedestal *pedestal, GfInput *input, double max_valid, int *taken,
                           GError **error) {
  GfMomentTally *moments = &pedestal->moments;
  *taken = MIN(input->packing.frames, pedestal->frames_wanted - pedestal->frames);
  if (!gf_tally_set_max_valid(&moments->tally, max_valid, error) ||
      !gf_tally_add(&moments->tally, input, 0, *taken, error))
    return FALSE;
  pedestal->frames += *taken;
  if (gf_pedestal_is_learning(pedestal))
    return TRUE;
  pedestal->dark = new_map(moments, GF_STATISTIC_MEAN, error);
  if (pedestal->dark)
    pedestal->noise = new_map(moments, GF_STATISTIC_STD, error);
  gf_moment_tally_close(moments);
  return pedestal->noise != NULL;
}
