// Vectors for CPU kernels, which are compiled once for each instruction set.
//
// Vector code stands between XLA_OPS_BEGIN_ISA and XLA_OPS_END_ISA, in a namespace of its own, and
// includes nothing there. With -mavx512f on the whole file, the linker could keep an AVX-512 copy
// of a shared inline function.
#pragma once

#include <concepts>
#include <cstring>
#include <utility>

#include "runtime/isa.h"
#include "runtime/scalar.h"

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#ifdef __clang__
#define XLA_OPS_PUSH_TARGET(features) \
  XLA_OPS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define XLA_OPS_POP_TARGET XLA_OPS_PRAGMA(clang attribute pop)
#else
#define XLA_OPS_PUSH_TARGET(features) \
  XLA_OPS_PRAGMA(GCC push_options) XLA_OPS_PRAGMA(GCC target(features))
#define XLA_OPS_POP_TARGET XLA_OPS_PRAGMA(GCC pop_options)
#endif

#if defined(XLA_OPS_ISA_AVX512)
#define XLA_OPS_BEGIN_ISA                                                          \
  XLA_OPS_PUSH_TARGET("avx2,fma,f16c,bmi,bmi2,avx512f,avx512bw,avx512dq,avx512vl") \
  namespace xla_ops {                                                              \
  inline namespace avx512 {
#define XLA_OPS_END_ISA \
  }                     \
  }                     \
  XLA_OPS_POP_TARGET
#elif defined(XLA_OPS_ISA_AVX2)
#define XLA_OPS_BEGIN_ISA                                           \
  XLA_OPS_PUSH_TARGET("avx2,fma,f16c,bmi,bmi2") namespace xla_ops { \
    inline namespace avx2 {
#define XLA_OPS_END_ISA \
  }                     \
  }                     \
  XLA_OPS_POP_TARGET
#else
#define XLA_OPS_BEGIN_ISA \
  namespace xla_ops {     \
  inline namespace baseline {
#define XLA_OPS_END_ISA \
  }                     \
  }
#endif

#define XLA_OPS_INLINE [[gnu::always_inline]] inline
// For a short loop of scalar code with no branch. Unrolled first, it would stay scalar.
#ifdef __clang__
#define XLA_OPS_VECTORISE XLA_OPS_PRAGMA(clang loop vectorize(assume_safety))
#else
#define XLA_OPS_VECTORISE XLA_OPS_PRAGMA(GCC ivdep) XLA_OPS_PRAGMA(GCC unroll 1)
#endif

XLA_OPS_BEGIN_ISA

#if defined(XLA_OPS_ISA_AVX512)
inline constexpr Isa kIsa = Isa::kAvx512;
inline constexpr int kVectorBytes = 64;
#elif defined(XLA_OPS_ISA_AVX2)
inline constexpr Isa kIsa = Isa::kAvx2;
inline constexpr int kVectorBytes = 32;
#else
inline constexpr Isa kIsa = Isa::kBaseline;
inline constexpr int kVectorBytes = 16;
#endif

template <typename T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(sizeof(T) * Lanes)));
};

// Half types count as float here: they are widened as they are loaded.
template <typename T>
inline constexpr int kLanes = kVectorBytes / (sizeof(T) == 8 ? 8 : 4);
template <typename T>
using Vec = typename VectorOf<T, kLanes<T>>::type;
// What comparing two Vec<T> gives.
template <typename T>
using Mask = Vec<std::conditional_t<sizeof(T) == 8, int64_t, int32_t>>;

template <typename T>
XLA_OPS_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

