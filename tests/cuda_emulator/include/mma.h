// Stands in for nvcuda::wmma, with the rules of the CUDA programming guide: the whole warp makes
// each call with the same arguments, a pointer is aligned to 32 bytes, and a stride to 16. A lane
// holds 2 rows of 4 columns of the sums, and the operands that those need.
#pragma once

#include <cmath>

#include "cuda_runtime.h"
#include "runtime/scalar.h"

using __half = xla_ops::Float16;
using __nv_bfloat16 = xla_ops::BFloat16;

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
namespace precision {
struct tf32;
}
enum layout_t { mem_row_major };

// To nearest, with ties away from zero.
inline float __float_to_tf32(float value) {
  if (!std::isfinite(value)) return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1fffu);
}

template <typename Use, int kM, int kN, int kK, typename E, typename Order = void>
class fragment {
  static constexpr bool kIsTf32 = std::is_same_v<E, precision::tf32>;
  static constexpr bool kIsLeft = std::is_same_v<Use, matrix_a>;
  static constexpr bool kIsRight = std::is_same_v<Use, matrix_b>;
  static_assert(kM == 16 && kN == 16, "only square tiles are emulated");
  static_assert(!(kIsLeft || kIsRight) || kK == (kIsTf32 ? 8 : 16), "wmma has no such shape");

 public:
  using InMemory = std::conditional_t<kIsTf32, float, E>;
  // Integer sums wrap.
  using Held = std::conditional_t<std::is_integral_v<E>, uint32_t, float>;
  static constexpr int kRows = kIsRight ? kK : 2, kColumns = kIsLeft ? kK : 4;
  static constexpr int num_elements = kRows * kColumns;

  // Where an element of this lane lies in memory.
  static size_t place(int row, int column, unsigned stride) {
    const int lane = threadIdx.x % 32;
    row += kIsRight ? 0 : lane / 4 * 2;
    column += kIsLeft ? 0 : lane % 4 * 4;
    return std::is_same_v<Order, col_major> ? column * stride + row : row * stride + column;
  }

  // Tensor cores ignore the low bits of a TF32 operand.
  static Held read(InMemory element) {
    const Held value = element;
    return kIsTf32 ? std::bit_cast<Held>(std::bit_cast<uint32_t>(value) & ~0x1fffu) : value;
  }

  Held x[num_elements];
};

template <typename E>
void check_matrix(const E* data, unsigned stride, int line) {
  if (reinterpret_cast<uintptr_t>(data) % 32 != 0 || stride * sizeof(E) % 16 != 0)
    cuda_emulator::fail("a wmma matrix is misaligned", line);
  if (__shfl_sync(0xffffffff, data, 0, line) != data)
    cuda_emulator::fail("the lanes of a warp name different wmma matrices", line);
}

template <typename Fragment>
void fill_fragment(Fragment& fragment, typename Fragment::InMemory value) {
  for (auto& element : fragment.x) element = value;
}

template <typename Fragment>
[[gnu::noinline]] void load_matrix_sync(Fragment& fragment, const typename Fragment::InMemory* from,
                                        unsigned stride, int line = __builtin_LINE()) {
  check_matrix(from, stride, line);
  for (int i = 0; i < Fragment::kRows; ++i) {
    for (int j = 0; j < Fragment::kColumns; ++j)
      fragment.x[i * Fragment::kColumns + j] = Fragment::read(from[Fragment::place(i, j, stride)]);
  }
}

template <typename Fragment>
[[gnu::noinline]] void store_matrix_sync(typename Fragment::InMemory* to, const Fragment& fragment,
                                         unsigned stride, layout_t, int line = __builtin_LINE()) {
  check_matrix(to, stride, line);
  for (int i = 0; i < Fragment::kRows; ++i) {
    for (int j = 0; j < Fragment::kColumns; ++j)
      to[Fragment::place(i, j, stride)] = fragment.x[i * Fragment::kColumns + j];
  }
}

// It touches only this lane's fragments, so the sanitizers need not slow it.
template <typename Sums, typename Left, typename Right>
[[gnu::noinline, gnu::no_sanitize("address", "thread", "undefined")]] void mma_sync(
    Sums& to, const Left& left, const Right& right, const Sums& from) {
  for (int i = 0; i < Sums::kRows; ++i) {
    for (int j = 0; j < Sums::kColumns; ++j) {
      auto sum = from.x[i * Sums::kColumns + j];
      for (int k = 0; k < Left::kColumns; ++k)
        sum += left.x[i * Left::kColumns + k] * right.x[k * Right::kColumns + j];
      to.x[i * Sums::kColumns + j] = sum;
    }
  }
}

}  // namespace nvcuda::wmma
