// roi_align on NCHW, by sweeps of one vector of channels.
#pragma once

#include "roi/ring.h"
#include "roi_align/plan.h"

XLA_OPS_BEGIN_ISA
namespace sweep {

template <int Count, bool Accumulate, typename T, typename Source, typename Offset, typename Target>
XLA_OPS_INLINE void combine_fixed(Taps<T> taps, int n, Source source, Offset offset,
                                  Target target) {
  const T* sources[Count];
  Vec<T> weights[Count];
  XLA_OPS_UNROLL
  for (int tap = 0; tap < Count; ++tap) {
    sources[tap] = source(taps.indices[tap]);
    weights[tap] = splat(taps.weights[tap]);
  }
  for (int i = 0; i < n; ++i) {
    const int64_t at = offset(i);
    Vec<T> sum = Accumulate ? load(target(i)) : Vec<T>{};
    XLA_OPS_UNROLL
    for (int tap = 0; tap < Count; ++tap) sum = mul_add(weights[tap], load(sources[tap] + at), sum);
    store(target(i), sum);
  }
}

// For i below n, sets or adds to the vector at target(i) the sum over the taps of
// weight * the vector at source(index) + offset(i).
template <bool Accumulate, typename T, typename Source, typename Offset, typename Target>
XLA_OPS_INLINE void combine(Taps<T> taps, int n, Source source, Offset offset, Target target) {
  if constexpr (Accumulate) {
    for (; taps.count > 4; taps = {taps.indices + 4, taps.weights + 4, taps.count - 4}) {
      combine_fixed<4, true>(taps, n, source, offset, target);
    }
  } else if (taps.count > 4) {
    combine_fixed<4, false>(taps, n, source, offset, target);
    return combine<true>(Taps<T>{taps.indices + 4, taps.weights + 4, taps.count - 4}, n, source,
                         offset, target);
  }
  switch (taps.count) {
    case 1:
      return combine_fixed<1, Accumulate>(taps, n, source, offset, target);
    case 2:
      return combine_fixed<2, Accumulate>(taps, n, source, offset, target);
    case 3:
      return combine_fixed<3, Accumulate>(taps, n, source, offset, target);
    case 4:
      return combine_fixed<4, Accumulate>(taps, n, source, offset, target);
  }
  if constexpr (!Accumulate) {
    for (int i = 0; i < n; ++i) store(target(i), Vec<T>{});
  }
}

// Lines of the row matrix that are applied before the column matrix, so that both stay in L1.
inline constexpr int kLinesAtOnce = 16;

// What the boxes of one plane touch.
template <typename T>
struct Reach {
  Footprint<T> footprint;
  int most_rows = 0, most_columns = 0;
};

template <typename T>
Reach<T> reach_of(const WeightPlan<T>& plan, const Plane& plane) {
  Reach<T> reach{Footprint<T>(*plane.map)};
  WeightStore<T> spare;
  for (const PlacedBox& entry : plane.boxes) {
    const auto [rows, columns] = plan.weights(entry.box, spare);
    reach.most_rows = greater(reach.most_rows, rows.pixel_count);
    reach.most_columns = greater(reach.most_columns, columns.pixel_count);
    for (int j = 0, last = -1; j < columns.pixel_count; ++j) {
      const int tile = columns.pixels[j] / kLanes<T>;
      if (std::exchange(last, tile) == tile) continue;
      for (int i = 0; i < rows.pixel_count; ++i) reach.footprint.mark(rows.pixels[i], tile);
    }
  }
  return reach;
}

// An upper bound on the memory of one sweep.
template <typename T>
double scratch_bytes(const RoiProblem& problem, const Plane& plane) {
  const double lines = kLinesAtOnce * (double(plane.map->width) + problem.pooled_width);
  return Ring<T>::bytes(plane.tallest, plane.map->width) + (lines + problem.bins()) * kVectorBytes;
}

// One vector of channels of one plane.
template <typename T>
struct Sweep {
  static constexpr int64_t lanes = kLanes<T>;

  const RoiProblem& problem;
  const WeightPlan<T>& plan;
  const Plane& plane;
  const Reach<T>& reach;
  int first_channel;

  int channels() const { return lesser<int>(lanes, problem.channels - first_channel); }
  FloatBuffer map() const { return channel_buffer(problem, plane, first_channel); }
  FloatBuffer pooled(int box) const { return pooled_buffer(problem, box, first_channel); }
  XLA_OPS_INLINE void prefetch_pooled(int box) const {
    const FloatBuffer results = pooled(box);
    prefetch_results(results.data, int64_t{channels()} * problem.bins() * results.element_bytes());
  }