// a * b + c, fused where the processor can.
XLA_OPS_INLINE Vec<float> mul_add(Vec<float> a, Vec<float> b, Vec<float> c) {
#if defined(XLA_OPS_ISA_AVX512)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(XLA_OPS_ISA_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

XLA_OPS_INLINE Vec<double> mul_add(Vec<double> a, Vec<double> b, Vec<double> c) {
#if defined(XLA_OPS_ISA_AVX512)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(XLA_OPS_ISA_AVX2)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

template <std::floating_point T>
XLA_OPS_INLINE T mul_add(T a, T b, T c) {
#if defined(__x86_64__) && defined(XLA_OPS_ISA_BASELINE)
  return a * b + c;
#else
  if constexpr (sizeof(T) == 8) return __builtin_fma(a, b, c);
  return __builtin_fmaf(a, b, c);
#endif
}

// These give b where either is NaN. Compilers do not reliably find the single instruction.
#if defined(XLA_OPS_ISA_AVX512)
#define XLA_OPS_X86(name) _mm512_##name
#elif defined(XLA_OPS_ISA_AVX2)
#define XLA_OPS_X86(name) _mm256_##name
#elif defined(__x86_64__)
#define XLA_OPS_X86(name) _mm_##name
#endif

template <typename V>
XLA_OPS_INLINE V lane_min(V a, V b) {
#ifdef __x86_64__
  if constexpr (std::is_same_v<V, Vec<float>>) return XLA_OPS_X86(min_ps)(a, b);
  if constexpr (std::is_same_v<V, Vec<double>>) return XLA_OPS_X86(min_pd)(a, b);
#endif
  return a < b ? a : b;
}

template <typename V>
XLA_OPS_INLINE V lane_max(V a, V b) {
#ifdef __x86_64__
  if constexpr (std::is_same_v<V, Vec<float>>) return XLA_OPS_X86(max_ps)(a, b);
  if constexpr (std::is_same_v<V, Vec<double>>) return XLA_OPS_X86(max_pd)(a, b);
#endif
  return a > b ? a : b;
}

// Lane i is values[lanes[i]].
template <typename V, typename Lanes>
XLA_OPS_INLINE V permuted(V values, Lanes lanes) {
#ifdef __clang__
  return __builtin_shufflevector(values, lanes);
#else
  return __builtin_shuffle(values, lanes);
#endif
}

// Of a vector with no NaN.
template <typename V>
XLA_OPS_INLINE auto largest_lane(V lanes) {
  using T = std::remove_cvref_t<decltype(lanes[0])>;
  if constexpr (sizeof(V) == 2 * sizeof(T)) {
    return greater<T>(lanes[0], lanes[1]);
  } else {
    typename VectorOf<T, sizeof(V) / sizeof(T) / 2>::type halves[2];
    memcpy(halves, &lanes, sizeof lanes);
    return largest_lane(lane_max(halves[0], halves[1]));
  }
}

template <typename V>
XLA_OPS_INLINE auto sum_of_lanes(V lanes) {
  using T = std::remove_cvref_t<decltype(lanes[0])>;
  if constexpr (sizeof(V) == 2 * sizeof(T)) {
    return lanes[0] + lanes[1];
  } else {
    typename VectorOf<T, sizeof(V) / sizeof(T) / 2>::type halves[2];
    memcpy(halves, &lanes, sizeof lanes);
    return sum_of_lanes(halves[0] + halves[1]);
  }
}

// Bit i is set where a[i] > b[i].
template <typename V>
XLA_OPS_INLINE uint32_t lanes_above(V a, V b) {
  constexpr bool is_float = std::is_same_v<V, Vec<float>>;
  static_assert(is_float || std::is_same_v<V, Vec<double>>);
#if defined(XLA_OPS_ISA_AVX512)
  if constexpr (is_float)
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
  else
    return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ);
#elif defined(__x86_64__)
  if constexpr (is_float)
    return XLA_OPS_X86(movemask_ps)((V)(a > b));
  else
    return XLA_OPS_X86(movemask_pd)((V)(a > b));
#else
  uint32_t bits = 0;
  for (int i = 0; i < (is_float ? 4 : 2); ++i) bits |= uint32_t{a[i] > b[i]} << i;
  return bits;
#endif
}

namespace simd_detail {

using HalfBits = VectorOf<uint16_t, kLanes<float>>::type;

// A vector's worth of elements as they lie in memory.
template <typename S>
using Stored = typename VectorOf<std::conditional_t<sizeof(S) == 2, uint16_t, S>, kLanes<S>>::type;

#ifdef XLA_OPS_ISA_BASELINE
// A lane at a time, which is too much code to repeat at every load and store.
[[gnu::noinline, gnu::const]] inline Vec<float> widen_halves(HalfBits bits) {
  Vec<float> wide;
  for (int i = 0; i < kLanes<float>; ++i) wide[i] = bits_as<Float16, uint16_t>(bits[i]);
  return wide;
}

[[gnu::noinline, gnu::const]] inline HalfBits narrow_to_halves(Vec<float> wide) {
  HalfBits bits;
  for (int i = 0; i < kLanes<float>; ++i) bits[i] = Float16(wide[i]).bits;
  return bits;
}
#endif

template <typename S>
XLA_OPS_INLINE auto widen(Stored<S> stored) {
  if constexpr (std::is_same_v<S, BFloat16>) {
#if defined(XLA_OPS_ISA_AVX512)
    return (Vec<float>)((Vec<uint32_t>)_mm512_cvtepu16_epi32((__m256i)stored) << 16);
#elif defined(XLA_OPS_ISA_AVX2)
    return (Vec<float>)((Vec<uint32_t>)_mm256_cvtepu16_epi32((__m128i)stored) << 16);
#else
    return (Vec<float>)(__builtin_convertvector(stored, Vec<uint32_t>) << 16);
#endif
  } else if constexpr (std::is_same_v<S, Float16>) {
#if defined(XLA_OPS_ISA_AVX512)
    return (Vec<float>)_mm512_cvtph_ps((__m256i)stored);
#elif defined(XLA_OPS_ISA_AVX2)
    return (Vec<float>)_mm256_cvtph_ps((__m128i)stored);
#else
    return widen_halves(stored);
#endif
  } else {
    return stored;
  }
}

template <typename S, typename V>
XLA_OPS_INLINE Stored<S> narrow(V value) {
  if constexpr (std::is_same_v<S, BFloat16>) {
    const Vec<uint32_t> word = (Vec<uint32_t>)value;
    const Vec<uint32_t> rounded = (word + 0x7fff + (word >> 16 & 1)) >> 16;
    const Vec<uint32_t> bits = value == value ? rounded : splat<uint32_t>(0x7fc0);
#if defined(XLA_OPS_ISA_AVX512)
    return (HalfBits)_mm512_cvtepi32_epi16((__m512i)bits);
#elif defined(XLA_OPS_ISA_AVX2)
    return (HalfBits)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)bits),
                                      _mm256_extracti128_si256((__m256i)bits, 1));
#else
    return __builtin_convertvector(bits, HalfBits);
#endif
  } else if constexpr (std::is_same_v<S, Float16>) {
#if defined(XLA_OPS_ISA_AVX512) || defined(XLA_OPS_ISA_AVX2)
    return (HalfBits)XLA_OPS_X86(cvtps_ph)(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
    return narrow_to_halves(value);
#endif
  } else {
    return value;
  }
}

