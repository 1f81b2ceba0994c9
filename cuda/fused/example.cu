/* Never run. The passes are compiled when a plan is made, so the build compiles them here, for one
 * shape, to find their errors and warnings where there is no GPU. */
#include "cuda/fused/ctf-passes.cuh"
#include "cuda/fused/forward.cuh"
#include "cuda/fused/relay.cuh"
#include "cuda/fused/round-passes.cuh"
#include "cuda/fused/sideband-passes.cuh"

constexpr GfPropagateSpec SPEC = {{GF_UINT16, 50, 50, 1, GF_SINGLE},
                                  180,
                                  180,
                                  GF_PADDING_MEAN,
                                  GF_METHOD_FRESNEL,
                                  GF_INPUT_INTENSITY,
                                  GF_PART_AMPLITUDE};
constexpr Between BETWEEN = {4, 2, true};
constexpr LineLayout LAYOUT = {4, 9, 5, 4, 64, 1, 4};
constexpr KeptSpectrum KEPT = {180, 4, false};

DEFINE_PASS(filter_input, filter_input, Pass, SPEC, BETWEEN, LAYOUT, true)
DEFINE_PASS(filter_real_input, filter_real_input, Pass, SPEC, BETWEEN, LAYOUT, true)
DEFINE_PASS(filter_to_output, filter_to_output, Pass, SPEC, BETWEEN, LAYOUT, false)
DEFINE_PASS(transform_input, transform_input, Pass, SPEC, BETWEEN, LAYOUT, false)
DEFINE_PASS(filter_spectrum, filter_spectrum, Pass, SPEC, BETWEEN, LAYOUT, true)
DEFINE_PASS(transform_to_output, transform_to_output, Pass, SPEC, BETWEEN, LAYOUT, false)
DEFINE_PASS(draw, filter_to_output, Pass, SPEC, BETWEEN, LAYOUT, false, 50, 3)
DEFINE_PASS(keep_spectrum, keep_spectrum, PlanePass, SPEC, BETWEEN, LAYOUT, true, KEPT)
DEFINE_PASS(filter_kept, filter_kept, PlanePass, SPEC, BETWEEN, LAYOUT, true, KEPT)
DEFINE_PASS(plane_to_output, plane_to_output, PlanePass, SPEC, BETWEEN, LAYOUT, false, KEPT)

constexpr GfPropagateSpec TALL = {{GF_UINT16, 180, 360, 1, GF_SINGLE},
                                  180,
                                  360,
                                  GF_PADDING_NONE,
                                  GF_METHOD_FRESNEL,
                                  GF_INPUT_FIELD,
                                  GF_PART_INTENSITY};
constexpr RelayShape RELAY = {LAYOUT, LAYOUT, true, 2, true, 4};

DEFINE_RELAY(relay, TALL, RELAY, LAYOUT, LAYOUT)

constexpr GfSidebandSpec SIDEBAND = {{GF_UINT16, 180, 180, 1, GF_SINGLE}, 180, 180, true, true};

DEFINE_SIDEBAND_PASS(transform_rows, SIDEBAND, LAYOUT, false, transform_rows)
DEFINE_SIDEBAND_PASS(filter_columns, SIDEBAND, LAYOUT, true, filter_columns)
DEFINE_SIDEBAND_PASS(cut_columns, SIDEBAND, LAYOUT, true, cut_columns)
DEFINE_SIDEBAND_PASS(transform_to_field, SIDEBAND, LAYOUT, false, transform_to_field)
constexpr GfFftSpec FFT_SPEC = {{GF_UINT16, 180, 180, 1, GF_SINGLE},
                                0,
                                GF_AXES_XY,
                                GF_LAYOUT_HALF,
                                GF_NORM_ORTHO,
                                GF_WINDOW_HANN};

DEFINE_FORWARD_PASS(real_columns, FFT_SPEC, LAYOUT, columns)
DEFINE_FORWARD_PASS(real_rows, FFT_SPEC, LAYOUT, rows)
constexpr GfFftSpec WITH_GAPS = {{GF_UINT32, 180, 180, 1, GF_SINGLE, GF_GAPS_OVER_LIMIT_TOO}};
constexpr GfFftSpec RAW = {{GF_UINT16, 180, 180, 1, GF_SINGLE, GF_GAPS_AFTER_FLAT_FIELD}};
DEFINE_FORWARD_PASS(raw_columns, RAW, LAYOUT, columns)
DEFINE_FORWARD_PASS(columns_with_gaps, WITH_GAPS, LAYOUT, columns)

constexpr GfRetrieveSpec AT_ONE = {SPEC, GF_RETRIEVAL_ITERATIVE, GF_OBJECT_ANY, 1};
constexpr GfRetrieveSpec AT_TWO = {SPEC, GF_RETRIEVAL_ITERATIVE, GF_OBJECT_PHASE, 2};
constexpr LineLayout ONE_TURN = {12, 3, 5, 4, 64, 1, 4};

using FieldRows = ObjectPass<AT_ONE, BETWEEN, LAYOUT, false>;
using PhaseRows = ObjectPass<AT_TWO, BETWEEN, LAYOUT, false>;
using WaveColumns = DetectorPass<AT_TWO, BETWEEN, LAYOUT>;
DEFINE_STEP(send_first_trials, RoundArguments, send_first_trials, LAYOUT, FieldRows)
DEFINE_STEP(constrain_field, RoundArguments, constrain, LAYOUT, FieldRows)
DEFINE_STEP(constrain_phase, RoundArguments, constrain, LAYOUT, PhaseRows)
DEFINE_STEP(impose_moduli, RoundArguments, impose_moduli, LAYOUT, WaveColumns)
DEFINE_STEP(make_waves, RoundArguments, make_waves, LAYOUT, WaveColumns)
DEFINE_STEP(either_pass, RoundArguments, run, ONE_TURN, EitherPass<AT_ONE, BETWEEN, ONE_TURN>)

using RawRows = CtfRows<AT_TWO, true, LAYOUT>;
DEFINE_STEP(transform_holograms, CtfArguments, transform_rows, LAYOUT, RawRows)
DEFINE_STEP(settle_holograms, CtfArguments, settle_holograms, LAYOUT, CtfSurvey<AT_TWO, true>)
DEFINE_STEP(redo_holograms, CtfArguments, redo_rows, LAYOUT, RawRows)
DEFINE_STEP(filter_contrasts, CtfArguments, filter_columns, LAYOUT, CtfColumns<AT_TWO, LAYOUT>)
DEFINE_STEP(transform_to_phases, CtfArguments, transform_to_output, LAYOUT, RawRows)
