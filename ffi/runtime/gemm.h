// A register-blocked matrix product, for operands that are in cache already.
#pragma once

#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

inline constexpr int kPanelVectors = kIsa == Isa::kAvx512 ? 4 : 2;
// The columns of the right operand that are multiplied at once.
template <typename T>
inline constexpr int kPanelWidth = kPanelVectors * kLanes<T>;
// Row counts that are a multiple of this waste nothing.
inline constexpr int kGemmRows = 24;

// Element (i, k) is data[i * row_step + k * depth_step].
template <typename T>
struct LeftOperand {
  const T* data;
  int64_t row_step, depth_step;
};

// Element (k, j) is data[j / kPanelWidth * panel_step + k * depth_step + j % kPanelWidth]. Rows
// are read in whole vectors, so there must be memory behind them.
template <typename T>
struct RightOperand {
  const T* data;
  int64_t depth_step, panel_step;

  static RightOperand row_major(const T* data, int64_t stride) {
    return {data, stride, kPanelWidth<T>};
  }

  // Panels one after another, each `depth` rows of its own.
  static RightOperand packed(const T* data, int64_t depth, int64_t columns) {
    return {data, packed_width(columns), depth * packed_width(columns)};
  }
  static int64_t packed_width(int64_t columns) {
    return lesser<int64_t>(round_up(columns, kLanes<T>), kPanelWidth<T>);
  }
  static int64_t packed_size(int64_t depth, int64_t columns) {
    return depth * packed_width(columns) * ceil_div(columns, kPanelWidth<T>);
  }

  int64_t offset(int64_t k, int64_t j) const {
    return j / kPanelWidth<T> * panel_step + k * depth_step + j % kPanelWidth<T>;
  }
};

#ifdef XLA_OPS_ISA_AVX512
// Two neighbours along the depth.
using BFloat16Pair = uint32_t;

// It needs has_fast_bfloat16(). Products are exact, but subnormal numbers count as 0.
XLA_OPS_INLINE Vec<float> mul_add(Vec<BFloat16Pair> a, Vec<BFloat16Pair> b, Vec<float> c) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
  return c;
}
#endif

namespace gemm_detail {

// One panel of `Vectors` vectors, the last of which has `last` columns.
template <int Vectors, typename T, typename E>
[[gnu::noinline]] void multiply_panel(int64_t rows, int last, int64_t depth, LeftOperand<E> a,
                                      const E* b, int64_t b_step, T* c, int64_t c_stride,
                                      bool accumulate) {
  constexpr int lanes = kLanes<T>;
  constexpr int Rows = Vectors > kPanelVectors / 2 ? 6 : 8;
  for (int64_t first = 0; first < rows; first += Rows) {
    // Rows past the end repeat the last one, and are not stored.
    const E* left[Rows];
    Vec<T> sums[Rows][Vectors];
    XLA_OPS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      left[r] = a.data + lesser(first + r, rows - 1) * a.row_step;
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] = Vec<T>{};
    }
    const E* right = b;
    for (int64_t k = 0, at = 0; k < depth; ++k, at += a.depth_step, right += b_step) {
      Vec<E> row[Vectors];
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) row[v] = load(right + v * lanes);
      XLA_OPS_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Vec<E> factor = splat(left[r][at]);
        XLA_OPS_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[r][v] = mul_add(factor, row[v], sums[r][v]);
      }
    }
    XLA_OPS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (first + r >= rows) break;
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        T* to = c + (first + r) * c_stride + v * lanes;
        const Vec<T> sum = sums[r][v];
        if (v + 1 < Vectors || last == lanes)
          store(to, accumulate ? sum + load(to) : sum);
        else
          store(to, accumulate ? sum + load(to, last) : sum, last);
      }
    }
  }
}

}  // namespace gemm_detail

// Sets c, or adds to it, the product of a (rows by depth) and b (depth by columns). An element's
// bits do not depend on where in the matrix it lies.
template <typename T, typename E = T>
void gemm(int64_t rows, int64_t columns, int64_t depth, LeftOperand<E> a, RightOperand<E> b, T* c,
          int64_t c_stride, bool accumulate) {
  for (int64_t j = 0; j < columns; j += kPanelWidth<T>) {
    const int width = lesser<int64_t>(kPanelWidth<T>, columns - j);
    const int vectors = ceil_div(width, kLanes<T>);
    const auto multiply = [&]<int Vectors>() {
      if constexpr (Vectors <= kPanelVectors) {
        if (vectors != Vectors) return;
        gemm_detail::multiply_panel<Vectors>(rows, width - (Vectors - 1) * kLanes<T>, depth, a,
                                             b.data + b.offset(0, j), b.depth_step, c + j, c_stride,
                                             accumulate);
      }
    };
    multiply.template operator()<1>();
    multiply.template operator()<2>();
    multiply.template operator()<3>();
    multiply.template operator()<4>();
  }
}

XLA_OPS_END_ISA
