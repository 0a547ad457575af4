// Element types, and scalar arithmetic that gives the same bits on the host and on a GPU.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define XLA_OPS_HOST_DEVICE __host__ __device__ inline
#define XLA_OPS_ALWAYS_INLINE __host__ __device__ __forceinline__
#else
#define XLA_OPS_HOST_DEVICE inline
#define XLA_OPS_ALWAYS_INLINE [[gnu::always_inline]] inline
#endif

#define XLA_OPS_PRAGMA(text) _Pragma(#text)
#if defined(__CUDA_ARCH__)
#define XLA_OPS_UNROLL XLA_OPS_PRAGMA(unroll)
#elif defined(__CUDACC__)
#define XLA_OPS_UNROLL
#else
#define XLA_OPS_UNROLL XLA_OPS_PRAGMA(GCC unroll 32)
#endif

namespace xla_ops {

enum class DType { kBool, kS8, kS16, kS32, kS64, kU8, kU16, kU32, kU64, kF16, kBF16, kF32, kF64 };

template <typename To, typename From>
XLA_OPS_HOST_DEVICE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

struct Float16 {
  uint16_t bits;

  Float16() = default;

  XLA_OPS_HOST_DEVICE explicit Float16(float value) {
#ifdef __CUDA_ARCH__
    bits = __half_as_ushort(__float2half_rn(value));
#else
    const uint32_t word = bits_as<uint32_t>(value), magnitude = word & 0x7fffffff;
    uint32_t half;
    if (magnitude >= 0x47800000) {  // 65536 and up
      half = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    } else if (magnitude < 0x38800000) {  // Subnormal: its unit is that of 0.5f, so adding rounds.
      half = bits_as<uint32_t>(bits_as<float>(magnitude) + 0.5f) - 0x3f000000;
    } else {
      half = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(half | (word >> 16 & 0x8000));
#endif
  }

  XLA_OPS_HOST_DEVICE operator float() const {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    const uint32_t magnitude = bits & 0x7fff;
    const uint32_t word = magnitude < 0x400
                              ? bits_as<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f)
                              : (magnitude << 13) + (magnitude < 0x7c00 ? 0x38000000 : 0x70000000);
    return bits_as<float>(word | uint32_t{bits} >> 15 << 31);
#endif
  }
};

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;

  XLA_OPS_HOST_DEVICE explicit BFloat16(float value) {
#ifdef __CUDA_ARCH__
    bits = __bfloat16_as_ushort(__float2bfloat16_rn(value));
#else
    const uint32_t word = bits_as<uint32_t>(value);
    bits =
        value != value ? 0x7fc0 : static_cast<uint16_t>((word + 0x7fff + (word >> 16 & 1)) >> 16);
#endif
  }

  XLA_OPS_HOST_DEVICE operator float() const { return bits_as<float>(uint32_t{bits} << 16); }
};

// The type in which elements stored as S are computed.
template <typename S>
using Compute = std::conditional_t<std::is_same_v<S, double>, double, float>;

template <typename T>
inline constexpr T kNaN = std::numeric_limits<T>::quiet_NaN();
template <typename T>
inline constexpr T kInfinity = std::numeric_limits<T>::infinity();

// A product that is rounded before anything is added to it. The host build never fuses.
template <typename T>
XLA_OPS_HOST_DEVICE T rounded_product(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>)
    return __fmul_rn(a, b);
  else
    return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

template <typename T>
XLA_OPS_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
XLA_OPS_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

XLA_OPS_HOST_DEVICE constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
XLA_OPS_HOST_DEVICE constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

// A small operand (boxes, scores) of any floating type, read without a kernel for each.
struct AnyFloats {
  const void* data = nullptr;
  DType dtype = DType::kF32;

  template <typename T>
  XLA_OPS_HOST_DEVICE T get(int64_t i) const {
    if (dtype == DType::kF32) return static_cast<const float*>(data)[i];
    if (dtype == DType::kF64) return static_cast<T>(static_cast<const double*>(data)[i]);
    if (dtype == DType::kF16) return static_cast<const Float16*>(data)[i];
    return static_cast<const BFloat16*>(data)[i];
  }
};

// A buffer of any floating type. Either all of a call's are float64, or none is.
struct FloatBuffer {
  void* data = nullptr;  // Null for an absent operand, and for a gradient that nobody wants.
  DType dtype = DType::kF32;

  XLA_OPS_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  XLA_OPS_HOST_DEVICE AnyFloats floats() const { return {data, dtype}; }

  int element_bytes() const { return dtype == DType::kF64 ? 8 : dtype == DType::kF32 ? 4 : 2; }
  FloatBuffer operator+(int64_t elements) const {
    return {data ? static_cast<char*>(data) + elements * element_bytes() : nullptr, dtype};
  }
};

// Labels of any integer type. Only equality matters, so the sign does not.
struct AnyLabels {
  const void* data = nullptr;
  int bytes = 0;

  XLA_OPS_HOST_DEVICE uint64_t get(int64_t i) const {
    if (bytes == 8) return static_cast<const uint64_t*>(data)[i];
    if (bytes == 4) return static_cast<const uint32_t*>(data)[i];
    if (bytes == 2) return static_cast<const uint16_t*>(data)[i];
    return static_cast<const uint8_t*>(data)[i];
  }
};

// Indices: int32 from JAX, and int64 from PyTorch.
struct IndexBuffer {
  void* data = nullptr;
  int bytes = 4;

  XLA_OPS_HOST_DEVICE int64_t get(int64_t i) const {
    return bytes == 8 ? static_cast<int64_t*>(data)[i] : static_cast<int32_t*>(data)[i];
  }

  XLA_OPS_HOST_DEVICE void set(int64_t i, int value) const {
    if (bytes == 8)
      static_cast<int64_t*>(data)[i] = value;
    else
      static_cast<int32_t*>(data)[i] = value;
  }
};

// Calls body.template operator()<S>() for the storage type S of a floating dtype.
template <typename Body>
void with_float_type(DType dtype, Body&& body) {
  if (dtype == DType::kF16) return body.template operator()<Float16>();
  if (dtype == DType::kBF16) return body.template operator()<BFloat16>();
  if (dtype == DType::kF32) return body.template operator()<float>();
  return body.template operator()<double>();
}

// The same for its compute type, which makes half as much code.
template <typename Body>
void with_compute_type(DType dtype, Body&& body) {
  if (dtype == DType::kF64) return body.template operator()<double>();
  return body.template operator()<float>();
}

}  // namespace xla_ops
