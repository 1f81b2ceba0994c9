/* A round of phase retrieval in two passes.
 *
 * Fresnel's H is Hx * Hy, and frames lie between the passes with Hx applied. Along the columns,
 * impose_moduli applies Hy, gives the waves their moduli and undoes Hy. Along the rows, constrain
 * undoes Hx, makes the next trials and applies Hx again. Undoing a filter is applying it between
 * two conjugations, or two swaps of the real and imaginary parts. */
#pragma once

#include "cuda/fused/detector-pass.cuh"
#include "cuda/fused/entry.cuh"
#include "cuda/fused/object-pass.cuh"

/* Both as one kernel, where they have one layout and drafts are staged. The passes of several
 * frames run side by side, and so share their transforms in the instruction cache. */
template <const GfRetrieveSpec &SPEC, const Between &TILES, const LineLayout &LAYOUT>
class EitherPass {
  using Samples = typename RoundTrip<LAYOUT>::Samples;
  static_assert(SPEC.distances == 1);

  const RoundArguments &given;
  const DetectorPass<SPEC, TILES, LAYOUT> columns;
  const ObjectPass<SPEC, TILES, LAYOUT, true> rows;

public:
  DEVICE explicit EitherPass(const RoundArguments &arguments)
      : given(arguments), columns(arguments), rows(arguments) {}

  DEVICE void run() const {
    RoundTrip<LAYOUT>::run(*this, given.twiddles, given.trip_transfers);
  }

  DEVICE void prepare() const {
    if (given.is_along_rows)
      rows.prepare();
    else
      columns.prepare();
  }

  DEVICE void load_line(int line, Spot<int> place, Samples &v) const {
    if (given.is_along_rows)
      rows.load_line(line, place, v);
    else
      columns.load_line(line, place, v);
  }

  DEVICE bool borrows() const {
    return given.is_along_rows;
  }

  DEVICE void borrow() const {
    rows.borrow();
  }

  DEVICE void change_line(int line, Spot<int> place, Samples &v) const {
    if (given.is_along_rows)
      rows.change_line(line, place, v);
    else
      columns.change_line(line, place, v);
  }

  DEVICE void store_line(int line, Spot<int> place, Samples &v) const {
    if (given.is_along_rows)
      rows.store_line(line, place, v);
    else
      columns.store_line(line, place, v);
  }
};
