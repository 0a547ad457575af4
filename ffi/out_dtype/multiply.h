// Multiplies rows of the left operand by a packed block of the right one, a tile of registers at
// a time.
#pragma once

#include "out_dtype/operands.h"

XLA_OPS_BEGIN_ISA

// The columns and the words of a block, which stays in the second-level cache.
inline constexpr int kBlockColumns = 64, kBlockWords = 512;

template <typename Word>
struct Sums {
  Word* data;
  int64_t stride;
  const Word* column_terms = nullptr;
};

// The block holds the depth from `done`. The first block of a product sets the sums, and the
// others add to them.
template <typename Dot>
void multiply(const LeftRows<Dot>& left, int64_t first_row, int64_t rows, int64_t done,
              const RightBlock<Dot>& right, const Sums<typename Dot::Word>& sums);

// How many rows a task takes, so that every thread has a few tasks. Each packs its own blocks.
inline int64_t rows_per_task(int64_t rows, int64_t other_tasks, const Threads& threads) {
  const int64_t parts = threads.count() == 1 ? 1 : ceil_div(4 * threads.count(), other_tasks);
  return std::clamp<int64_t>(round_up(ceil_div(rows, parts), 6), 96, 1536);
}

// For choosing the number of threads.
template <typename Dot>
double nanoseconds_for(double sums, double depth) {
  return sums * (0.1 + 0.2 * depth / kPerVector<Dot>);
}

XLA_OPS_END_ISA
