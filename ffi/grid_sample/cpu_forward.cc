// Vectors run along the points of a few planes, or along channels that lie last or are moved there.
#include <array>

#include "grid_sample/points.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA
namespace {

// One vector of points of one plane, interpolated along x, then y, then z.
template <int kRank, bool kInside, typename PairsOf>
XLA_OPS_INLINE Vec<float> interpolate(const PointRun<float>& run, int i, PairsOf pairs_of) {
  Vec<float> sides[4][2];
  XLA_OPS_UNROLL
  for (int row = 0; row < 2 * (kRank - 1); ++row) {
    const Pairs pairs = pairs_of(row);
    sides[row][0] = pairs.left, sides[row][1] = pairs.right;
  }
  XLA_OPS_UNROLL
  for (int axis = 0; axis < kRank; ++axis) {
    const auto& taps = run.axes[axis];
    const Vec<float> first = kInside ? run.inside_share(axis, 0, i) : load(taps.shares[0] + i);
    XLA_OPS_UNROLL
    for (int row = 0; row < 1 << (kRank - 1 - axis); ++row) {
      const Vec<float> a =
          kInside ? sides[row][0] : where_flagged<float>(taps.on_map[0] + i, sides[row][0]);
      const Vec<float> b =
          kInside ? sides[row][1] : where_flagged<float>(taps.on_map[1] + i, sides[row][1]);
      sides[row / 2][row % 2] = mul_add(a, first, b * load(taps.shares[1] + i));
    }
  }
  return kInside ? sides[0][0] : sides[0][0] + load(run.start + i);
}

template <int kRank, typename S>
void by_pairs(const GridProblem& problem, const PointRun<float>& run, const S* plane, int count,
              S* to) {
  int offsets[4];
  for (int row = 0; row < 2 * (kRank - 1); ++row) offsets[row] = corner_offset(problem, 2 * row);
  const auto sample = [&](int i, auto pairs_of) __attribute__((always_inline)) {
    return run.is_inside(i) ? interpolate<kRank, true>(run, i, pairs_of)
                            : interpolate<kRank, false>(run, i, pairs_of);
  };
  const int end = run.count, channels = problem.channels;
  if (problem.channels_last) {
    alignas(64) float samples[4 * kPoints];
    for (int i = 0; i < end; i += kLanes<float>) {
      const QuadPairs<kRank> pairs(plane, channels, run.cells + i, offsets);
      Vec<float> results[4] = {};
      for (int c = 0; c < channels; ++c)
        results[c] =
            sample(i, [&](int row) __attribute__((always_inline)) { return pairs.of(row, c); });
      scatter_quads(results, samples + i * channels, channels);
    }
    return convert(samples, to, end * channels);
  }
  for (int c = 0; c < count; ++c, plane += problem.steps.channel, to += problem.points) {
    for (int i = 0; i < end; i += kLanes<float>) {
      const auto pairs_of = [&](int row) __attribute__((always_inline)) {
        return Pairs(plane + offsets[row], run.cells + i);
      };
      store_some(to + i, sample(i, pairs_of), end - i);
    }
  }
}

// Nearest pixels are copied, and the few that are off the map are then overwritten.
template <int kCount, typename S, typename T>
void copy_nearest(const GridProblem& problem, const PointRun<T>& run, const S* planes, S* to) {
  const int64_t step = problem.steps.channel, points = problem.points;
  const int end = run.count;
  XLA_OPS_PRAGMA(GCC unroll 4)
  for (int i = 0; i < end; ++i) {
    const S* pixel = planes + run.places[0][i];
    XLA_OPS_UNROLL
    for (int c = 0; c < kCount; ++c) memcpy(to + c * points + i, pixel + c * step, sizeof(S));
  }
  Flag<T> all = -1;
  for (int i = 0; i < end; ++i) all &= run.on_map[0][i];
  for (int c = 0; c < kCount && !all; ++c, to += points) {
    for (int i = 0; i < end; i += kLanes<T>)
      store_some(
          to + i,
          where_flagged<T>(run.on_map[0] + i, load_some(to + i, end - i)) + load(run.start + i),
          end - i);
  }
}

template <typename S, typename T>
void by_corners(const GridProblem& problem, const PointRun<T>& run, const S* planes, int count,
                S* to) {
  const int corners = problem.corners();
  for (int c = 0; c < count; ++c, planes += problem.steps.channel, to += problem.points) {
    for (int i = 0, end = run.count; i < end; i += kLanes<T>) {
      Vec<T> total = load(run.start + i);
      for (int corner = 0; corner < corners; ++corner) {
        const Vec<T> pixels = gather(planes, run.places[corner] + i);
        total = mul_add(where_flagged<T>(run.on_map[corner] + i, pixels),
                        load(run.weights[corner] + i), total);
      }
      store_some(to + i, total, end - i);
    }
  }
}

template <typename S>
void by_rows(const GridProblem& problem, const PointRun<float>& run, const S* plane, int count,
             S* to) {
  for (int c = 0; c < count; ++c, plane += problem.steps.channel, to += problem.points) {
    for (int i = 0, end = run.count; i < end; i += kLanes<float>) {
      Vec<float> total = load(run.start + i), pixels[4];
      for (int row = 0; row < 4; ++row) {
        gather_row(run, i, row, plane, pixels);
        XLA_OPS_UNROLL
        for (int k = 4 * row; k < 4 * row + 4; ++k)
          total = mul_add(where_flagged<float>(run.on_map[k] + i, pixels[k - 4 * row]),
                          load(run.weights[k] + i), total);
      }
      store_some(to + i, total, end - i);
    }
  }
}

template <typename S>
void by_quads(const GridProblem& problem, const PointRun<float>& run, const S* map, S* to) {
  const QuadPixels<S> pixels(problem, run, map);
  const int channels = problem.channels, end = run.count;
  alignas(64) float samples[4 * kPoints];
  with_corners(problem, [&]<int kCorners>() {
    for (int i = 0; i < end; ++i) {
      Quad total = run.start[i] - Quad{};
      XLA_OPS_UNROLL
      for (int k = 0; k < kCorners; ++k)
        total = mul_add(pixels.at(k, i), run.weights[k][i] - Quad{}, total);
      memcpy(samples + i * channels, &total, sizeof total);  // The next overwrites what spills.
    }
  });
  convert(samples, to, end * channels);
}

// kVectors of one point's channels. The last has `tail` lanes, and may write up to `room`.
template <int kVectors, typename S, typename T>
XLA_OPS_INLINE void sample_channels(const PointRun<T>& run, int point, int corners, const S* map,
                                    int64_t pitch, int tail, S* to, int64_t room) {
  Vec<T> totals[kVectors];
  for (Vec<T>& total : totals) total = splat(run.start[point]);
  for (int corner = 0; corner < corners; ++corner) {
    if (!run.on_map[corner][point]) continue;
    const S* pixel = map + run.places[corner][point] * pitch;
    XLA_OPS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec<T> x = kVectors == 1 ? load(pixel, tail) : load(pixel + v * kLanes<T>);
      totals[v] = mul_add(x, splat(run.weights[corner][point]), totals[v]);
    }
  }
  XLA_OPS_UNROLL
  for (int v = 0; v < kVectors; ++v) store_some(to + v * kLanes<T>, totals[v], room);
}

