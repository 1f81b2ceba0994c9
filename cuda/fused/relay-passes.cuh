/* What a block of the relay does: columns from the spectrum into a slot, or rows from there to the
 * output. */
#pragma once

#include "cuda/fused/plane-passes.cuh"
#include "cuda/fused/relay-shape.h"

template <const GfPropagateSpec &SPEC, const RelayShape &SHAPE> class RelayPass {
public:
  DEVICE RelayPass(const RelayArguments &arguments, unsigned block, unsigned part)
      : given(arguments), block((int)block), plane(part / SHAPE.parts),
        parity((int)part % SHAPE.parts), slot(arguments.slots + part % SHAPE.slots * SLOT_SAMPLES) {
  }

protected:
  using Sample = Spot<long long>;
  static constexpr size_t SLOT_SAMPLES = relay_slot_samples(SPEC, SHAPE);
  static constexpr int BAND = relay_band(SHAPE), PITCH = relay_slot_pitch(SPEC, SHAPE);
  static constexpr int ROWS = SPEC.shape.height / SHAPE.parts;

  const RelayArguments &given;
  int block;
  unsigned plane;
  int parity;
  GfComplex *slot;

  DEVICE GfComplex *in_slot(int x, int y) const {
    return as_one_value(slot + ((y & -BAND) * PITCH + (y & (BAND - 1)) + x * BAND));
  }
};

/* H is even, so column -x of a real frame is the conjugate of what column x gives with the
 * conjugate H. A block's lines lie side by side in the slot, and the rows undo the order and the
 * conjugate. */
template <const GfPropagateSpec &SPEC, const RelayShape &SHAPE, const LineLayout &LAYOUT>
class RelayColumns : public RelayPass<SPEC, SHAPE> {
  using Base = RelayPass<SPEC, SHAPE>;
  using Sample = typename Base::Sample;
  using Base::block, Base::given, Base::parity, Base::plane;
  using Columns = Lines<LAYOUT, true, long long>;

public:
  using Base::Base;

  /* Up to the first barrier. It does not touch the slot. */
  DEVICE void begin() const {
    Columns::template for_butterflies<Columns::SPACING, LAYOUT.lines>([&](int line, int i) {
      GfComplex v[LAYOUT.inner];
      load_filtered(line, i, v);
      if (parity)
        take_half_step(v);
      Columns::inner_back(line, i, v);
    });
  }

  DEVICE void finish() const {
    constexpr int START = (SPEC.padded_height - SPEC.shape.height) / 2;
    auto store = [&](int line, Sample p, GfComplex u) {
      Sample y = Sample(p.first, p.offset - START).in_steps_of(Base::BAND);
      if (Columns::LENGTH == Base::ROWS || (unsigned)y < Base::ROWS)
        this->in_slot(block * LAYOUT.lines + line, (int)y.first)[y.offset * Base::PITCH] = u;
    };
    constexpr int HALF_STEPS = line_twiddle_count(LAYOUT) + line_twiddle_count(SHAPE.rows);
    Columns columns{given.twiddles + (parity ? HALF_STEPS : 0)};
    columns.template middle_stage<false, LAYOUT.lines>();
    if constexpr (SPEC.method == GF_METHOD_FRESNEL)
      columns.end_inverse_scaled(hx, store);
    else
      columns.end_inverse(store);
  }

private:
  static constexpr KeptSpectrum KEPT = relay_spectrum(SPEC, SHAPE);

  /* Fresnel's. A thread has the same line in every stage. */
  GfComplex hx = load_hx((int)threadIdx.x % LAYOUT.lines);

  DEVICE static bool is_mirror_image(int line) {
    return line >= KEPT.group;
  }

  DEVICE int source(int line) const {
    return block * KEPT.group + (line & (KEPT.group - 1));
  }

  DEVICE const GfComplex *table() const {
    return given.tables +
           plane * gf_plane_table_length(SPEC.method, SPEC.padded_width, SPEC.padded_height);
  }

  DEVICE static GfComplex as_seen_by(int line, GfComplex h) {
    return gf_complex(h.re, h.im * (is_mirror_image(line) ? -1.F : 1.F));
  }

  /* The last block may have lines beyond the spectrum, which nothing reads. */
  DEVICE int frequency(int line) const {
    return min(source(line), KEPT.width - 1);
  }

  DEVICE GfComplex load_hx(int line) const {
    return SPEC.method == GF_METHOD_FRESNEL
               ? as_seen_by(line, load_constant(table() + frequency(line)))
               : gf_complex(1, 0);
  }

  /* The odd rows lie half a sample further on. The other stages have that in their twiddles. */
  DEVICE static void take_half_step(GfComplex (&v)[LAYOUT.inner]) {
    constexpr Roots<2 * LAYOUT.inner> roots;
    UNROLLED for (int k = 1; k < LAYOUT.inner; k++) v[k] =
        gf_multiply(v[k], gf_complex(roots.cosine[k], roots.sine[k]));
  }

