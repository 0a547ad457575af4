// roi_pool of one box, for roi/by_box.h. As in roi_align/lines.h, vectors run along x for
// the rows of a bin, and then along a few lines for its columns.
#pragma once

#include "roi/by_box.h"
#include "roi/typical_boxes.h"
#include "roi_pool/problem.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA

// Estimates in nanoseconds, for one box.
template <typename T>
struct MaximaCosts {
  float scalars, vectors;

  XLA_OPS_INLINE MaximaCosts(const RoiPool& problem, AxisLoad rows, AxisLoad columns) {
    constexpr float lanes = kLanes<T>;
    const float depth = line_depth(problem),
                lines = problem.channels / depth * problem.pooled_height;
    const float width = problem.pooled_width * depth, span = columns.span * depth;
    scalars = lines * width * (2 + rows.per_bin * (0.7f + 0.8f * columns.per_bin)) *
              (problem.channels < 3 ? 1 : 0.6f);
    vectors = lines * (3 + rows.per_bin * (span / lanes + 0.5f)) +
              (lines / lanes + 0.5f) * (problem.argmax ? 1.8f : 1) *
                  (25 + 0.9f * (span + width) + width * (1 + 0.5f * columns.per_bin));
    if (span + width > 8192) vectors = kInfinity<float>;
  }
};

template <typename S>
struct PoolByLines {
  using T = Compute<S>;
  // Places in the map travel through the transposes as the bits of a T.
  using Place = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
  static constexpr int lanes = kLanes<T>;
  static constexpr bool kIsByPixels = true;

  const RoiPool& problem;
  const int64_t depth = line_depth(problem);
  GrowingScratch<PixelRange> range_memory{};
  GrowingScratch<T> memory{};
  PixelRange *ys = nullptr, *xs = nullptr;
  S* results = nullptr;
  int32_t* argmax = nullptr;

  void forward(int64_t index, const Box<T>& box, MapView<const S> map, Lines lines) {
    const int height = problem.pooled_height, width = problem.pooled_width;
    ys = range_memory.with_room_for(int64_t{height} + width), xs = ys + height;
    const AxisBins<T> rows = row_bins(problem, box, false);
    const AxisBins<T> columns = column_bins(problem, box, false);
    for (int p = 0; p < height; ++p) ys[p] = rows.pixels(p);
    for (int q = 0; q < width; ++q) xs[q] = columns.pixels(q);
    results = static_cast<S*>(problem.pooled) + index * problem.pooled_per_box();
    argmax = problem.argmax ? problem.argmax + index * problem.pooled_per_box() : nullptr;
    const auto load_of = [](const PixelRange* ranges, int bins) {
      const float span = ranges[bins - 1].end - ranges[0].begin;
      return AxisLoad{span, lesser(span / bins + 1, span), span};
    };
    const MaximaCosts<T> costs(problem, load_of(ys, height), load_of(xs, width));
    if (!(costs.vectors < costs.scalars)) return in_scalars(map, lines);
    argmax ? in_vectors<true>(map, lines) : in_vectors<false>(map, lines);
  }

 private:
  // The first maximum wins, NaN is skipped, and nothing gives 0.
  [[gnu::noinline]] void in_scalars(MapView<const S> map, Lines lines) const {
    const int64_t width = problem.pooled_width, map_width = problem.maps[0].width;
    const int64_t result_step = problem.channels_last ? 1 : problem.bins();
    for_each_channel_group(
        lines, problem.pooled_height, depth, [&]<int Count>(int64_t channel, int p) {
          const S* const pixels = map.row(channel, 0);
          for (int q = 0; q < width; ++q) {
            T best[Count];
            int where[Count];
            XLA_OPS_UNROLL
            for (int c = 0; c < Count; ++c) best[c] = -kInfinity<T>, where[c] = -1;
            for (int y = ys[p].begin; y < ys[p].end; ++y) {
              for (int i = y * map_width + xs[q].begin, end = i + xs[q].size(); i < end; ++i) {
                XLA_OPS_UNROLL
                for (int c = 0; c < Count; ++c) {
                  const T here = pixels[c * map.channel_step + i * depth];
                  where[c] ^=
                      (where[c] ^ i) & -int(here > best[c]);  // A branch would be mispredicted.
                  best[c] = lane_max(here, best[c]);
                }
              }
            }
            XLA_OPS_UNROLL
            for (int c = 0; c < Count; ++c) {
              const int64_t at = (channel + c) * result_step + (p * width + q) * depth;
              if (where[c] < 0)
                where[c] = first_number(pixels + c * map.channel_step, map_width, ys[p], xs[q]);
              results[at] = S(where[c] < 0 ? 0 : best[c]);
              if (argmax != nullptr) argmax[at] = where[c];
            }
          }
        });
  }

