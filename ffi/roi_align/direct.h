// roi_align on NHWC, where vectors along channels are read in place. An NCHW plane is an NHWC
// image of one channel, so this also serves maps whose sweeps would need too much memory.
#pragma once

#include "roi_align/plan.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA
namespace direct {

// Sets or adds to `channels` elements at `target` the sum over all pairs of taps of
// their weights * the elements at source(row tap's index, column tap's index).
template <bool Accumulate, typename T, typename Source, typename To>
XLA_OPS_INLINE void blend(Taps<T> rows, Taps<T> columns, Source source, To* target, int channels) {
  constexpr int lanes = kLanes<T>;
  const auto for_each_pair = [&](auto visit) __attribute__((always_inline)) {
    for (int i = 0; i < rows.count; ++i) {
      for (int j = 0; j < columns.count; ++j) {
        visit(rows.weights[i] * columns.weights[j], source(rows.indices[i], columns.indices[j]));
      }
    }
  };
  int c = 0;
  const auto whole_vectors = [&]<int Count>() __attribute__((always_inline)) {
    for (; channels - c >= Count * lanes; c += Count * lanes) {
      Vec<T> sums[Count];
      XLA_OPS_UNROLL
      for (int v = 0; v < Count; ++v)
        sums[v] = Accumulate ? load(target + c + v * lanes) : Vec<T>{};
      for_each_pair([&](T weight, const auto* from) __attribute__((always_inline)) {
        XLA_OPS_UNROLL
        for (int v = 0; v < Count; ++v) {
          sums[v] = mul_add(splat(weight), load(from + c + v * lanes), sums[v]);
        }
      });
      XLA_OPS_UNROLL
      for (int v = 0; v < Count; ++v) store(target + c + v * lanes, sums[v]);
    }
  };
  if constexpr (kIsa == Isa::kAvx512) whole_vectors.template operator()<16>();
  whole_vectors.template operator()<8>();
  whole_vectors.template operator()<4>();
  whole_vectors.template operator()<1>();

  const int rest = channels - c;
  if (rest == 1) {
    T sum = Accumulate ? T(target[c]) : T(0);
    for_each_pair([&](T weight, const auto* from) { sum += weight * T(from[c]); });
    target[c] = To(sum);
  } else if (rest > 1) {
    Vec<T> sum = Accumulate ? load(target + c, rest) : Vec<T>{};
    for_each_pair([&](T weight, const auto* from) __attribute__((always_inline)) {
      sum = mul_add(splat(weight), load(from + c, rest), sum);
    });
    store(target + c, sum, rest);
  }
}

// All channels of an NHWC plane, or one channel of an NCHW plane.
template <typename S>
struct Image {
  using T = Compute<S>;

  const RoiProblem& problem;
  const WeightPlan<T>& plan;
  const Plane& plane;
  int first_channel;

  int channels() const { return problem.channels_last ? problem.channels : 1; }

  S* map() const { return channel_start<S>(problem, plane, first_channel); }
  S* pooled(int box) const {
    return static_cast<S*>(problem.pooled) + pooled_offset(problem, box, first_channel);
  }

  void forward(std::span<const PlacedBox> entries) const {
    const int64_t depth = channels(), row_stride = depth * plane.map->width;
    const S* const pixels = map();
    WeightStore<T> spare;
    for (const PlacedBox& entry : entries) {
      const BoxWeights<T> weights = plan.weights(entry.box, spare);
      const AxisWeights<T> rows = weights.rows, columns = weights.columns;
      const auto source = [=](int i, int j) {
        return pixels + rows.pixels[i] * row_stride + columns.pixels[j] * depth;
      };
      S* bin = pooled(entry.box);
      for (int p = 0; p < problem.pooled_height; ++p) {
        for (int q = 0; q < problem.pooled_width; ++q, bin += depth) {
          blend<false>(rows.line(p), columns.line(q), source, bin, depth);
        }
      }
    }
  }

  // Writes rows [begin, end) of the gradient. Each pixel adds its boxes in the plan's order.
  void backward(int begin, int end) const {
    const int64_t depth = channels(), row_stride = depth * plane.map->width;
    const int64_t size = (end - begin) * row_stride, bin_row_stride = depth * problem.pooled_width;
    S* const gradient = map() + begin * row_stride;
    Scratch<T> wide;
    T* sums;
    if constexpr (std::is_same_v<S, T>)
      sums = gradient;
    else
      sums = (wide = Scratch<T>(size)).data();
    memset(sums, 0, size * sizeof(T));

    WeightStore<T> spare;
    for (const PlacedBox& entry : plane.near_rows(begin, end)) {
      if (entry.top >= end) continue;
      const BoxWeights<T> weights = plan.weights(entry.box, spare);
      const AxisWeights<T> rows = weights.rows, columns = weights.columns;
      const S* const bins = pooled(entry.box);
      const auto source = [=](int p, int q) { return bins + p * bin_row_stride + q * depth; };
      for (int i = 0; i < rows.pixel_count; ++i) {
        const int y = rows.pixels[i];
        if (y < begin || y >= end) continue;
        for (int j = 0; j < columns.pixel_count; ++j) {
          T* const pixel = sums + (y - begin) * row_stride + columns.pixels[j] * depth;
          blend<true>(rows.line(i), columns.line(j), source, pixel, depth);
        }
      }
    }
    if constexpr (!std::is_same_v<S, T>) convert(sums, gradient, size);
  }
};

}  // namespace direct
XLA_OPS_END_ISA
