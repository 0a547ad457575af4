// Brings both operands to the words that a Dot multiplies. The left one keeps its rows, and the
// right one is packed a block at a time, with vectors along its columns.
#pragma once

#include <algorithm>

#include "out_dtype/dots.h"
#include "runtime/memory.h"
#include "runtime/threads.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

// Rows of `depth` elements as E, `stride` apart with zeros between. Copied only if they must be.
template <typename E>
class Converted {
 public:
  Converted(Integers from, int64_t depth, int64_t stride, const Threads& threads)
      : data_(static_cast<const E*>(from.data)) {
    if (from.elements == 0 || (bytes_of(from.dtype) == sizeof(E) && stride == depth)) return;
    const int64_t rows = from.elements / depth;
    copy_ = Scratch<E>(rows * stride);
    data_ = copy_.data();
    const auto convert_rows = [&](int64_t first, int64_t last) {
      with_integer_type(from.dtype, [&]<typename S>() {
        for (int64_t row = first; row < last; ++row) {
          const S* source = static_cast<const S*>(from.data) + row * depth;
          E* __restrict__ to = copy_.data() + row * stride;
          for (int64_t k = 0, count = depth; k < count; ++k) to[k] = static_cast<E>(source[k]);
          std::fill(to + depth, to + stride, 0);
        }
      });
    };
    threads.for_nanoseconds(0.1 * from.elements)
        .parallel_ranges(rows, ceil_div(1 << 16, depth), convert_rows);
  }

  const E* data() const { return data_; }

 private:
  Scratch<E> copy_;
  const E* data_;
};

template <typename Dot>
class LeftRows {
  using Word = typename Dot::Word;

 public:
  // `bias` has a term for each row, or is null.
  LeftRows(Integers from, int64_t rows, int64_t depth, Word flip, const void* bias,
           const Threads& threads)
      : stride_(round_up(depth, kPerWord<Dot>)),
        rows_(from, depth, stride_, threads),
        terms_(rows) {
    const auto find_terms = [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        terms_[i] = bias ? static_cast<const Word*>(bias)[i] : 0;
        if (flip == 0) continue;
        Vec<Word> sums{};
        for (int64_t k = 0; k < depth; k += kPerVector<Dot>)
          sums = Dot::add(sums, load_words<Dot>(row(i) + k, depth - k), splat(flip));
        terms_[i] -= sum_of_lanes(sums);
      }
    };
    threads.for_nanoseconds(flip ? 0.02 * from.elements : 0)
        .parallel_ranges(rows, ceil_div(1 << 16, depth + 1), find_terms);
  }

  const typename Dot::Element* row(int64_t i) const { return rows_.data() + i * stride_; }
  int64_t stride() const { return stride_; }
  // What each row's sums start from: its bias, less what flipping the right operand adds.
  const Word* terms(int64_t first) const { return terms_.data() + first; }

 private:
  int64_t stride_;
  Converted<typename Dot::Element> rows_;
  Scratch<Word> terms_;
};

inline constexpr int kTileVectors = kIsa == Isa::kAvx512 ? 4 : 2;

// Panels of kWidth columns, one after another, each with all the words of its columns.
template <typename Dot>
class RightBlock {
  using Word = typename Dot::Word;
  static constexpr int kPer = kPerWord<Dot>, kLaneCount = kLanes<Word>;

 public:
  static constexpr int kWidth = kTileVectors * kLaneCount;

  RightBlock(int most_depth, int most_columns, Word flip)
      : data_(ceil_div(most_depth, kPer) * round_up(most_columns, kWidth)), flip_(flip) {}

  int words() const { return words_; }
  int columns() const { return columns_; }
  Word* at(int word, int column) const {
    return data_.data() + (column / kWidth * words_ + word) * kWidth + column % kWidth;
  }

  // From [depth, columns].
  template <typename S>
  void pack_rows(const S* from, int64_t stride, int depth, int columns) {
    constexpr int bits = 8 * sizeof(typename Dot::Element);
    const int words = words_ = ceil_div(depth, kPer);
    const Vec<Word> flip = splat(flip_);
    columns_ = columns;
    for (int word = 0; word < words; ++word) {
      const S* rows[kPer];  // Past the depth, the left operand has zeros.
      for (int i = 0; i < kPer; ++i) rows[i] = from + lesser(word * kPer + i, depth - 1) * stride;
      const auto pack = [&](Word* to, int column, int count) __attribute__((always_inline)) {
        Vec<Word> packed{};
        XLA_OPS_UNROLL
        for (int i = 0; i < kPer; ++i) {
          const Vec<Word> wide = load_widened<Word>(rows[i] + column, count);
          packed |= (std::is_signed_v<S> ? wide & 0xffff : wide) << i * bits;
        }
        store(to, packed ^ flip);
      };
      Word* to = at(word, 0);
      int column = 0;
      for (; column + kWidth <= columns; column += kWidth, to += words * kWidth) {
        XLA_OPS_UNROLL
        for (int i = 0; i < kWidth; i += kLaneCount) pack(to + i, column + i, kLaneCount);
      }
      for (int i = 0; column + i < columns; i += kLaneCount)
        pack(to + i, column + i, columns - column - i);
    }
  }

  // From [columns, depth].
  template <typename S>
  void pack_columns(const S* from, int64_t stride, int depth, int columns) {
    words_ = ceil_div(depth, kPer);
    columns_ = columns;
    const Vec<Word> flip = splat(flip_);
    for (int column = 0; column < columns; column += kLaneCount) {
      const auto pack = [&](int k, int count, int last) __attribute__((always_inline)) {
        Vec<Word> tile[kLaneCount];
        XLA_OPS_UNROLL
        for (int i = 0; i < kLaneCount; ++i) {
          const S* source = from + (column + lesser(i, last)) * stride + k;
          tile[i] = load_words<Dot>(source, count);
          prefetch(source, kLaneCount * stride * sizeof(S));
        }
        transpose(tile);
        Word* to = at(k / kPer, column);
        XLA_OPS_UNROLL
        for (int i = 0; i < kLaneCount; ++i) {
          if (i * kPer < count) store(to + i * kWidth, tile[i] ^ flip);
        }
      };
      int k = 0;
      if (column + kLaneCount <= columns) {
        for (; k + kPerVector<Dot> <= depth; k += kPerVector<Dot>)
          pack(k, kPerVector<Dot>, kLaneCount);
      }
      for (; k < depth; k += kPerVector<Dot>) pack(k, depth - k, columns - column - 1);
    }
  }

 private:
  Scratch<Word> data_;
  Word flip_;
  int words_ = 0, columns_ = 0;
};

XLA_OPS_END_ISA