  [[gnu::noinline]] int first_number(const S* pixels, int width, PixelRange ys,
                                     PixelRange xs) const {
    for (int y = ys.begin; y < ys.end; ++y) {
      for (int i = y * width + xs.begin; i < y * width + xs.end; ++i) {
        if (T(pixels[i * depth]) == T(pixels[i * depth])) return i;
      }
    }
    return -1;
  }

  template <bool WithArgmax, int Vectors, typename... Count>
  XLA_OPS_INLINE void row_maxima(const MapView<const S>& map, int64_t channel, PixelRange ys,
                                 int64_t x, T* values, T* places, Count... count) const {
    Vec<T> best[Vectors];
    Mask<T> where[Vectors] = {};
    XLA_OPS_UNROLL
    for (int v = 0; v < Vectors; ++v) best[v] = splat(-kInfinity<T>);
    for (int y = ys.begin; y < ys.end; ++y) {
      XLA_OPS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Vec<T> here = load(map.row(channel, y) + x + v * lanes, count...);
        if constexpr (WithArgmax)
          where[v] = here > best[v] ? splat<Place>(y * problem.maps[0].width) : where[v];
        best[v] = lane_max(here, best[v]);
      }
    }
    XLA_OPS_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      store(values + v * lanes, best[v]);
      if constexpr (WithArgmax) store(places + v * lanes, (Vec<T>)where[v]);
    }
  }

  template <bool WithArgmax>
  [[gnu::noinline]] void in_vectors(MapView<const S> map, Lines lines) {
    const int64_t left = xs[0].begin * depth;
    const int width = problem.pooled_width * depth,
              span = xs[problem.pooled_width - 1].end * depth - left;
    const int whole = round_up(span, lanes), pitch = whole | lanes;
    const int64_t apart = lanes * (2 * pitch + width);  // From values to their places.
    T* const by_line = memory.with_room_for((1 + WithArgmax) * apart);
    T *const by_column = by_line + lanes * pitch, *const bins = by_column + lanes * pitch;
    for (int64_t first = lines.begin; first < lines.end; first += lanes) {
      const Lines own{first, lesser(first + lanes, lines.end)};
      const int count = own.end - first;
      T* line = by_line;
      Mask<T> has_rows{};
      int lane = 0;
      for_each_line(own, problem.pooled_height, [&](int64_t channel, int p) {
        T* const places = WithArgmax ? line + apart : line;
        int x = 0;
        for (; x + 4 * lanes <= span; x += 4 * lanes)
          row_maxima<WithArgmax, 4>(map, channel, ys[p], left + x, line + x, places + x);
        for (; x + lanes <= span; x += lanes)
          row_maxima<WithArgmax, 1>(map, channel, ys[p], left + x, line + x, places + x);
        if (x < span)
          row_maxima<WithArgmax, 1>(map, channel, ys[p], left + x, line + x, places + x, span - x);
        has_rows[lane++] = ys[p].size();
        line += pitch;
      });
      for (int k = 0; k <= WithArgmax; ++k)
        pack_planes(by_line + k * apart, pitch, count, whole, by_column + k * apart);

      Vec<T> lowest{};
      for (int at = 0, q = 0, c = 0; at < width; ++at, ++c) {
        if (c == depth) c = 0, ++q;
        Vec<T> best = splat(-kInfinity<T>);
        Mask<T> where{};
        for (int x = xs[q].begin; x < xs[q].end; ++x) {
          const Vec<T> here = load(by_column + (x * depth + c - left) * lanes);
          if constexpr (WithArgmax) {
            const Mask<T> place =
                (Mask<T>)load(by_column + apart + (x * depth + c - left) * lanes) + x;
            where = here > best ? place : here == best ? lane_min(place, where) : where;
          }
          best = lane_max(here, best);
        }
        const Mask<T> pixels = xs[q].size() > 0 ? has_rows : Mask<T>{};
        store(bins + at * lanes, best = pixels > 0 ? best : Vec<T>{});
        lowest = lane_min(lowest, best);
        if constexpr (WithArgmax) {
          const Ints<T> narrow =
              __builtin_convertvector(pixels > 0 ? where : splat<Place>(-1), Ints<T>);
          memcpy(reinterpret_cast<int32_t*>(bins + apart) + at * lanes, &narrow, sizeof narrow);
        }
      }
      // Only the full rule settles a bin that has nothing above -inf.
      if (lanes_above(lowest, splat(-kInfinity<T>)) != (1u << lanes) - 1) {
        in_scalars(map, own);
        continue;
      }
      unpack_planes(results + first * width, width, count, width, bins);
      if constexpr (WithArgmax) {
        transpose_matrix(reinterpret_cast<const int32_t*>(bins + apart), lanes,
                         argmax + first * width, width, width, count);
      }
    }
  }
};

XLA_OPS_END_ISA
