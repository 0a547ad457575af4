#include <bit>

#include "runtime/scatter.cuh"

namespace xla_ops {
namespace scatter_cuda {

template <typename S>
__global__ void round_sums(Scatter<Compute<S>> scatter, S* __restrict__ to, int64_t elements) {
  const int64_t index = grid_thread();
  if (index < elements) to[index] = S(scatter.total(index));
}

template <typename T>
T* take_zeros(int64_t count, Arena& arena, Stream stream) {
  T* zeros = arena.take<T>(count);
  fill_bytes(zeros, 0, count * sizeof(T), stream);
  return zeros;
}

}  // namespace scatter_cuda

template <typename T>
Scatter<T> begin_scatter(const ScatterTarget& target, Arena& arena, Stream stream) {
  using namespace scatter_cuda;
  using Sums = Scatter<T>;
  if (target.data == nullptr) return {Sums::Pass::kUnwanted};
  Sums scatter{Sums::Pass::kFloating};
  if (target.deterministic) {
    scatter.pass = Sums::Pass::kExponents;
    scatter.bits = 63 - std::bit_width(static_cast<uint64_t>(target.most_terms) | 1);
    require(scatter.bits >= 27, "a repeatable sum must have fewer than 2^36 terms");
    scatter.exponents = take_zeros<int>(target.elements, arena, stream);
    scatter.words = take_zeros<typename Sums::Word>(target.elements * Sums::kWords, arena, stream);
  } else if (bytes_of(target.dtype) == sizeof(T)) {
    scatter.sums = static_cast<T*>(target.data);
    fill_bytes(target.data, 0, target.elements * sizeof(T), stream);
  } else {
    scatter.sums = take_zeros<T>(target.elements, arena, stream);
  }
  return scatter;
}

template <typename T>
void finish_scatter(const ScatterTarget& target, const Scatter<T>& scatter, Stream stream) {
  using namespace scatter_cuda;
  if (target.data == nullptr || scatter.sums == target.data) return;
  with_float_type(target.dtype, [&]<typename S>() {
    if constexpr (std::is_same_v<Compute<S>, T>) {
      launch(round_sums<S>, thread_each(target.elements), stream, scatter,
             static_cast<S*>(target.data), target.elements);
    }
  });
}

template Scatter<float> begin_scatter(const ScatterTarget&, Arena&, Stream);
template Scatter<double> begin_scatter(const ScatterTarget&, Arena&, Stream);
template void finish_scatter(const ScatterTarget&, const Scatter<float>&, Stream);
template void finish_scatter(const ScatterTarget&, const Scatter<double>&, Stream);

}  // namespace xla_ops
