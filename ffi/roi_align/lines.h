// roi_align of one box, for roi/by_box.h.
//
// Rows are blended with vectors along x. A vector's worth of those lines is then transposed, so
// that columns are blended with vectors along the lines. Forward, the bits are those of a sweep.
#pragma once

#include "roi/by_box.h"
#include "roi/typical_boxes.h"
#include "roi_align/axis_taps.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

// Estimates in nanoseconds, for one box.
template <typename T>
struct LineCosts {
  float scalars, vectors;

  XLA_OPS_INLINE LineCosts(const RoiProblem& problem, AxisLoad rows, AxisLoad columns) {
    constexpr float lanes = kLanes<T>;
    const float depth = line_depth(problem),
                lines = problem.channels / depth * problem.pooled_height;
    const float width = problem.pooled_width * depth, span = columns.span * depth;
    scalars = lines * width * (1 + columns.per_bin * (0.6f + 0.5f * rows.per_bin)) *
              (problem.channels < 3 ? 1 : 0.5f);
    vectors = lines * (3 + 0.6f * rows.per_bin * (span / lanes + 0.5f)) +
              (lines / lanes + 0.5f) *
                  (25 + 0.9f * (span + width) + width * (0.7f + 0.5f * columns.per_bin));
    // The vectors need scratch memory for the whole span.
    if (span + width > 8192 * lesser(depth, 4.f)) vectors = kInfinity<float>;
  }
};

template <typename S>
struct AlignByLines {
  using T = Compute<S>;
  static constexpr int lanes = kLanes<T>;
  static constexpr bool kIsByPixels = true;

  const RoiProblem& problem;
  const int64_t depth = line_depth(problem);
  const int64_t result_step = problem.channels_last ? 1 : problem.bins();  // To the next channel.
  BoxTaps<T> taps{};
  GrowingScratch<T> memory{};

  void forward(int64_t index, const Box<T>& box, MapView<const S> map, Lines lines) {
    taps.build(problem, box, true);
    S* results = static_cast<S*>(problem.pooled) + index * problem.pooled_per_box();
    if (prefers_vectors()) return forward_in_vectors(map, lines, results);
    const int64_t width = problem.pooled_width;
    for_each_channel_group(
        lines, problem.pooled_height, depth, [&]<int Count>(int64_t channel, int p) {
          const Taps<T> rows = taps.rows.line(p);
          for (int q = 0; q < width; ++q) {
            const Taps<T> columns = taps.columns.line(q);
            T sums[Count] = {};
            for (int j = 0; j < columns.count; ++j) {
              T column[Count] = {};
              for (int i = 0; i < rows.count; ++i) {
                const S* pixel = map.row(channel, rows.indices[i]) + columns.indices[j] * depth;
                XLA_OPS_UNROLL
                for (int c = 0; c < Count; ++c)
                  column[c] = mul_add(rows.weights[i], T(pixel[c * map.channel_step]), column[c]);
              }
              XLA_OPS_UNROLL
              for (int c = 0; c < Count; ++c)
                sums[c] = mul_add(columns.weights[j], column[c], sums[c]);
            }
            XLA_OPS_UNROLL
            for (int c = 0; c < Count; ++c)
              results[(channel + c) * result_step + (p * width + q) * depth] = S(sums[c]);
          }
        });
  }

  void backward(int64_t index, const Box<T>& box, MapView<T> sums, int first_channel,
                int channels) {
    taps.build(problem, box, true);
    const int64_t height = problem.pooled_height;
    const S* grads = static_cast<S*>(problem.pooled) + pooled_offset(problem, index, first_channel);
    const PixelRange bins = taps.rows.bins_touching(sums.rows, height);
    const auto add = prefers_vectors() ? &AlignByLines::add_in_vectors : &AlignByLines::add_scalars;
    channels /= depth;
    if (bins.size() == height) return (this->*add)(sums, {0, channels * height}, grads);
    for (int c = 0; c < channels; ++c)
      (this->*add)(sums, {c * height + bins.begin, c * height + bins.end}, grads);
  }

 private:
  bool prefers_vectors() const {
    if (problem.pooled_per_box() < 4 && taps.columns.count() < 8) return false;
    const auto load_of = [](const AxisTaps<T>& axis, int bins) {
      return AxisLoad{float(axis.reach().size()), float(axis.count()) / bins, 0};
    };
    const LineCosts<T> costs(problem, load_of(taps.rows, problem.pooled_height),
                             load_of(taps.columns, problem.pooled_width));
    return costs.vectors < costs.scalars;
  }

  struct Buffers {
    int left, span, pitch;
    T *lines, *columns, *bins;  // The last two hold a vector for each.
  };

  Buffers buffers() {
    const int span = taps.columns.reach().size() * depth, pitch = round_up(span, lanes) | lanes;
    T* const start = memory.with_room_for(lanes * (2 * pitch + problem.pooled_width * depth));
    return {taps.columns.reach().begin, span, pitch, start, start + lanes * pitch,
            start + 2 * lanes * pitch};
  }

