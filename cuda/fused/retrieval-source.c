#include "cuda/fused/retrieval-source.h"

#include "cuda/fused/schedule.h"

char *retrieval_spec_source(const GfRetrieveSpec *spec) {
  g_autofree char *wave = fused_spec_source(&spec->wave, FALSE);
  return g_strdup_printf(
      "%sconstexpr GfRetrieveSpec RETRIEVAL = {SPEC, GfRetrieval(%d), GfObject(%d), %d};\n", wave,
      spec->method, spec->object, spec->distances);
}

char *round_pass_source(const GfRetrieveSpec *spec, Between tiles, gboolean columns,
                        const char *step) {
  g_autofree char *constants = retrieval_spec_source(spec);
  return g_strdup_printf("#include \"cuda/fused/round-passes.cuh\"\n%s"
                         "constexpr Between TILES = {%d, %d};\n"
                         "DEFINE_ROUND_PASS(KERNEL, %s, %s, RETRIEVAL, TILES, LAYOUT)\n",
                         constants, tiles.tile_width, tiles.tile_height,
                         columns ? "DetectorPass" : "ObjectPass", step);
}
