#include "out_dtype/multiply.h"

XLA_OPS_BEGIN_ISA
namespace {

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

}  // namespace

template <typename Dot>
void multiply(const LeftRows<Dot>& left, int64_t first_row, int64_t rows, int64_t done,
              const RightBlock<Dot>& right, const Sums<typename Dot::Word>& sums) {
  constexpr int lanes = kLanes<typename Dot::Word>, width = RightBlock<Dot>::kWidth;
  for (int column = 0; column < right.columns();) {
    const Panel<Dot> panel{left.row(first_row) + done,
                           left.stride(),
                           done == 0 ? left.terms(first_row) : nullptr,
                           right.at(0, column),
                           right.words(),
                           right.columns() - column,
                           {sums.data + column, sums.stride,
                            sums.column_terms ? sums.column_terms + column : nullptr}};
    if (panel.columns > width - lanes) {
      multiply_panel<Dot, kTileVectors>(panel, rows);
      column += width;
    } else {
      multiply_panel<Dot, 1>(panel, rows);
      column += lanes;
    }
  }
}

#define XLA_OPS_MULTIPLY(Dot)                                                                     \
  template void multiply(const LeftRows<Dot>&, int64_t, int64_t, int64_t, const RightBlock<Dot>&, \
                         const Sums<Dot::Word>&);
XLA_OPS_MULTIPLY(WordDot<uint64_t>)
XLA_OPS_MULTIPLY(WordDot<uint32_t>)
XLA_OPS_MULTIPLY(PairDot<false>)
#ifdef XLA_OPS_ISA_AVX512
XLA_OPS_MULTIPLY(PairDot<true>)
XLA_OPS_MULTIPLY(ByteDot<false>)
XLA_OPS_MULTIPLY(ByteDot<true>)
#endif

XLA_OPS_END_ISA