  /* Without Fresnel's Hx. Only half of its Hy is read, which is then all that has to be fetched. */
  DEVICE GfComplex transfer(int line, Sample ky) const {
    if constexpr (SPEC.method != GF_METHOD_FRESNEL)
      return as_seen_by(line, load_from_table<SPEC>(table(), frequency(line), (int)ky));
    const GfComplex *hy = table() + SPEC.padded_width;
    return as_seen_by(
        line, load_constant(2 * ky.offset < SPEC.padded_height
                                ? as_one_value(hy + ky.first) + ky.offset
                                : as_one_value(hy - ky.first) + SPEC.padded_height - ky.offset));
  }

  /* The even rows have the sum of the spectrum's halves, and the odd rows their difference. */
  DEVICE void load_filtered(int line, int i, GfComplex (&v)[LAYOUT.inner]) const {
    constexpr int LOADS = LAYOUT.inner * SHAPE.parts / (KEPT.paired ? 2 : 1);
    const GfComplex *first =
        as_one_value(given.spectrum + kept_place(KEPT, SPEC.padded_height, source(line), i));
    UNROLLED for (int k = 0; k < LOADS; k++) {
      Sample ky(i, k * Columns::SPACING);
      if constexpr (!KEPT.paired) {
        float2 z = load_spectrum((const float2 *)first + ky.offset * KEPT.group);
        v[k] = gf_multiply(gf_complex(z.x, z.y), transfer(line, ky));
      } else {
        float4 z = load_spectrum((const float4 *)first + ky.offset * KEPT.group);
        v[k] = gf_multiply(gf_complex(z.x, z.y), transfer(line, ky));
        GfComplex upper = gf_multiply(gf_complex(z.z, z.w),
                                      transfer(line, {i, ky.offset + SPEC.padded_height / 2}));
        if constexpr (SHAPE.parts == 2)
          v[k] = add_scaled(v[k], upper, parity ? -1.F : 1.F);
        else
          v[LOADS + k] = upper;
      }
    }
  }

  template <typename Word> DEVICE static Word load_spectrum(const Word *from) {
    return SHAPE.spills ? __ldcs(from) : __ldcg(from);
  }
};

template <const GfPropagateSpec &SPEC, const RelayShape &SHAPE, const LineLayout &LAYOUT>
class RelayRows : public RelayPass<SPEC, SHAPE> {
  using Base = RelayPass<SPEC, SHAPE>;
  using Sample = typename Base::Sample;
  using Base::block, Base::given, Base::parity, Base::plane;
  using Rows = Lines<LAYOUT, false, long long, Base::BAND>;

public:
  using Base::Base;

  /* Up to the first barrier. It has all the loads. */
  DEVICE void begin() const {
    Rows::begin_inverse([&](int line, Sample k) {
      GfComplex u = load_for_the_last_time(sample(line, k));
      return is_mirrored(k) ? gf_conjugate(u) : u;
    });
  }

  /* After a barrier. */
  DEVICE void discard() const {
    for (int i = (int)threadIdx.x; i < LAYOUT.lines * Base::PITCH / CACHE_LINE_SAMPLES;
         i += LAYOUT.threads)
      discard_cache_line(this->in_slot(0, row(0)) + (size_t)i * CACHE_LINE_SAMPLES);
  }

  /* It begins with a barrier. */
  DEVICE void go_on() const {
    rows.template middle_stage<false, LAYOUT.lines>();
  }

  DEVICE void finish() const {
    constexpr int WIDTH = SPEC.shape.width, START = (SPEC.padded_width - WIDTH) / 2;
    rows.end_inverse([&](int line, long long p, GfComplex u) {
      long long y = (long long)plane * SPEC.shape.height + row(line) * SHAPE.parts + parity;
      if ((Base::ROWS % LAYOUT.lines == 0 || row(line) < Base::ROWS) &&
          (Rows::LENGTH == WIDTH || (unsigned)(p - START) < WIDTH))
        store_part<SPEC>(given.out, y * WIDTH + p - START, 0, u);
    });
  }

private:
  Rows rows{given.twiddles + line_twiddle_count(SHAPE.columns)};

  DEVICE int row(int line) const {
    return block * LAYOUT.lines + line;
  }

  DEVICE const GfComplex *sample(int line, Sample k) const {
    constexpr int GROUP = relay_spectrum(SPEC, SHAPE).group, LINES = SHAPE.columns.lines;
    bool mirrored = is_mirrored(k);
    k = k.in_steps_of(GROUP);
    unsigned source = mirrored ? Rows::LENGTH - (int)k.first : (int)k.first;
    unsigned x = source / GROUP * LINES + source % GROUP + (mirrored ? GROUP : 0);
    return this->in_slot((int)x, row(line)) +
           (mirrored ? -k.offset : k.offset) / GROUP * LINES * Base::BAND;
  }

  /* The offset alone nearly always tells, and then the compiler knows. */
  DEVICE static bool is_mirrored(Sample k) {
    constexpr int FIRST = (Rows::LENGTH + 1) / 2;
    return SHAPE.mirrors && k.offset + Rows::SPACING > FIRST && (k.offset >= FIRST || k >= FIRST);
  }
};
