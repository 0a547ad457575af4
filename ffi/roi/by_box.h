// Takes the boxes one by one, on the maps as they lie. Nothing is planned or transposed ahead, so
// this suits few channels, few boxes and large results.
//
// A line is one row of one channel of a box's results, or of all channels if they lie
// last and the worker has kIsByPixels.
#pragma once

#include "roi/bins.h"
#include "roi/planes.h"
#include "runtime/memory.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

// Some channels of one image, of which the rows in `rows` are there.
template <typename S>
struct MapView {
  S* data;
  int64_t channel_step, row_step, pixel_step;
  PixelRange rows;

  S* row(int64_t channel, int y) const {
    return data + channel * channel_step + (y - rows.begin) * row_step;
  }

  static MapView of(const RoiProblem& problem, S* data, int64_t channel_step, int64_t width,
                    PixelRange rows) {
    if (!problem.channels_last) return {data, channel_step, width, 1, rows};
    return {data, 1, width * problem.channels, problem.channels, rows};
  }
};

// The channels of a line, for a worker with kIsByPixels.
inline int line_depth(const RoiProblem& problem) {
  return problem.channels_last ? problem.pooled_channels : 1;
}

struct Lines {
  int64_t begin, end;
};

// Calls visit(channel, row of bins) for each.
template <typename Visit>
XLA_OPS_INLINE void for_each_line(Lines lines, int height, Visit visit) {
  int64_t channel = lines.begin == 0 ? 0 : lines.begin / height;
  for (int64_t line = lines.begin, p = line - channel * height; line < lines.end; ++line) {
    visit(channel, static_cast<int>(p));
    if (++p == height) p = 0, ++channel;
  }
}

// Calls visit<Count>(first channel, row of bins) for all lines, a few channels at a time. Those
// share their loops, and wait for memory together.
template <typename Visit>
XLA_OPS_INLINE void for_each_channel_group(Lines lines, int height, int depth, Visit visit) {
  const auto split = [height](int64_t line) {
    return line == 0 || height == 1 ? std::pair{line, int64_t{0}}
                                    : std::pair{line / height, line % height};
  };
  const auto [first, first_row] = split(lines.begin);
  const auto [last, last_row] = split(lines.end);
  for (int p = 0; p < height; ++p) {
    int64_t c = (first + (p < first_row)) * depth;
    const int64_t end = (last + (p < last_row)) * depth;
    for (; c + 4 <= end; c += 4) visit.template operator()<4>(c, p);
    if (c + 3 == end) visit.template operator()<3>(c, p), c = end;
    for (; c < end; ++c) visit.template operator()<1>(c, p);
  }
}

// Scratch memory for boxes of any size.
template <typename T>
class GrowingScratch {
 public:
  T* with_room_for(int64_t count) {
    if (count > size_) memory_ = Scratch<T>(size_ = count + count / 2);
    return memory_.data();
  }

 private:
  Scratch<T> memory_;
  int64_t size_ = 0;
};

// Each thread makes a Worker{problem}, and calls its forward(box's number, box, map, lines).
template <typename S, typename Worker, typename Problem>
void pool_by_box(const Problem& problem, const Threads& threads, int32_t* argmax = nullptr) {
  const int64_t depth = Worker::kIsByPixels ? line_depth(problem) : 1;
  const int64_t lines = problem.pooled_channels / depth * problem.pooled_height;
  const int64_t wanted = threads.count() == 1 ? 1 : 8 * threads.count();
  if (problem.boxes() == 0) return;
  const int64_t step = round_up(ceil_div(lines, ceil_div(wanted, problem.boxes())), kLanes<S>);
  const int64_t pieces = ceil_div(lines, step), items = problem.boxes() * pieces;
  threads.parallel_ranges(items, ceil_div(items, wanted), [&](int64_t begin, int64_t end) {
    Worker worker{problem};
    for (int64_t item = begin, index = begin / pieces, piece = begin % pieces; item < end; ++item) {
      const Lines own{piece * step, lesser((piece + 1) * step, lines)};
      const Box<Compute<S>> box = read_box<Compute<S>>(problem, index);
      if (box.kind == BoxKind::kOnMap) {
        const FeatureMap& map = problem.maps[box.map];
        const S* image = static_cast<S*>(map.data) + box.image * problem.channels * map.pixels();
        worker.forward(
            index, box,
            MapView<const S>::of(problem, image, map.pixels(), map.width, {0, map.height}), own);
      } else {
        const int64_t first = (index * lines + own.begin) * problem.pooled_width * depth;
        const int64_t count = (own.end - own.begin) * problem.pooled_width * depth;
        std::fill_n(static_cast<S*>(problem.pooled) + first, count, S(box.fill()));
        if (argmax != nullptr) std::fill_n(argmax + first, count, -1);
      }
      if (++piece == pieces) piece = 0, ++index;
    }
  });
}

