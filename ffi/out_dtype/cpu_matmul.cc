#include "out_dtype/multiply.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// With so few rows or columns, packing the weight would cost more than it saves.
constexpr int kFewRows = 6, kFewColumns = 4;

template <typename Dot, typename S>
class Matmul {
  using Word = typename Dot::Word;

 public:
  Matmul(const IntMatmul& problem, Word flip, const Threads& threads)
      : p_(problem),
        flip_(flip),
        threads_(threads.for_nanoseconds(
            nanoseconds_for<Dot>(1.0 * p_.batches * (p_.rows + kFewRows) * p_.columns, p_.depth))),
        left_(p_.input, p_.batches * p_.rows, p_.depth, flip, nullptr, threads_),
        right_(p_.weight, weight_stride(), weight_stride(), threads_) {}

  void run() const {
    const bool unpacked = p_.transposed && (p_.rows <= kFewRows || p_.columns <= kFewColumns);
    // Few rows read the weight once, so it should stream: in wide, shallow blocks.
    const bool streams = !p_.transposed && p_.rows <= kFewRows;
    const int64_t share = round_up(ceil_div(p_.columns, threads_.count()), kBlockColumns);
    const int width = streams ? lesser<int64_t>(share, 2048) : kBlockColumns;
    const int step = streams ? 32 : kPerWord<Dot> * kBlockWords;
    const int64_t across = ceil_div(p_.columns, width);
    const int64_t height = rows_per_task(p_.rows, p_.batches * across, threads_);
    const int64_t down = ceil_div(p_.rows, height);
    threads_.parallel_for(p_.batches * down * across, [&](int64_t task) {
      const int64_t batch = task / across / down;
      const int64_t top = task / across % down * height, column = task % across * width;
      const Word* bias = static_cast<const Word*>(p_.bias);
      const int64_t first_row = batch * p_.rows + top;
      const Part part{
          first_row,
          lesser(height, p_.rows - top),
          static_cast<int>(lesser<int64_t>(width, p_.columns - column)),
          right_.data() + batch * p_.columns * p_.depth + column * (p_.transposed ? p_.depth : 1),
          {static_cast<Word*>(p_.result) + first_row * p_.columns + column, p_.columns,
           bias ? bias + batch * p_.columns + column : nullptr}};
      unpacked ? multiply_unpacked(part) : multiply_packed(part, step);
    });
  }

 private:
  struct Part {
    int64_t first_row, rows;
    int columns;
    const S* weight;
    Sums<Word> sums;
  };

  int64_t weight_stride() const { return p_.transposed ? p_.depth : p_.columns; }

  void multiply_packed(const Part& part, int step) const {
    RightBlock<Dot> block(lesser(step, p_.depth), part.columns, flip_);
    int64_t done = 0;
    do {
      const int depth = lesser<int64_t>(step, p_.depth - done);
      if (p_.transposed)
        block.pack_columns(part.weight + done, p_.depth, depth, part.columns);
      else
        block.pack_rows(part.weight + done * p_.columns, p_.columns, depth, part.columns);
      multiply(left_, part.first_row, part.rows, done, block, part.sums);
    } while ((done += step) < p_.depth);
  }

  void multiply_unpacked(const Part& part) const {
    for (int column = 0; column < part.columns; column += kFewColumns) {
      int64_t row = 0;
      for (; row + 2 <= part.rows; row += 2) dot_tile<2>(part, row, column);
      if (row < part.rows) dot_tile<1>(part, row, column);
    }
  }

  // Vectors run along the depth of both operands.
  template <int Rows>
  void dot_tile(const Part& part, int64_t row, int column) const {
    const int64_t depth = p_.depth;
    const Vec<Word> flip = splat(flip_);
    const S* weights[kFewColumns];
    for (int c = 0; c < kFewColumns; ++c)
      weights[c] = part.weight + lesser(column + c, part.columns - 1) * depth;
    Vec<Word> sums[Rows][kFewColumns] = {};
    const auto add = [&](int64_t k, int64_t count) __attribute__((always_inline)) {
      Vec<Word> left[Rows];
      XLA_OPS_UNROLL
      for (int r = 0; r < Rows; ++r)
        left[r] = load_words<Dot>(left_.row(part.first_row + row + r) + k, count);
      XLA_OPS_UNROLL
      for (int c = 0; c < kFewColumns; ++c) {
        const Vec<Word> right = load_words<Dot>(weights[c] + k, count) ^ flip;
        XLA_OPS_UNROLL
        for (int r = 0; r < Rows; ++r) sums[r][c] = Dot::add(sums[r][c], left[r], right);
      }
    };
    int64_t k = 0;
    for (; k + kPerVector<Dot> <= depth; k += kPerVector<Dot>) add(k, kPerVector<Dot>);
    if (k < depth) add(k, depth - k);
    XLA_OPS_UNROLL
    for (int i = 0; i < Rows * kFewColumns; ++i) {
      const int r = i / kFewColumns, c = i % kFewColumns;
      if (column + c >= part.columns) continue;
      Word total = *left_.terms(part.first_row + row + r);
      if (part.sums.column_terms) total += part.sums.column_terms[column + c];
      part.sums.data[(row + r) * part.sums.stride + column + c] = total + sum_of_lanes(sums[r][c]);
    }
  }

  const IntMatmul& p_;
  Word flip_;
  Threads threads_;
  LeftRows<Dot> left_;
  Converted<S> right_;
};

void matmul(const IntMatmul& p, const Threads& threads) {
  if (p.batches == 0 || p.rows == 0 || p.columns == 0) return;
  with_dot(
      p.input.dtype, p.weight.dtype, p.result_dtype,
      [&]<typename Dot, typename S>(uint32_t flip) { Matmul<Dot, S>(p, flip, threads).run(); });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const IntMatmul& problem, const Threads& threads) {
  matmul(problem, threads);
}

}  // namespace xla_ops