template <typename S, typename T>
void by_channels(const GridProblem& problem, const PointRun<T>& run, const S* map, S* to) {
  constexpr int lanes = kLanes<T>;
  const int64_t channels = problem.channels;
  const int corners = problem.corners();
  for (int i = 0, end = run.count; i < end; ++i, to += channels) {
    int64_t c = 0;
    for (; c + 4 * lanes <= channels; c += 4 * lanes)
      sample_channels<4>(run, i, corners, map + c, problem.steps.place, lanes, to + c, lanes);
    for (; c < channels; c += lanes) {
      // A whole vector may spill into the run's next points, which are written later.
      const int tail = lesser<int64_t>(channels - c, lanes);
      sample_channels<1>(run, i, corners, map + c, problem.steps.place, tail, to + c,
                         (end - i) * channels - c);
    }
  }
}

template <typename S, typename T>
void sample_run(const GridProblem& problem, const PointRun<T>& run, const S* from, int count,
                S* to) {
  if constexpr (sizeof(T) == 4) {
    if (reads_pairs(problem))
      return (problem.rank == 2 ? by_pairs<2, S> : by_pairs<3, S>)(problem, run, from, count, to);
    if (has_quad_pixels(problem)) return by_quads(problem, run, from, to);
    if (!problem.channels_last && problem.mode == Interpolation::kBicubic)
      return by_rows(problem, run, from, count, to);
  }
  if (problem.channels_last) return by_channels(problem, run, from, to);
  if (problem.mode != Interpolation::kNearest) return by_corners(problem, run, from, count, to);
  static constexpr std::array copies{copy_nearest<1, S, T>, copy_nearest<2, S, T>,
                                     copy_nearest<3, S, T>, copy_nearest<kPlanes, S, T>};
  copies[count - 1](problem, run, from, to);
}

