#include "convolution/copies.h"

XLA_OPS_BEGIN_ISA
namespace {

template <typename V, size_t... Lane>
XLA_OPS_INLINE V even_lanes(V low, V high, std::index_sequence<Lane...>) {
  return __builtin_shufflevector(low, high, 2 * Lane...);
}

template <typename S, typename T>
XLA_OPS_INLINE void read_every_other(const S* from, T* to, int count) {
  constexpr int lanes = kLanes<T>;
  constexpr auto all = std::make_index_sequence<lanes>();
  for (; count > lanes; count -= lanes, from += 2 * lanes, to += lanes)
    store(to, even_lanes(load(from), load(from + lanes), all));
  const int span = 2 * count - 1, low = lesser(span, lanes);
  store(to, even_lanes(load(from, low), load(from + low, span - low), all), count);
}

}  // namespace

template <typename T>
void Copies<T>::read(FloatBuffer array, int64_t channel_stride, int channels,
                     const Runs& runs) const {
  const int64_t step = runs.step;
  with_elements<T>(array, [&](const auto* from) {
    for (T *to = data(), *end = to + channels * stride_; to < end;
         to += stride_, from += channel_stride) {
      if (step == 1) {
        for (const Run run : runs.all) convert(from + run.in_array, to + run.in_copy, run.count);
      } else if (step == 2) {
        for (const Run run : runs.all)
          read_every_other(from + run.in_array, to + run.in_copy, run.count);
      } else {
        for (const Run run : runs.all) {
          for (int i = 0; i < run.count; ++i) to[run.in_copy + i] = from[run.in_array + i * step];
        }
      }
    }
  });
}

template <typename T>
void Copies<T>::write(FloatBuffer array, int64_t channel_stride, int channels,
                      const Runs& runs) const {
  const int64_t step = runs.step;
  with_elements<T>(array, [&]<typename S>(S* to) {
    for (const T *from = data(), *end = from + channels * stride_; from < end;
         from += stride_, to += channel_stride) {
      if (step == 1) {
        for (const Run run : runs.all) convert(from + run.in_copy, to + run.in_array, run.count);
      } else {
        for (const Run run : runs.all) {
          for (int i = 0; i < run.count; ++i)
            to[run.in_array + i * step] = S(from[run.in_copy + i]);
        }
      }
    }
  });
}

template class Copies<float>;
template class Copies<double>;

XLA_OPS_END_ISA
