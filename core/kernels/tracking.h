/* The kernels of core/composites/tracking.h. A pixel has a word, with a bit for each frame. */
#pragma once

#include "core/formulas/exact-sample.h"
#include "core/formulas/photons.h"
#include "core/kernel.h"

enum { GF_FRAMES_A_WORD = 32, GF_PHOTON_RUN = 256 };

typedef struct {
  GF_ARRAY(const void, in);
  GF_ARRAY(const double, noise);
  GF_ARRAY(double, last);      /* see gf_complement */
  GF_ARRAY(unsigned, photons); /* with a border of zeros, one pixel wide */
  GF_ARRAY(unsigned, near);
  GfGrid grid;
  int frames;
} GfPhotons;

GF_INLINE size_t gf_bordered_item(const GfGrid *grid, GfAt at) {
  return (size_t)(at.y + 1) * (grid->width + 2) + at.x + 1;
}

GF_INLINE void find_photons_side_by_side(const GfPhotons *k, GfAt first, int count) {
  enum { ROOM = GF_RUN_ROOM(GF_PHOTON_RUN) };
  size_t pixels = (size_t)k->grid.width * k->grid.height, pixel = gf_item(&k->grid, first);
  double last[ROOM], rises[ROOM], samples[ROOM];
  unsigned photons[ROOM];
  for (int i = 0; i < count; i++) {
    last[i] = gf_complement(k->last[pixel + i]);
    rises[i] = gf_photon_rise(k->noise[pixel + i]);
    photons[i] = 0;
  }
  GF_UNROLLED_ON_GPU
  for (int frame = 0; frame < k->frames; frame++) {
    gf_load_exactly(first.format, k->in, frame * pixels + pixel, count, samples);
    for (int i = 0; i < count; i++) {
      photons[i] |= samples[i] - last[i] > rises[i] ? 1U << frame : 0;
      last[i] = samples[i];
    }
  }
  for (int i = 0; i < count; i++) {
    k->last[pixel + i] = gf_complement(last[i]);
    k->photons[gf_bordered_item(&k->grid, first) + i] = photons[i];
  }
}

GF_RUNS(find_photons, GfPhotons, GF_PHOTON_RUN, GF_FOR(GF_UINT16))

GF_INLINE unsigned gather_photons_read(const GfPhotons *k, GfAt at) {
  GF_GLOBAL const unsigned *own = k->photons + gf_bordered_item(&k->grid, at);
  GF_GLOBAL const unsigned *above = own - (k->grid.width + 2), *below = own + (k->grid.width + 2);
  return above[-1] | above[0] | above[1] | own[-1] | own[1] | below[-1] | below[0] | below[1];
}

GF_INLINE void gather_photons_write(const GfPhotons *k, GfAt at, unsigned near) {
  k->near[gf_item(&k->grid, at)] = near;
}

GF_MAP(gather_photons, GfPhotons, GF_FOR_ANY)