  template <int Vectors, typename... Count>
  XLA_OPS_INLINE static void blend(Taps<T> rows, const S* pixels, int64_t row_step, T* to,
                                   Count... count) {
    Vec<T> sums[Vectors] = {};
    for (int i = 0; i < rows.count; ++i) {
      const S* row = pixels + rows.indices[i] * row_step;
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v)
        sums[v] = mul_add(splat(rows.weights[i]), load(row + v * lanes, count...), sums[v]);
    }
    XLA_OPS_UNROLL
    for (int v = 0; v < Vectors; ++v) store(to + v * lanes, sums[v]);
  }

  [[gnu::noinline]] void forward_in_vectors(MapView<const S> map, Lines lines, S* results) {
    const Buffers b = buffers();
    const int width = problem.pooled_width * depth;
    for (int64_t first = lines.begin; first < lines.end; first += lanes) {
      const int count = lesser<int64_t>(lanes, lines.end - first);
      T* line = b.lines;
      for_each_line({first, first + count}, problem.pooled_height, [&](int64_t channel, int p) {
        const Taps<T> rows = taps.rows.line(p);
        const S* pixels = map.row(channel, 0) + b.left * depth;
        int x = 0;
        for (; x + 4 * lanes <= b.span; x += 4 * lanes)
          blend<4>(rows, pixels + x, map.row_step, line + x);
        for (; x + lanes <= b.span; x += lanes) blend<1>(rows, pixels + x, map.row_step, line + x);
        if (x < b.span) blend<1>(rows, pixels + x, map.row_step, line + x, b.span - x);
        line += b.pitch;
      });
      pack_planes(b.lines, b.pitch, count, round_up(b.span, lanes), b.columns);
      for_each_bin(b, [&]<int Count>(Taps<T> columns, T* pixels, T* bin) {
        Vec<T> sums[Count] = {};
        for (int j = 0; j < columns.count; ++j) {
          const T* column = pixels + (columns.indices[j] - b.left) * depth * lanes;
          XLA_OPS_UNROLL
          for (int c = 0; c < Count; ++c)
            sums[c] = mul_add(splat(columns.weights[j]), load(column + c * lanes), sums[c]);
        }
        XLA_OPS_UNROLL
        for (int c = 0; c < Count; ++c) store(bin + c * lanes, sums[c]);
      });
      unpack_planes(results + first * width, width, count, width, b.bins);
    }
  }

  // Calls visit<Count>(taps, the vectors of the columns, those of the bin) for runs of channels.
  template <typename Visit>
  XLA_OPS_INLINE void for_each_bin(const Buffers& b, Visit visit) const {
    for_each_channel_group({0, 1}, 1, depth, [&]<int Count>(int64_t channel, int) {
      T* bin = b.bins + channel * lanes;
      for (int q = 0; q < problem.pooled_width; ++q, bin += depth * lanes)
        visit.template operator()<Count>(taps.columns.line(q), b.columns + channel * lanes, bin);
    });
  }

  void add_scalars(MapView<T> sums, Lines lines, const S* grads) {
    const int64_t width = problem.pooled_width;
    for_each_channel_group(
        lines, problem.pooled_height, depth, [&]<int Count>(int64_t channel, int p) {
          const Taps<T> rows = taps.rows.line(p);
          for (int i = 0; i < rows.count; ++i) {
            if (!sums.rows.holds(rows.indices[i])) continue;
            T* const row = sums.row(channel, rows.indices[i]);
            for (int q = 0; q < width; ++q) {
              const Taps<T> columns = taps.columns.line(q);
              T shares[Count];
              XLA_OPS_UNROLL
              for (int c = 0; c < Count; ++c)
                shares[c] = rows.weights[i] *
                            T(grads[(channel + c) * result_step + (p * width + q) * depth]);
              for (int j = 0; j < columns.count; ++j) {
                const T weight = columns.weights[j];
                T* sum = row + columns.indices[j] * depth;
                XLA_OPS_UNROLL
                for (int c = 0; c < Count; ++c, sum += sums.channel_step)
                  *sum = mul_add(weight, shares[c], *sum);
              }
            }
          }
        });
  }

  void add_in_vectors(MapView<T> sums, Lines lines, const S* grads) {
    const Buffers b = buffers();
    const int width = problem.pooled_width * depth, whole = round_up(b.span, lanes);
    for (int64_t first = lines.begin; first < lines.end; first += lanes) {
      const int count = lesser<int64_t>(lanes, lines.end - first);
      pack_planes(grads + first * width, width, count, width, b.bins);
      memset(b.columns, 0, whole * kVectorBytes);
      for_each_bin(b, [&]<int Count>(Taps<T> columns, T* pixels, const T* bin) {
        for (int j = 0; j < columns.count; ++j) {
          T* const column = pixels + (columns.indices[j] - b.left) * depth * lanes;
          const Vec<T> weight = splat(columns.weights[j]);
          XLA_OPS_UNROLL
          for (int c = 0; c < Count * lanes; c += lanes)
            store(column + c, mul_add(weight, load(bin + c), load(column + c)));
        }
      });
      unpack_planes(b.lines, b.pitch, count, whole, b.columns);
      const T* line = b.lines;
      for_each_line({first, first + count}, problem.pooled_height, [&](int64_t channel, int p) {
        const Taps<T> rows = taps.rows.line(p);
        for (int i = 0; i < rows.count; ++i) {
          if (sums.rows.holds(rows.indices[i]))
            add_scaled(rows.weights[i], line, sums.row(channel, rows.indices[i]) + b.left * depth,
                       b.span);
        }
        line += b.pitch;
      });
    }
  }
};

XLA_OPS_END_ISA