  void forward(std::span<const PlacedBox> entries) const {
    const int height = problem.pooled_height, width = problem.pooled_width;
    const int most_lines = lesser(height, kLinesAtOnce);
    Ring<T> ring(plane.tallest, plane.map->width);
    const Scratch<T> line_memory(lanes * most_lines * reach.most_columns);
    const Scratch<T> bin_memory(lanes * most_lines * width);
    const Scratch<const T*> row_memory(reach.most_rows);
    T *const lines = line_memory.data(), *const bins = bin_memory.data();
    const T** const row_starts = row_memory.data();
    WeightStore<T> spare;

    for (const PlacedBox& entry : entries) {
      ring.load_until(entry.bottom, map(), *plane.map, channels(), reach.footprint);
      prefetch_pooled(entry.box);
      const BoxWeights<T> weights = plan.weights(entry.box, spare);
      const AxisWeights<T> rows = weights.rows, columns = weights.columns;
      for (int i = 0; i < rows.pixel_count; ++i) row_starts[i] = ring.row(rows.pixels[i]);
      const int64_t line_stride = columns.pixel_count * lanes;
      for (int first = 0, count; first < height; first += count) {
        count = lesser(kLinesAtOnce, height - first);
        for (int i = 0; i < count; ++i) {
          T* const line = lines + i * line_stride;
          combine<false>(
              rows.line(first + i), columns.pixel_count, [=](int row) { return row_starts[row]; },
              [=](int j) { return columns.pixels[j] * lanes; },
              [=](int j) { return line + j * lanes; });
        }
        for (int q = 0; q < width; ++q) {
          combine<false>(
              columns.line(q), count, [=](int j) { return lines + j * lanes; },
              [=](int i) { return i * line_stride; },
              [=](int i) { return bins + (int64_t{i} * width + q) * lanes; });
        }
        unpack_planes(pooled(entry.box) + first * width, problem.bins(), channels(), count * width,
                      bins);
      }
    }
  }

  // Writes rows [begin, end) of the gradient. Each pixel adds its boxes in the plan's order.
  void backward(int begin, int end) const {
    const int width = problem.pooled_width;
    const Ring<T> ring(lesser(plane.tallest, end - begin), plane.map->width);
    const Scratch<T> line_memory(lanes * kLinesAtOnce * width), bin_memory(lanes * problem.bins());
    T *const lines = line_memory.data(), *const bins = bin_memory.data();
    WeightStore<T> spare;

    int opened = begin, written = begin;
    const auto write_until = [&](int limit) {
      for (; written < limit; ++written) {
        reach.footprint.for_each_run(written, [&](int64_t x, int64_t count, bool touched) {
          const FloatBuffer to = map() + (int64_t{written} * plane.map->width + x);
          if (touched) {
            return unpack_planes(to, plane.map->pixels(), channels(), count,
                                 ring.row(written) + x * lanes);
          }
          for (int c = 0; c < channels(); ++c) {
            memset((to + c * plane.map->pixels()).data, 0, count * to.element_bytes());
          }
        });
      }
    };
    const auto open_until = [&](int limit) {
      for (; opened < limit; ++opened) {
        write_until(opened - ring.rows() + 1);
        reach.footprint.for_each_run(opened, [&](int64_t x, int64_t count, bool touched) {
          if (touched) memset(ring.row(opened) + x * lanes, 0, count * kVectorBytes);
        });
      }
    };

    for (const PlacedBox& entry : plane.near_rows(begin, end)) {
      if (entry.top >= end) continue;
      open_until(lesser(entry.bottom + 1, end));
      pack_planes(pooled(entry.box), problem.bins(), channels(), problem.bins(), bins);
      if (&entry != &plane.boxes.back()) prefetch_pooled((&entry)[1].box);
      const BoxWeights<T> weights = plan.weights(entry.box, spare);
      const AxisWeights<T> rows = weights.rows, columns = weights.columns;
      for (int next = 0; next < rows.pixel_count;) {
        T* row_starts[kLinesAtOnce];
        int count = 0;
        for (; next < rows.pixel_count && count < kLinesAtOnce; ++next) {
          const int y = rows.pixels[next];
          if (y < begin || y >= end) continue;
          T* const line = lines + count * lanes * width;
          row_starts[count++] = ring.row(y);
          combine<false>(
              rows.line(next), width, [=](int p) { return bins + p * lanes * width; },
              [](int q) { return q * lanes; }, [=](int q) { return line + q * lanes; });
        }
        for (int j = 0; j < columns.pixel_count; ++j) {
          const int64_t column = columns.pixels[j] * lanes;
          combine<true>(
              columns.line(j), count, [=](int q) { return lines + q * lanes; },
              [=](int i) { return i * lanes * width; },
              [&row_starts, column](int i) { return row_starts[i] + column; });
        }
      }
    }
    open_until(end);
    write_until(end);
  }
};

}  // namespace sweep
XLA_OPS_END_ISA
