// Sums into an array from any thread, with atomics, in the compute type or better.
//
// Floating atomics round in the order in which they arrive. The repeatable form runs the kernel
// twice: once to find the exponent of each element's largest term, and once to add the terms as
// integers in units tied to that exponent. Maxima and integer sums are the same in any order.
#pragma once

#include <cmath>

#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {

// To a pack. Before Hopper it takes four atomics.
__device__ inline void add_four(float* to, const float (&terms)[4]) {
#ifdef XLA_OPS_HOPPER
  atomicAdd(reinterpret_cast<float4*>(to), make_float4(terms[0], terms[1], terms[2], terms[3]));
#else
  // No test fails without it: the emulator is a Hopper.
  for (int i = 0; i < 4; ++i) atomicAdd(to + i, terms[i]);
#endif
}

// Those that one lane adds to.
struct Elements {
  int first, step;
};

template <typename T>
struct Scatter {
  enum class Pass { kUnwanted, kFloating, kExponents, kIntegers };
  using Word = unsigned long long;

  // The words of one repeatable sum, each with `bits` bits of every term.
  static constexpr int kWords = sizeof(T) / 4;
  // Exponents are stored with a bias, so that 0 means no term.
  static constexpr int kBias = 2048, kNotFinite = 4096;
  // What the first word holds where a term is not finite.
  static constexpr Word kPlusInfinity = 1, kMinusInfinity = 2;

  Pass pass;
  int bits;
  T* sums;
  int* exponents;
  Word* words;

  // Gives whether there is one.
  bool next_pass() {
    if (pass != Pass::kExponents) return false;
    pass = Pass::kIntegers;
    return true;
  }

  __device__ bool is_wanted() const { return pass != Pass::kUnwanted; }
  // A kernel's other results need only this one.
  __device__ bool is_last_pass() const { return pass != Pass::kExponents; }

  __device__ void add(int64_t index, T term) const {
    if (pass == Pass::kFloating)
      atomicAdd(sums + index, term);
    else if (term != 0)
      add_repeatably(index, term);
  }

  // How `lanes` neighbouring lanes share kCount times as many neighbouring elements. Unless one
  // atomic adds a pack, they take them in turn, so that each instruction touches the fewest
  // sectors.
  template <int kCount>
  __device__ Elements elements(int lane, int lanes) const {
    return adds_packs<kCount>() ? Elements{lane * kCount, 1} : Elements{lane, lanes};
  }

  // To a lane's `elements`. Those of all the lanes must be aligned for a pack.
  template <int kCount>
  __device__ void add(int64_t first, const T (&terms)[kCount], int step) const {
    if constexpr (std::is_same_v<T, float> && kCount == 4) {
      if (adds_packs<kCount>()) return add_four(sums + first, terms);
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) add(first + i * step, terms[i]);
  }

  __device__ T total(int64_t index) const {
    if (pass == Pass::kFloating) return sums[index];
    const Word* word = words + index * kWords;
    if (exponents[index] == kNotFinite) {
      return *word == kPlusInfinity    ? kInfinity<T>
             : *word == kMinusInfinity ? -kInfinity<T>
                                       : kNaN<T>;
    }
    double units = static_cast<double>(static_cast<long long>(word[0]));
    if constexpr (kWords == 2)
      units += ldexp(static_cast<double>(static_cast<long long>(word[1])), -bits);
    return static_cast<T>(ldexp(units, exponents[index] - kBias - bits));
  }

 private:
  template <int kCount>
  __device__ bool adds_packs() const {
#ifdef XLA_OPS_HOPPER
    return std::is_same_v<T, float> && kCount == 4 && pass == Pass::kFloating;
#else
    return false;
#endif
  }

  __device__ void add_repeatably(int64_t index, T term) const {
    const bool finite = term > -kInfinity<T> && term < kInfinity<T>;
    if (pass == Pass::kExponents) {
      atomicMax(exponents + index, finite ? std::ilogb(term) + 1 + kBias : kNotFinite);
      return;
    }
    Word* word = words + index * kWords;
    if (exponents[index] == kNotFinite) {
      if (!finite) atomicOr(word, (term < 0 ? 0 : kPlusInfinity) | (term > 0 ? 0 : kMinusInfinity));
      return;
    }
    const T units = std::ldexp(term, bits + kBias - exponents[index]), whole = std::rint(units);
    atomicAdd(word, static_cast<Word>(static_cast<long long>(whole)));
    if constexpr (kWords == 2) {
      atomicAdd(word + 1, static_cast<Word>(std::llrint(std::ldexp(units - whole, bits))));
    }
  }
};

struct ScatterTarget {
  DType dtype;
  void* data;  // Null if nobody wants the sums. Kernels must then add nothing.
  int64_t elements;
  bool deterministic;
  int64_t most_terms = 0;  // In one element. Only the repeatable form reads it.
};

// Clears the sums. They lie in the target itself where they can, and otherwise in the arena.
template <typename T>
Scatter<T> begin_scatter(const ScatterTarget& target, Arena& arena, Stream stream);

// Rounds the sums into the target.
template <typename T>
void finish_scatter(const ScatterTarget& target, const Scatter<T>& scatter, Stream stream);

// Sets the target to the sums of what the kernels that `add_terms(scatter)` launches add. That is
// called twice for the repeatable form, and must add the same terms each time.
template <typename T, typename AddTerms>
void scatter_sums(const ScatterTarget& target, Arena& arena, Stream stream, AddTerms add_terms) {
  if (target.elements == 0) return;
  Scatter<T> scatter = begin_scatter<T>(target, arena, stream);
  add_terms(scatter);
  if (scatter.next_pass()) add_terms(scatter);
  finish_scatter(target, scatter, stream);
}

}  // namespace xla_ops
