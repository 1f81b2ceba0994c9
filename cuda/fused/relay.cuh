/* Both passes of many planes in one kernel. A plane goes from its columns to its rows while it is
 * still in the L2 cache, and no kernel has to end in between.
 *
 * The grid has the blocks of columns of part after part, mixed evenly with blocks of rows that lag.
 * Parts pass through a ring of slots, whose counts tell when one is full and when it is free. A
 * block waits only for earlier ones. The GPU starts blocks in order, so those are running or done.
 */
#pragma once

#include "cuda/fused/relay-passes.cuh"

// NOLINTBEGIN(portability-no-assembler): NVRTC has no header for atomics with a memory order

DEVICE unsigned read_count(const unsigned *count) {
  unsigned value = 0;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(count) : "memory");
  return value;
}

/* Later loads find what the counted blocks had stored before count_with_stores. */
DEVICE unsigned read_count_with_stores(const unsigned *count) {
  unsigned value = 0;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(count) : "memory");
  return value;
}

/* For one thread, after a barrier. */
DEVICE void count_with_stores(unsigned *count) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" : : "l"(count) : "memory");
}

// NOLINTEND(portability-no-assembler)

template <const GfPropagateSpec &SPEC, const RelayShape &SHAPE, const LineLayout &COLUMNS,
          const LineLayout &ROWS>
class Relay {
public:
  DEVICE explicit Relay(const RelayArguments &arguments)
      : given(arguments), leads(threadIdx.x == 0) {}

  DEVICE void run() const {
    unsigned columns = columns_before(blockIdx.x), rows = blockIdx.x - columns;
    if (columns_before(blockIdx.x + 1) > columns)
      fill_slot(columns % COLUMN_BLOCKS, columns / COLUMN_BLOCKS);
    else
      empty_slot(rows % ROW_BLOCKS, rows / ROW_BLOCKS);
    if (blockIdx.x == gridDim.x - 1)
      clear_counts();
  }

private:
  static_assert(COLUMNS.threads == ROWS.threads);
  static constexpr unsigned COLUMN_BLOCKS = relay_column_blocks(SPEC, SHAPE);
  static constexpr unsigned ROW_BLOCKS = relay_row_blocks(SPEC, SHAPE);
  static constexpr int SLOTS = SHAPE.slots;

  const RelayArguments &given;
  bool leads;

  DEVICE unsigned columns_before(unsigned block) const {
    return min(min(block, given.parts * COLUMN_BLOCKS),
               (block + given.lag) * COLUMN_BLOCKS / (COLUMN_BLOCKS + ROW_BLOCKS));
  }

  DEVICE void fill_slot(unsigned block, unsigned part) const {
    SlotCounts &counts = given.counts[part % SLOTS];
    /* The answer travels while the block works, and is nearly always yes. */
    unsigned when_free = part / SLOTS * ROW_BLOCKS,
             read = leads ? read_count(&counts.read) : when_free;
    RelayColumns<SPEC, SHAPE, COLUMNS> columns(given, block, part);
    columns.begin();
    while (read < when_free)
      read = read_count(&counts.read);
    columns.finish();
    __syncthreads();
    if (leads)
      count_with_stores(&counts.written);
  }

  DEVICE void empty_slot(unsigned block, unsigned part) const {
    SlotCounts &counts = given.counts[part % SLOTS];
    while (leads && read_count_with_stores(&counts.written) < (part / SLOTS + 1) * COLUMN_BLOCKS) {
    }
    __syncthreads();
    RelayRows<SPEC, SHAPE, ROWS> rows(given, block, part);
    rows.begin();
    if constexpr (SHAPE.spills) {
      __syncthreads();
      rows.discard();
    }
    rows.go_on();
    /* The block's loads have arrived, so only discards could still be under way. Later, this would
     * also wait for the output. */
    if (leads && SHAPE.spills)
      count_with_stores(&counts.read);
    else if (leads)
      atomicAdd(&counts.read, 1);
    rows.finish();
  }

  /* For the next launch, once every block has been counted. */
  DEVICE void clear_counts() const {
    for (int slot = (int)threadIdx.x; slot < min(SLOTS, given.parts); slot += ROWS.threads) {
      unsigned uses = (given.parts - 1 - slot) / SLOTS + 1;
      while (read_count(&given.counts[slot].read) < uses * ROW_BLOCKS) {
      }
      given.counts[slot] = {};
    }
  }
};

#define DEFINE_RELAY(kernel, spec, shape, columns, rows)                                           \
  extern "C" __global__ void __launch_bounds__((columns).threads, (columns).blocks)                \
      kernel(const __grid_constant__ RelayArguments arguments) {                                   \
    await_the_kernel_before();                                                                     \
    Relay<spec, shape, columns, rows>(arguments).run();                                            \
  }
