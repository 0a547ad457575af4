// Vectors from scattered places, by single loads, since gather instructions are slow on most
// processors.
#pragma once

#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

template <typename Word>
XLA_OPS_INLINE Word word_at(const void* address) {
  Word word;
  memcpy(&word, address, sizeof word);
  return word;
}

template <typename S, typename Place, size_t... Lane>
XLA_OPS_INLINE auto gather(const S* from, const Place* places, std::index_sequence<Lane...>) {
  using Word = std::conditional_t<sizeof(S) == 2, uint16_t, S>;
  return simd_detail::widen<S>(simd_detail::Stored<S>{word_at<Word>(from + places[Lane])...});
}

template <typename S, typename Place>
XLA_OPS_INLINE auto gather(const S* from, const Place* places) {
  return gather(from, places, std::make_index_sequence<kLanes<S>>());
}

// Four neighbouring elements.
using Quad = VectorOf<float, 4>::type;

#ifndef XLA_OPS_ISA_BASELINE
XLA_OPS_INLINE Quad mul_add(Quad a, Quad b, Quad c) { return _mm_fmadd_ps(a, b, c); }
#endif

template <typename S>
XLA_OPS_INLINE Quad load_quad(const S* from) {
  if constexpr (sizeof(S) == 4) {
    return word_at<Quad>(from);
  } else {
    simd_detail::Stored<S> stored{};
    memcpy(&stored, from, 4 * sizeof(S));
    const Vec<float> wide = simd_detail::widen<S>(stored);
    return word_at<Quad>(&wide);
  }
}

// Lane i of result j is quad_of(i)[j].
template <typename QuadOf>
XLA_OPS_INLINE void gather_quads(QuadOf quad_of, Vec<float> (&results)[4]) {
  XLA_OPS_UNROLL
  for (int i = 0; i < 4; ++i) {
    const auto quad = [&](int part)
                          __attribute__((always_inline)) { return quad_of(4 * part + i); };
#if defined(XLA_OPS_ISA_AVX512)
    results[i] = _mm512_insertf32x4(_mm512_castps128_ps512(quad(0)), quad(1), 1);
    results[i] = _mm512_insertf32x4(_mm512_insertf32x4(results[i], quad(2), 2), quad(3), 3);
#elif defined(XLA_OPS_ISA_AVX2)
    results[i] = _mm256_insertf128_ps(_mm256_castps128_ps256(quad(0)), quad(1), 1);
#else
    results[i] = quad(0);
#endif
  }
  transpose_quads(results);
}

// The inverse, for Quads that lie `step` apart. Each overwrites what the one before has beyond
// that.
XLA_OPS_INLINE void scatter_quads(Vec<float> (&values)[4], float* to, int step) {
  transpose_quads(values);
  XLA_OPS_UNROLL
  for (int i = 0; i < kLanes<float>; ++i)
    memcpy(to + i * step, reinterpret_cast<const float*>(values + i % 4) + i / 4 * 4, sizeof(Quad));
}

XLA_OPS_END_ISA
