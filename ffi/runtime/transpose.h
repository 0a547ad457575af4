// Moves data between planes (NCHW) and vectors that run along channels.
#pragma once

#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

namespace simd_detail {

// Interleaves runs of `run` lanes of two vectors, taking the low or high half of each group.
constexpr int zip_lane(int lane, int lanes, int run, int group, bool high) {
  const int place = lane % group / run;
  return lane / group * group + (high ? group / 2 : 0) + place / 2 * run + lane % run +
         place % 2 * lanes;
}

template <int Run, int Group, bool High, typename V, size_t... Lane>
XLA_OPS_INLINE V zip(V a, V b, std::index_sequence<Lane...>) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, zip_lane(Lane, sizeof...(Lane), Run, Group, High)...);
#else
  return __builtin_shuffle(a, b,
                           decltype(a < b){zip_lane(Lane, sizeof...(Lane), Run, Group, High)...});
#endif
}

template <int Distance, int Run, int Group, typename V, size_t Rows>
XLA_OPS_INLINE void zip_rows(V (&rows)[Rows]) {
  constexpr size_t Lanes = sizeof(V) / sizeof(rows[0][0]);
  XLA_OPS_UNROLL
  for (size_t i = 0; i < Rows; ++i) {
    if (i & Distance) continue;
    const V a = rows[i], b = rows[i + Distance];
    rows[i] = zip<Run, Group, false>(a, b, std::make_index_sequence<Lanes>());
    rows[i + Distance] = zip<Run, Group, true>(a, b, std::make_index_sequence<Lanes>());
  }
}

// Halves the rows, adding runs that zip_rows would have set side by side.
template <int Distance, int Run, int Group, int Live, typename V, size_t Lanes>
XLA_OPS_INLINE void fold_rows(V (&rows)[Lanes]) {
  XLA_OPS_UNROLL
  for (size_t i = 0; i < Lanes; ++i) {
    if (i & ~Live) continue;
    const V a = rows[i], b = rows[i + Distance];
    rows[i] = zip<Run, Group, false>(a, b, std::make_index_sequence<Lanes>()) +
              zip<Run, Group, true>(a, b, std::make_index_sequence<Lanes>());
  }
}

}  // namespace simd_detail

// Transposes within 16-byte groups and then across them, so that each shuffle is one instruction.
template <typename V, size_t Lanes>
XLA_OPS_INLINE void transpose(V (&rows)[Lanes]) {
  using simd_detail::zip_rows;
  constexpr int group = 16 * Lanes / sizeof(V);
  if constexpr (group == 4) zip_rows<2, 1, group>(rows);
  zip_rows<1, 1, group>(rows);
  if constexpr (Lanes >= 2 * group) zip_rows<group, group, 2 * group>(rows);
  if constexpr (Lanes >= 4 * group) zip_rows<2 * group, 2 * group, 4 * group>(rows);
}

// Each 16 bytes of the four rows on their own.
XLA_OPS_INLINE void transpose_quads(Vec<float> (&rows)[4]) {
  simd_detail::zip_rows<2, 1, 4>(rows);
  simd_detail::zip_rows<1, 1, 4>(rows);
}

// Lane i is the sum of the lanes of rows[i]. The rows are spent.
template <typename V, size_t Lanes>
XLA_OPS_INLINE V sum_each(V (&rows)[Lanes]) {
  using simd_detail::fold_rows;
  constexpr int group = 16 * Lanes / sizeof(V);
  if constexpr (group == 4) fold_rows<2, 1, group, ~2>(rows);
  fold_rows<1, 1, group, -group>(rows);
  if constexpr (Lanes >= 2 * group) fold_rows<group, group, 2 * group, -2 * group>(rows);
  if constexpr (Lanes >= 4 * group) fold_rows<2 * group, 2 * group, 4 * group, -4 * group>(rows);
  return rows[0];
}

// Sets to[column * to_stride + row] = from[row * from_stride + column] for a tile of at most one
// vector each way. A Padded side has room for whole vectors: it gets zeros, or is read, there.
enum class Padded { kNeither, kFrom, kTo };

template <Padded padded, typename From, typename To>
XLA_OPS_INLINE void transpose_tile(const From* from, int64_t from_stride, To* to, int64_t to_stride,
                                   int rows, int columns) {
  constexpr int lanes = kLanes<To>;
  using V = decltype(load(from));
  V tile[lanes];
  if (rows == lanes && columns == lanes) [[likely]] {
    XLA_OPS_UNROLL
    for (int i = 0; i < lanes; ++i) tile[i] = load(from + i * from_stride);
    transpose(tile);
    XLA_OPS_UNROLL
    for (int i = 0; i < lanes; ++i) store(to + i * to_stride, tile[i]);
    return;
  }
  XLA_OPS_UNROLL
  for (int i = 0; i < lanes; ++i) {
    if (i >= rows)
      tile[i] = V{};
    else if (padded == Padded::kFrom)
      tile[i] = load(from + i * from_stride);
    else
      tile[i] = load(from + i * from_stride, columns);
  }
  transpose(tile);
  XLA_OPS_UNROLL
  for (int i = 0; i < lanes; ++i) {
    if (i >= columns) break;
    if (padded == Padded::kTo)
      store(to + i * to_stride, tile[i]);
    else
      store(to + i * to_stride, tile[i], rows);
  }
}

// These three are large, so cpu_transpose.cc compiles them once for all kernels.

// Packs `count` pixels of up to one vector of planes, as one vector a pixel.
template <typename S, typename T>
void pack_planes(const S* planes, int64_t plane_stride, int channels, int64_t count, T* vectors,
                 int64_t vector_stride = kLanes<T>);

// The inverse of pack_planes.
template <typename S, typename T>
void unpack_planes(S* planes, int64_t plane_stride, int channels, int64_t count, const T* vectors,
                   int64_t vector_stride = kLanes<T>);

// Sets to[column * to_stride + row] = from[row * from_stride + column] for a matrix of any size.
template <typename From, typename To>
void transpose_matrix(const From* from, int64_t from_stride, To* to, int64_t to_stride,
                      int64_t rows, int64_t columns);

// With planes of any type whose compute type is T, so that one kernel serves all of those.
template <typename T>
XLA_OPS_INLINE void pack_planes(FloatBuffer planes, int64_t plane_stride, int channels,
                                int64_t count, T* vectors, int64_t vector_stride = kLanes<T>) {
  with_elements<T>(planes, [&](const auto* from) {
    pack_planes(from, plane_stride, channels, count, vectors, vector_stride);
  });
}

template <typename T>
XLA_OPS_INLINE void unpack_planes(FloatBuffer planes, int64_t plane_stride, int channels,
                                  int64_t count, const T* vectors,
                                  int64_t vector_stride = kLanes<T>) {
  with_elements<T>(planes, [&](auto* to) {
    unpack_planes(to, plane_stride, channels, count, vectors, vector_stride);
  });
}

XLA_OPS_END_ISA
