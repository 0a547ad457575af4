// The position-sensitive operators on one box, for roi/by_box.h. Each result has a window of its
// own channel, and vectors run along x where a window's pixels lie side by side.
#pragma once

#include "ps_roi/problem.h"
#include "roi/by_box.h"
#include "roi_align/axis_taps.h"

XLA_OPS_BEGIN_ISA

template <typename S>
struct PsByWindows {
  using T = Compute<S>;
  static constexpr int lanes = kLanes<T>;

  const PsRoiProblem& problem;
  BoxTaps<T> taps{};

  void forward(int64_t index, const Box<T>& box, MapView<const S> map, Lines lines) {
    taps.build(problem, box, problem.sampled);
    const int64_t bins = problem.bins(), apart = problem.channels_last ? 1 : bins;
    for_each_channel_group(lines, problem.pooled_height, [&]<int Count>(int64_t channel, int p) {
      const Taps<T> rows = taps.rows.line(p);
      S* result = results_of(index, channel, p);
      for (int q = 0; q < problem.pooled_width; ++q, result += result_step()) {
        const Taps<T> columns = taps.columns.line(q);
        const S* pixels = map.row(channel * bins + p * problem.pooled_width + q, 0);
        const int64_t step = bins * map.channel_step;
        T sums[Count] = {};
        if (is_a_run(columns, map.pixel_step)) {
          for (int c = 0; c < Count; ++c)
            sums[c] = run_sum(rows, columns, pixels + c * step, map.row_step);
        } else {
          for (int i = 0; i < rows.count; ++i) {
            for (int j = 0; j < columns.count; ++j) {
              const S* pixel =
                  pixels + rows.indices[i] * map.row_step + columns.indices[j] * map.pixel_step;
              const T weight = rows.weights[i] * columns.weights[j];
              XLA_OPS_UNROLL
              for (int c = 0; c < Count; ++c)
                sums[c] = mul_add(weight, T(pixel[c * step]), sums[c]);
            }
          }
        }
        XLA_OPS_UNROLL
        for (int c = 0; c < Count; ++c) result[c * apart] = S(sums[c]);
      }
    });
  }

  void backward(int64_t index, const Box<T>& box, MapView<T> sums, int first_channel,
                int channels) {
    taps.build(problem, box, problem.sampled);
    const PixelRange bins = taps.rows.bins_touching(sums.rows, problem.pooled_height);
    for (int64_t c = 0; c < channels; ++c) {
      for (int p = bins.begin; p < bins.end; ++p) {
        const Taps<T> rows = taps.rows.line(p);
        const int64_t first = (c * problem.pooled_height + p) * problem.pooled_width;
        const S* grad = results_of(index, first_channel + c, p);
        for (int q = 0; q < problem.pooled_width; ++q, grad += result_step())
          add_to_window(T(*grad), rows, taps.columns.line(q), sums, first + q);
      }
    }
  }

 private:
  int64_t result_step() const { return problem.channels_last ? problem.pooled_channels : 1; }
  S* results_of(int64_t index, int64_t channel, int p) const {
    return static_cast<S*>(problem.pooled) + pooled_offset(problem, index, channel) +
           p * problem.pooled_width * result_step();
  }

  XLA_OPS_INLINE static bool is_a_run(Taps<T> columns, int64_t pixel_step) {
    return columns.count >= 4 && pixel_step == 1 &&
           columns.indices[columns.count - 1] - columns.indices[0] == columns.count - 1;
  }

  [[gnu::noinline]] static T run_sum(Taps<T> rows, Taps<T> columns, const S* pixels, int64_t step) {
    Vec<T> total{};
    pixels += columns.indices[0];
    const int whole = columns.count / lanes * lanes, rest = columns.count - whole;
    const Vec<T> last_weights = load(columns.weights + whole, rest);
    for (int i = 0; i < rows.count; ++i) {
      const S* row = pixels + rows.indices[i] * step;
      Vec<T> sum = last_weights * load(row + whole, rest);
      for (int x = 0; x < whole; x += lanes)
        sum = mul_add(load(columns.weights + x), load(row + x), sum);
      total = mul_add(splat(rows.weights[i]), sum, total);
    }
    return sum_of_lanes(total);
  }

  XLA_OPS_INLINE static void add_to_window(T grad, Taps<T> rows, Taps<T> columns,
                                           const MapView<T>& sums, int64_t channel) {
    const bool in_vectors = is_a_run(columns, sums.pixel_step);
    for (int i = 0; i < rows.count; ++i) {
      if (!sums.rows.holds(rows.indices[i])) continue;
      T* const row = sums.row(channel, rows.indices[i]);
      const T factor = grad * rows.weights[i];
      if (in_vectors) {
        add_scaled(factor, columns.weights, row + columns.indices[0], columns.count);
        continue;
      }
      for (int j = 0; j < columns.count; ++j) {
        T& sum = row[columns.indices[j] * sums.pixel_step];
        sum = mul_add(factor, columns.weights[j], sum);
      }
    }
  }
};

XLA_OPS_END_ISA