#if defined(XLA_OPS_ISA_AVX512)
XLA_OPS_INLINE uint32_t first_lanes(int count) { return (1u << count) - 1; }
#elif defined(XLA_OPS_ISA_AVX2)
XLA_OPS_INLINE __m256i first_words(int count) {
  return (__m256i)(Vec<int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < count);
}
#endif

}  // namespace simd_detail

// Loads and stores need no alignment, and convert half types.
template <typename S>
XLA_OPS_INLINE auto load(const S* from) {
  simd_detail::Stored<S> stored;
  memcpy(&stored, from, sizeof stored);
  return simd_detail::widen<S>(stored);
}

template <typename S, typename V>
XLA_OPS_INLINE void store(S* to, V value) {
  const auto stored = simd_detail::narrow<S>(value);
  memcpy(static_cast<void*>(to), &stored, sizeof stored);
}

// The first `count` lanes alone. The others load as zero, and their memory is not touched.
template <typename S>
XLA_OPS_INLINE auto load(const S* from, int count) {
  using namespace simd_detail;
#if defined(XLA_OPS_ISA_AVX512)
  if constexpr (sizeof(S) == 2) {
    return widen<S>((Stored<S>)_mm256_maskz_loadu_epi16(first_lanes(count), from));
  } else {
    return (Stored<S>)_mm512_maskz_loadu_epi32(first_lanes(count * sizeof(S) / 4), from);
  }
#else
  if (count == kLanes<S>) return load(from);
#if defined(XLA_OPS_ISA_AVX2)
  if constexpr (sizeof(S) >= 4) {
    return (Stored<S>)_mm256_maskload_epi32(reinterpret_cast<const int*>(from),
                                            first_words(count * sizeof(S) / 4));
  }
#endif
  Stored<S> stored{};
  memcpy(&stored, from, count * sizeof(S));
  return widen<S>(stored);
#endif
}

