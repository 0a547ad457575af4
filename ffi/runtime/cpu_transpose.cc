#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

template <typename S, typename T>
void pack_planes(const S* planes, int64_t plane_stride, int channels, int64_t count, T* vectors,
                 int64_t vector_stride) {
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    // These are more streams than the hardware follows well.
    if (count > 4 * kLanes<T>) {
      for (int c = 0; c < channels; ++c) prefetch(planes + c * plane_stride + i, 256);
    }
    transpose_tile<Padded::kTo>(planes + i, plane_stride, vectors + i * vector_stride,
                                vector_stride, channels, lesser<int64_t>(kLanes<T>, count - i));
  }
}

template <typename S, typename T>
void unpack_planes(S* planes, int64_t plane_stride, int channels, int64_t count, const T* vectors,
                   int64_t vector_stride) {
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    transpose_tile<Padded::kFrom>(vectors + i * vector_stride, vector_stride, planes + i,
                                  plane_stride, lesser<int64_t>(kLanes<T>, count - i), channels);
  }
}

template <typename From, typename To>
void transpose_matrix(const From* from, int64_t from_stride, To* to, int64_t to_stride,
                      int64_t rows, int64_t columns) {
  constexpr int64_t lanes = kLanes<To>;
  const auto tile = [&](int64_t row, int64_t column) __attribute__((always_inline)) {
    transpose_tile<Padded::kNeither>(from + row * from_stride + column, from_stride,
                                     to + column * to_stride + row, to_stride,
                                     lesser(lanes, rows - row), lesser(lanes, columns - column));
  };
  // The inner loop streams along the side whose lines lie far apart.
  const bool along_from = from_stride > to_stride;
  for (int64_t i = 0; i < (along_from ? rows : columns); i += lanes) {
    for (int64_t j = 0; j < (along_from ? columns : rows); j += lanes) {
      tile(along_from ? i : j, along_from ? j : i);
    }
  }
}

#define XLA_OPS_STORED_AS(S, T)                                              \
  template void pack_planes(const S*, int64_t, int, int64_t, T*, int64_t);   \
  template void unpack_planes(S*, int64_t, int, int64_t, const T*, int64_t); \
  template void transpose_matrix(const S*, int64_t, T*, int64_t, int64_t, int64_t);
XLA_OPS_STORED_AS(float, float)
XLA_OPS_STORED_AS(double, double)
XLA_OPS_STORED_AS(Float16, float)
XLA_OPS_STORED_AS(BFloat16, float)
template void transpose_matrix(const float*, int64_t, Float16*, int64_t, int64_t, int64_t);
template void transpose_matrix(const float*, int64_t, BFloat16*, int64_t, int64_t, int64_t);
template void transpose_matrix(const int32_t*, int64_t, int32_t*, int64_t, int64_t, int64_t);

XLA_OPS_END_ISA
