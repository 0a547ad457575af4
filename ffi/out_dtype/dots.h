// The multiply-adds of integer products. Each lane holds one word: as many elements, neighbours
// along the depth, as the instruction sums at once. None of them saturates.
#pragma once

#include "out_dtype/problem.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

// VNNI is written as assembly, so that one AVX-512 build serves processors with it and without.
template <bool kLeftIsSigned>
struct ByteDot {
  using Element = uint8_t;
  using Word = uint32_t;

  // One operand must be signed and the other not.
  XLA_OPS_INLINE static Vec<Word> add(Vec<Word> sums, Vec<Word> left, Vec<Word> right) {
    asm("vpdpbusd %2, %1, %0"
        : "+v"(sums)
        : "v"(kLeftIsSigned ? right : left), "v"(kLeftIsSigned ? left : right));
    return sums;
  }
};

template <bool kVnni>
struct PairDot {
  using Element = int16_t;
  using Word = uint32_t;

  XLA_OPS_INLINE static Vec<Word> add(Vec<Word> sums, Vec<Word> left, Vec<Word> right) {
#ifdef __x86_64__
    if constexpr (kVnni) {
      asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
    } else {
      using Native = decltype(XLA_OPS_X86(set1_epi32)(0));
      sums += (Vec<Word>)XLA_OPS_X86(madd_epi16)((Native)left, (Native)right);
      asm("" : "+v"(sums));  // Or GCC gathers the products first, and spills the sums.
    }
#else
    const int16x8_t a = (int16x8_t)left, b = (int16x8_t)right;
    sums +=
        (Vec<Word>)vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#endif
    return sums;
  }
};

template <typename W>
struct WordDot {
  using Element = W;
  using Word = W;

  XLA_OPS_INLINE static Vec<Word> add(Vec<Word> sums, Vec<Word> left, Vec<Word> right) {
    return sums + left * right;
  }
};

template <typename Dot>
inline constexpr int kPerWord = sizeof(typename Dot::Word) / sizeof(typename Dot::Element);
template <typename Dot>
inline constexpr int kPerVector = kVectorBytes / sizeof(typename Dot::Element);

// Calls body.template operator()<Dot, S>(flip), to read the right operand as S. Each of its words
// is XORed with `flip`, which gives bytes the other signedness by adding or subtracting 128.
template <typename Body>
void with_dot(DType left, DType right, DType result, Body&& body) {
  if (result == DType::kS64) return body.template operator()<WordDot<uint64_t>, uint64_t>(0);
  const int64_t widest = greater(bytes_of(left), bytes_of(right));
  if (widest > 2) return body.template operator()<WordDot<uint32_t>, uint32_t>(0);
  const auto in_pairs = [&]<bool kVnni>() {
    if (right == DType::kS8) return body.template operator()<PairDot<kVnni>, int8_t>(0);
    if (right == DType::kU8) return body.template operator()<PairDot<kVnni>, uint8_t>(0);
    body.template operator()<PairDot<kVnni>, int16_t>(0);
  };
  if constexpr (kIsa == Isa::kAvx512) {
    if (selected_isa() == Isa::kAvx512Vnni) {
      if (widest == 2) return in_pairs.template operator()<true>();
      const uint32_t flip = left == right ? 0x80808080 : 0;
      if (left == DType::kS8) return body.template operator()<ByteDot<true>, uint8_t>(flip);
      return body.template operator()<ByteDot<false>, uint8_t>(flip);
    }
  }
  in_pairs.template operator()<false>();
}

// A vector of To, from as many S.
template <typename To, typename S>
XLA_OPS_INLINE auto load_widened(const S* from) {
  constexpr int count = kVectorBytes / sizeof(To);
  using Wide = typename VectorOf<To, count>::type;
#if defined(XLA_OPS_ISA_AVX512) || defined(XLA_OPS_ISA_AVX2)
  // GCC widens in several steps, or a lane at a time.
  if constexpr (sizeof(S) < sizeof(To)) {
    typename VectorOf<long long, greater<int>(count * sizeof(S) / 8, 2)>::type bits;
    if constexpr (count * sizeof(S) == 8)
      bits = _mm_loadu_si64(from);
    else
      memcpy(&bits, from, sizeof bits);
    if constexpr (sizeof(S) == 2)
      return (Wide)XLA_OPS_X86(cvtepi16_epi32)(bits);
    else if constexpr (sizeof(To) == 2 && std::is_signed_v<S>)
      return (Wide)XLA_OPS_X86(cvtepi8_epi16)(bits);
    else if constexpr (sizeof(To) == 2)
      return (Wide)XLA_OPS_X86(cvtepu8_epi16)(bits);
    else if constexpr (std::is_signed_v<S>)
      return (Wide)XLA_OPS_X86(cvtepi8_epi32)(bits);
    else
      return (Wide)XLA_OPS_X86(cvtepu8_epi32)(bits);
  } else
#endif
  {
    typename VectorOf<S, count>::type narrow;
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, Wide);
  }
}

// The same from the first `count` alone, and zeros for any others.
template <typename To, typename S>
XLA_OPS_INLINE auto load_widened(const S* from, int64_t count) {
  constexpr int whole = kVectorBytes / sizeof(To);
  if (count >= whole) [[likely]]
    return load_widened<To>(from);
  S padded[whole];
#if defined(XLA_OPS_ISA_AVX512)
  const __m512i bytes = _mm512_maskz_loadu_epi8((uint64_t{1} << count * sizeof(S)) - 1, from);
  memcpy(padded, &bytes, sizeof padded);
#else
  memset(padded, 0, sizeof padded);
  memcpy(padded, from, count * sizeof(S));
#endif
  return load_widened<To>(padded);
}

// A vector of words, from up to `count` elements along the depth.
template <typename Dot, typename S>
XLA_OPS_INLINE auto load_words(const S* from, int64_t count = kVectorBytes) {
  return (Vec<typename Dot::Word>)load_widened<typename Dot::Element>(from, count);
}

XLA_OPS_END_ISA