// Each band of rows of each block of channels has one owner, which adds the boxes in the call's
// order with backward(box's number, box, sums, first result channel, their count).
template <typename S, typename Worker, typename Problem>
void spread_by_box(const Problem& problem, const Threads& threads) {
  using T = Compute<S>;
  constexpr bool in_place = std::is_same_v<S, T>;
  const Planes planes(problem, Direction::kBackward, in_call_order(problem));
  const int64_t per_result = problem.channels / problem.pooled_channels;
  const double channel_bytes = double(problem.maps[0].pixels()) * per_result * sizeof(T);
  // Enough channels to repay a box's weights, and else as many as stay in L2.
  const int64_t depth = lesser<double>(
      problem.pooled_channels, problem.channels_last ? 1e18 : greater(0x1p19 / channel_bytes, 16.));
  const int64_t blocks = ceil_div(problem.pooled_channels, depth);
  const int64_t bands = greater<int64_t>(planes.pieces_for(threads, blocks, 2),
                                         in_place ? 1 : depth * channel_bytes / 0x1p20 + 1);
  const Threads workers = in_place ? threads : threads_within_budget(threads, problem, 0x1p20);
  planes.for_each_piece(workers, blocks, bands, [&](int64_t i, int64_t block, Piece piece) {
    const FeatureMap& map = *planes[i].map;
    const PixelRange rows{int(piece.begin(map.height)), int(piece.end(map.height))};
    if (rows.size() == 0) return;
    const int first = block * depth, count = lesser<int>(depth, problem.pooled_channels - first);
    const int64_t channels = count * per_result, pixels = int64_t{rows.size()} * map.width;
    S* gradient = channel_start<S>(problem, planes[i], first * per_result);
    gradient += int64_t{rows.begin} * map.width * (problem.channels_last ? channels : 1);
    const int64_t runs = problem.channels_last || pixels == map.pixels() ? 1 : channels;
    const int64_t run = channels * pixels / runs, step = in_place ? map.pixels() : pixels;
    Scratch<T> wide;
    T* sums;
    if constexpr (in_place)
      sums = gradient;
    else
      sums = (wide = Scratch<T>(channels * pixels)).data();
    for (int64_t r = 0; r < runs; ++r) memset(sums + r * step, 0, run * sizeof(T));

    const auto view = MapView<T>::of(problem, sums, step, map.width, rows);
    Worker worker{problem};
    for (const PlacedBox& entry : planes[i].boxes) {
      const Box<T> box = read_box<T>(problem, entry.box);
      // Samples stay within two pixels of their box, but for the rounding of large coordinates.
      const T slack = 3 + (std::abs(box.y1) + std::abs(box.y2)) * T(1e-6);
      if (greater(box.y1, box.y2) + slack < rows.begin || lesser(box.y1, box.y2) - slack > rows.end)
        continue;
      worker.backward(entry.box, box, view, first, count);
    }
    for (int64_t r = 0; !in_place && r < runs; ++r)
      convert(sums + r * step, gradient + r * map.pixels(), run);
  });
}

XLA_OPS_END_ISA