template <typename S>
void sample(const GridProblem& problem, int64_t image, int64_t first, int64_t channel,
            int64_t end) {
  const S* input = static_cast<const S*>(problem.input.data);
  S* output = static_cast<S*>(problem.output.data);
  const int count = lesser<int64_t>(ceil_div(problem.points - first, kPoints), kRuns);
  const int64_t step = problem.channels_last ? end : kPlanes;
  const int together = end - channel <= step ? 1 : count;
  const Scratch<PointRun<Compute<S>>> runs(together);
  for (int done = 0; done < count; done += together, first += together * kPoints) {
    for (int r = 0; r < together; ++r) {
      runs[r].find_taps(problem, image, first + r * kPoints);
      if (together == 1) prefetch_map(problem, image, channel, end, first);
      if (!reads_pairs(problem)) runs[r].find_corners(problem);
    }
    for (int64_t c = channel; c < end; c += step) {
      const S* from = input + problem.input_start(image, c);
      for (int r = 0; r < together; ++r) {
        S* to = output + problem.index(image, c, first + r * kPoints, problem.points);
        sample_run(problem, runs[r], from, lesser(end - c, step), to);
      }
    }
  }
}

// Some points of a cache line's worth of planes, which it first turns into lines.
template <typename T>
void sample_lines(const GridProblem& problem, int64_t image, int64_t channel, int64_t first,
                  int64_t end) {
  constexpr int width = kCacheLine<T>, lanes = kLanes<T>, vectors = width / lanes;
  const int pixels = problem.pixels, corners = problem.corners();
  const int count = lesser<int64_t>(problem.channels - channel, width);
  // The last line is zeros, for corners that are off the map.
  const Scratch<T> scratch((pixels + int64_t{1}) * width);
  T* lines = scratch.data();
  memset(lines + int64_t{pixels} * width, 0, width * sizeof(T));
  for (int c = 0; c < width; c += lanes) {
    const int from = c < count ? c : 0;
    pack_planes(problem.input + problem.input_start(image, channel + from), problem.steps.channel,
                lesser(count - from, lanes), pixels, lines + c, width);
  }
  const Scratch<PointRun<T>> runs(1);
  PointRun<T>& run = runs[0];
  alignas(64) T sums[kPoints * width];
  for (; first < end; first += kPoints) {
    run.find_taps(problem, image, first);
    run.find_corners(problem);
    run.move_off_map_corners(corners, pixels);
    for (int i = 0, points = run.count; i < points; ++i) {
      Vec<T> totals[vectors];
      for (Vec<T>& total : totals) total = splat(run.start[i]);
      XLA_OPS_PRAGMA(GCC unroll 4)
      for (int k = 0; k < corners; ++k) {
        const T* line = lines + int64_t{run.places[k][i]} * width;
        for (int v = 0; v < vectors; ++v)
          totals[v] = mul_add(load(line + v * lanes), splat(run.weights[k][i]), totals[v]);
      }
      for (int v = 0; v < vectors; ++v) store(sums + i * width + v * lanes, totals[v]);
    }
    for (int c = 0; c < count; c += lanes) {
      unpack_planes(problem.output + problem.index(image, channel + c, first, problem.points),
                    problem.points, lesser(count - c, lanes), run.count, sums + c, width);
    }
  }
}

template <typename T>
void in_lines(const GridProblem& problem, const Threads& threads) {
  const int64_t groups = ceil_div(problem.channels, kCacheLine<T>);
  const int64_t parts = ceil_div(threads.count(), problem.images * groups);
  const int64_t each = round_up(ceil_div(problem.points, parts), kPoints);
  threads.parallel_for(problem.images * groups * parts, [&](int64_t task) {
    const int64_t first = task % parts * each;
    sample_lines<T>(problem, task / parts / groups, task / parts % groups * kCacheLine<T>, first,
                    lesser(first + each, problem.points));
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const GridSample& problem, const Threads& threads) {
  const int64_t results = problem.images * problem.channels * problem.points;
  if (results == 0) return;
  // Enough planes to repay the geometry, and few enough to stay cached for the next points.
  const int64_t width = problem.channels_last ? problem.channels : 16;
  const int64_t groups = ceil_div(problem.channels, width);
  const int64_t blocks = ceil_div(problem.points, kRuns * kPoints);
  const int64_t tasks = problem.images * groups * blocks;
  const double work = 0.2 * (results + 2 * problem.images * problem.points) * problem.corners();
  const Threads some = threads.for_nanoseconds(work);
  if (!problem.channels_last && problem.channels >= 12 && problem.mode != Interpolation::kNearest &&
      is_dense(problem))
    return with_compute_type(problem.input.dtype,
                             [&]<typename T>() { in_lines<T>(problem, some); });
  with_float_type(problem.input.dtype, [&]<typename S>() {
    // Neighbouring tasks read the same pixels, so one thread takes many.
    some.parallel_ranges(tasks, ceil_div(tasks, 8 * some.count()), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t channel = task / blocks % groups * width;
        sample<S>(problem, task / blocks / groups, task % blocks * kRuns * kPoints, channel,
                  lesser<int64_t>(channel + width, problem.channels));
      }
    });
  });
}

}  // namespace xla_ops
