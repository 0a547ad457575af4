// Vectors whose lanes are chosen by bits, or moved.
#pragma once

#include <array>
#include <bit>

#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

namespace simd_detail {

template <int kFirst, int kFlip, typename V, size_t... Lane>
XLA_OPS_INLINE V shuffled(V a, V b, std::index_sequence<Lane...>) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, (kFirst + Lane) ^ kFlip...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){(kFirst + Lane) ^ kFlip...});
#endif
}

template <typename V>
inline constexpr int kLanesIn = sizeof(V) / sizeof(V{}[0]);

#ifndef XLA_OPS_ISA_AVX512
template <typename M>
XLA_OPS_INLINE uint32_t lanes_of(M mask) {
#ifdef __x86_64__
  return sizeof(mask[0]) == 8 ? XLA_OPS_X86(movemask_pd)((Vec<double>)mask)
                              : XLA_OPS_X86(movemask_ps)((Vec<float>)mask);
#else
  uint32_t bits = 0;
  for (int i = 0; i < kLanesIn<M>; ++i) bits |= (mask[i] & 1) << i;
  return bits;
#endif
}
#endif

#ifdef XLA_OPS_ISA_AVX2
// For each set of lanes, a byte with the place of each of their 32-bit words.
template <int kCount>
inline constexpr auto kChosenWords = [] {
  std::array<uint64_t, 1 << kCount> table{};
  for (int lanes = 0; lanes < 1 << kCount; ++lanes) {
    for (int word = 7; word >= 0; --word) {
      if (lanes >> word * kCount / 8 & 1) table[lanes] = table[lanes] << 8 | word;
    }
  }
  return table;
}();
#endif

}  // namespace simd_detail

// Of integers: bit i is set where a[i] < b[i].
template <typename M>
XLA_OPS_INLINE uint32_t lanes_below(M a, M b) {
#ifdef XLA_OPS_ISA_AVX512
  return sizeof(a[0]) == 8 ? _mm512_cmplt_epi64_mask((__m512i)a, (__m512i)b)
                           : _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b);
#else
  return simd_detail::lanes_of(a < b);
#endif
}

// The same, where a[i] == b[i].
template <typename M>
XLA_OPS_INLINE uint32_t lanes_equal(M a, M b) {
#ifdef XLA_OPS_ISA_AVX512
  return sizeof(a[0]) == 8 ? _mm512_cmpeq_epi64_mask((__m512i)a, (__m512i)b)
                           : _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
#else
  return simd_detail::lanes_of(a == b);
#endif
}

// The last lane of `before`, and then all but the last of `values`.
template <typename V>
XLA_OPS_INLINE V shifted_up(V before, V values) {
  constexpr int lanes = simd_detail::kLanesIn<V>;
  return simd_detail::shuffled<lanes - 1, 0>(before, values, std::make_index_sequence<lanes>());
}

// The least or the largest lane, in every lane. None may be NaN.
template <bool kLargest, typename V, int kFlip = simd_detail::kLanesIn<V> / 2>
XLA_OPS_INLINE V extreme_in_all(V values) {
  if constexpr (kFlip == 0) {
    return values;
  } else {
    constexpr auto lanes = std::make_index_sequence<simd_detail::kLanesIn<V>>();
    const V other = simd_detail::shuffled<0, kFlip>(values, values, lanes);
    return extreme_in_all<kLargest, V, kFlip / 2>(kLargest ? lane_max(values, other)
                                                           : lane_min(values, other));
  }
}

template <typename V>
XLA_OPS_INLINE V least_in_all(V values) {
  return extreme_in_all<false>(values);
}

template <typename V>
XLA_OPS_INLINE V largest_in_all(V values) {
  return extreme_in_all<true>(values);
}

// Stores the chosen lanes side by side. It may overwrite the rest of a vector's length.
template <typename T>
XLA_OPS_INLINE void store_chosen(T* to, Vec<T> values, uint32_t lanes) {
#if defined(XLA_OPS_ISA_AVX512)
  _mm512_storeu_si512(to, sizeof(T) == 8 ? _mm512_maskz_compress_epi64(lanes, (__m512i)values)
                                         : _mm512_maskz_compress_epi32(lanes, (__m512i)values));
#elif defined(XLA_OPS_ISA_AVX2)
  const __m128i words = _mm_cvtsi64_si128(simd_detail::kChosenWords<kLanes<T>>[lanes]);
  store(to, (Vec<T>)_mm256_permutevar8x32_epi32((__m256i)values, _mm256_cvtepu8_epi32(words)));
#else
  XLA_OPS_UNROLL
  for (int i = 0; i < kLanes<T>; to += lanes >> i++ & 1) *to = values[i];
#endif
}

XLA_OPS_END_ISA