template <typename S, typename V>
XLA_OPS_INLINE void store(S* to, V value, int count) {
  using namespace simd_detail;
  const auto stored = narrow<S>(value);
#if defined(XLA_OPS_ISA_AVX512)
  if constexpr (sizeof(S) == 2)
    _mm256_mask_storeu_epi16(to, first_lanes(count), (__m256i)stored);
  else
    _mm512_mask_storeu_epi32(to, first_lanes(count * sizeof(S) / 4), (__m512i)stored);
#else
  if (count == kLanes<S>)
    memcpy(static_cast<void*>(to), &stored, sizeof stored);
  else
    memcpy(static_cast<void*>(to), &stored, count * sizeof(S));
#endif
}

// The address need not be valid.
XLA_OPS_INLINE void prefetch(const void* base, int64_t bytes_ahead) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes_ahead));
}

// A row length that holds `size` elements, in an odd number of vectors to spread over cache sets.
template <typename T>
int64_t padded_stride(int64_t size) {
  return round_up(size, kLanes<T>) | kLanes<T>;
}

// Or the compiler may load it again for each use.
template <typename V>
XLA_OPS_INLINE void keep_in_register(V& value) {
#ifdef __x86_64__
  asm("" : "+v"(value));
#endif
}

// A vector's worth of int32 beside a Vec<T>.
template <typename T>
using Ints = typename VectorOf<int32_t, kLanes<T>>::type;

// Copies `count` elements, converting their type.
template <typename From, typename To>
inline void convert(const From* from, To* to, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes<To> <= count; i += kLanes<To>) store(to + i, load(from + i));
  if (i < count) store(to + i, load(from + i, count - i), count - i);
}

// Adds factor * from[i] to each to[i].
template <typename T>
XLA_OPS_INLINE void add_scaled(T factor, const T* from, T* to, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>)
    store(to + i, mul_add(splat(factor), load(from + i), load(to + i)));
  if (const int rest = count - i; rest > 0)
    store(to + i, mul_add(splat(factor), load(from + i, rest), load(to + i, rest)), rest);
}

// Calls body(typed pointer) on a buffer of a call whose compute type is T.
template <typename T, typename Body>
XLA_OPS_INLINE void with_elements(const FloatBuffer& buffer, Body body) {
  if constexpr (std::is_same_v<T, float>) {
    if (buffer.dtype == DType::kF16) return body(static_cast<Float16*>(buffer.data));
    if (buffer.dtype == DType::kBF16) return body(static_cast<BFloat16*>(buffer.data));
  }
  body(static_cast<T*>(buffer.data));
}

XLA_OPS_END_ISA
