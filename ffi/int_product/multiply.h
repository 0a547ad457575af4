// Multiplies rows of the left operand by a packed block of the right one, a tile of registers at
// a time.
#pragma once

#include "int_product/operands.h"

XLA_OPS_BEGIN_ISA

// The columns and the words of a block, which stays in the second-level cache.
inline constexpr int kBlockColumns = 64, kBlockWords = 512;

template <typename Word>
struct Sums {
  Word* data;
  int64_t stride;
  const Word* column_terms = nullptr;
};

namespace multiply_detail {

template <typename Dot>
struct Panel {
  const typename Dot::Element* left;
  int64_t left_stride;
  const typename Dot::Word* row_terms;  // Null to add to the sums as they stand.
  const typename Dot::Word* right;
  int words, columns;
  Sums<typename Dot::Word> sums;
};

// Returns the first row that is left over.
template <typename Dot, int Rows, int Vectors>
[[gnu::noinline]] int64_t multiply_tiles(const Panel<Dot>& p, int64_t first, int64_t rows) {
  using Word = typename Dot::Word;
  constexpr int lanes = kLanes<Word>;
  const int64_t stride = p.sums.stride;
  const bool whole = p.columns >= Vectors * lanes;
  const auto count = [&](int v) { return std::clamp(p.columns - v * lanes, 0, lanes); };
  Vec<Word> column_terms[Vectors] = {};
  for (int v = 0; p.sums.column_terms && v < Vectors; ++v)
    column_terms[v] = load(p.sums.column_terms + v * lanes, count(v));
  for (; first + Rows <= rows; first += Rows) {
    Word* const to = p.sums.data + first * stride;
    Vec<Word> sums[Rows][Vectors];
    XLA_OPS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Word* at = to + r * stride + v * lanes;
        if (p.row_terms) {
          prefetch(at, 0);
          sums[r][v] = column_terms[v] + p.row_terms[first + r];
        } else {
          sums[r][v] = whole ? load(at) : load(at, count(v));
        }
      }
    }
    const auto* left = p.left + first * p.left_stride;
    const Word* right = p.right;
    for (int word = 0; word < p.words; ++word) {
      Vec<Word> row[Vectors];
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) row[v] = load(right + v * lanes);
      XLA_OPS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        Word factor;
        memcpy(&factor, left + r * p.left_stride, sizeof factor);
        XLA_OPS_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[r][v] = Dot::add(sums[r][v], splat(factor), row[v]);
      }
      left += kPerWord<Dot>;
      right += RightBlock<Dot>::kWidth;
    }
    XLA_OPS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Word* at = to + r * stride + v * lanes;
        whole ? store(at, sums[r][v]) : store(at, sums[r][v], count(v));
      }
    }
  }
  return first;
}

template <typename Dot, int Vectors>
void multiply_panel(const Panel<Dot>& panel, int64_t rows) {
  int64_t first = rows < 6 ? 0 : multiply_tiles<Dot, 6, Vectors>(panel, 0, rows);
  if (rows - first >= 2) first = multiply_tiles<Dot, 2, Vectors>(panel, first, rows);
  if (first < rows) multiply_tiles<Dot, 1, Vectors>(panel, first, rows);
}

}  // namespace multiply_detail

// The block holds the depth from `done`. The first block of a product sets the sums, and the
// others add to them.
template <typename Dot>
void multiply(const LeftRows<Dot>& left, int64_t first_row, int64_t rows, int64_t done,
              const RightBlock<Dot>& right, const Sums<typename Dot::Word>& sums) {
  constexpr int lanes = kLanes<typename Dot::Word>, width = RightBlock<Dot>::kWidth;
  for (int column = 0; column < right.columns();) {
    const multiply_detail::Panel<Dot> panel{
        left.row(first_row) + done,
        left.stride(),
        done == 0 ? left.terms(first_row) : nullptr,
        right.at(0, column),
        right.words(),
        right.columns() - column,
        {sums.data + column, sums.stride,
         sums.column_terms ? sums.column_terms + column : nullptr}};
    if (panel.columns > width - lanes) {
      multiply_detail::multiply_panel<Dot, kTileVectors>(panel, rows);
      column += width;
    } else {
      multiply_detail::multiply_panel<Dot, 1>(panel, rows);
      column += lanes;
    }
  }
}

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
