// The position-sensitive operators on one box, for roi/by_box.h. Each result has a window of its
// own channel, and vectors run along x where a window's pixels lie side by side.
#pragma once

#include "ps_roi/problem.h"
#include "roi/by_box.h"
#include "roi_align/axis_taps.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

template <typename S>
struct PsByWindows {
  using T = Compute<S>;
  static constexpr int lanes = kLanes<T>;
  static constexpr bool kIsByPixels = false;

  const PsRoiProblem& problem;
  BoxTaps<T> taps{};
  GrowingScratch<PixelRange> ranges{};

  void forward(int64_t index, const Box<T>& box, MapView<const S> map, Lines lines) {
    if (!problem.sampled && !problem.channels_last) return average(index, box, map, lines);
    taps.build(problem, box, problem.sampled);
    const int64_t bins = problem.bins(), apart = problem.channels_last ? 1 : bins;
    for_each_channel_group(lines, problem.pooled_height, 1, [&]<int Count>(int64_t channel, int p) {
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
  // Whole pixels need no weights. A window's rows are added as vectors, and the lanes of many
  // windows are then summed together.
  void average(int64_t index, const Box<T>& box, MapView<const S> map, Lines lines) {
    const int height = problem.pooled_height, width = problem.pooled_width;
    PixelRange *const ys = ranges.with_room_for(int64_t{height} + width), *const xs = ys + height;
    const AxisBins<T> rows = row_bins(problem, box, true),
                      columns = column_bins(problem, box, true);
    for (int p = 0; p < height; ++p) ys[p] = rows.pixels(p);
    for (int q = 0; q < width; ++q) xs[q] = columns.pixels(q);
    // Loops of one length for the whole box are predicted well.
    int tallest = 0, widest = 0;
    for (int p = 0; p < height; ++p) tallest = greater(tallest, ys[p].size());
    for (int q = 0; q < width; ++q) widest = greater(widest, xs[q].size());

    S* results = results_of(index, 0, 0) + lines.begin * width;
    const S* plane = map.row(lines.begin * width, 0);
    int p = lines.begin == 0 ? 0 : lines.begin % height, q = 0;
    for (int64_t left = (lines.end - lines.begin) * width; left > 0;
         left -= lanes, results += lanes) {
      const int count = lesser<int64_t>(left, lanes);
      Vec<T> sums[lanes];
      T areas[lanes];
      for (int i = count; i < lanes; ++i) sums[i] = Vec<T>{}, areas[i] = 1;
      for (int i = 0; i < count; ++i, plane += map.channel_step) {
        const int high = ys[p].size(), wide = xs[q].size();
        const S* corner = plane + ys[p].begin * map.row_step + xs[q].begin;
        Vec<T> sum{};
        for (int x = 0; x < widest; x += lanes) {
          const int some = std::clamp(wide - x, 0, lanes);
          for (int y = 0; y < tallest; ++y)
            sum += load(corner + (y < high ? y : 0) * map.row_step + x, y < high ? some : 0);
        }
        sums[i] = sum, areas[i] = greater(high * wide, 1);
        if (++q == width) q = 0, p = p + 1 == height ? 0 : p + 1;
      }
      store(results, sum_each(sums) / load(areas), count);
    }
  }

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
