#include "cuda/fused/retrieval-source.h"

#include "cuda/fused/schedule.h"

char *retrieval_spec_source(const GfRetrieveSpec *spec) {
  g_autofree char *wave = fused_spec_source(&spec->wave, FALSE);
  return g_strdup_printf(
      "%sconstexpr GfRetrieveSpec RETRIEVAL = {SPEC, GfRetrieval(%d), GfObject(%d), %d};\n", wave,
      spec->method, spec->object, spec->distances);
}

char *round_pass_source(const GfRetrieveSpec *spec, const RoundSchedule *schedule,
                        RoundKernel kernel) {
  static const char *const steps[ROUND_KERNELS] = {
      [SEND_FIRST_TRIALS] =
          "send_first_trials, LAYOUT, ObjectPass<RETRIEVAL, TILES, LAYOUT, STAGED>",
      [MAKE_WAVES] = "make_waves, LAYOUT, DetectorPass<RETRIEVAL, TILES, LAYOUT>",
      [CONSTRAIN] = "constrain, LAYOUT, ObjectPass<RETRIEVAL, TILES, LAYOUT, STAGED>",
      [IMPOSE_MODULI] = "impose_moduli, LAYOUT, DetectorPass<RETRIEVAL, TILES, LAYOUT>"};
  const char *step = kernel == CONSTRAIN && schedule->shares_kernel
                         ? "run, LAYOUT, EitherPass<RETRIEVAL, TILES, LAYOUT>"
                         : steps[kernel];
  g_autofree char *constants = retrieval_spec_source(spec);
  return g_strdup_printf("#include \"cuda/fused/round-passes.cuh\"\n%s"
                         "constexpr Between TILES = {%d, %d};\n"
                         "constexpr bool STAGED = %d;\n"
                         "DEFINE_STEP(KERNEL, RoundArguments, %s)\n",
                         constants, schedule->tiles.tile_width, schedule->tiles.tile_height,
                         schedule->stages_drafts, step);
}
