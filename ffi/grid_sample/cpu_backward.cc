// The input's gradient. A task sums a few channels of one image, side by side for each pixel.
#include "grid_sample/backward.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA
namespace {

template <int kWidth, typename T>
struct Lines {
  static constexpr int kPart = lesser(kWidth, kLanes<T>);
  using Part = typename VectorOf<T, kPart>::type;

  const GridProblem& problem;
  int channels;  // Of the kWidth, those that exist.

  // `count` lines of an array that has `size` for each image.
  void read(FloatBuffer from, int64_t size, int count, T* lines) const {
    if (kWidth == 4 && problem.channels_last && channels == problem.channels) {
      alignas(64) T copy[4 * kPoints + 4];
      with_elements<T>(from, [&](const auto* x) { convert(x, copy, count * channels); });
      std::fill_n(copy + count * channels, 4, T(0));
      for (int i = 0; i < count; ++i) memcpy(lines + 4 * i, copy + i * channels, 4 * sizeof(T));
      return;
    }
    if (problem.channels_last) {
      return with_elements<T>(from, [&](const auto* x) {
        for (int i = 0; i < count; ++i, x += problem.channels) {
          for (int c = 0; c < channels; c += kLanes<T>)
            store(lines + i * kWidth + c, load_some(x + c, channels - c));
        }
      });
    }
    if constexpr (kWidth >= 8) {
      for (int c = 0; c < channels; c += kLanes<T>)
        pack_planes(from + c * size, size, lesser(channels - c, kLanes<T>), count, lines + c,
                    kWidth);
    } else {
      alignas(64) T planes[kWidth][kPoints];
      for (int c = 0; c < kWidth; ++c)
        with_elements<T>(from + lesser(c, channels - 1) * size,
                         [&](const auto* x) { convert(x, planes[c], count); });
      XLA_OPS_VECTORISE
      for (int i = 0; i < count; ++i) {
        XLA_OPS_UNROLL
        for (int c = 0; c < kWidth; ++c) lines[i * kWidth + c] = planes[c][i];
      }
    }
  }

  void write(const T* lines, int64_t count, FloatBuffer to) const {
    if (kWidth == 4 && problem.channels_last && channels == problem.channels) {
      alignas(64) T copy[4 * kPoints];
      for (int64_t first = 0; first < count; first += kPoints, lines += 4 * kPoints) {
        const int some = lesser<int64_t>(count - first, kPoints);
        for (int i = 0; i < some; ++i) memcpy(copy + i * channels, lines + 4 * i, 4 * sizeof(T));
        with_elements<T>(to + first * channels,
                         [&](auto* x) { convert(copy, x, some * channels); });
      }
      return;
    }
    if (problem.channels_last) {
      return with_elements<T>(to, [&]<typename S>(S* x) {
        for (int64_t i = 0; i < count; ++i, x += problem.channels) {
          if (channels == kWidth && kWidth >= kLanes<T>) {
            convert(lines + i * kWidth, x, kWidth);
          } else {
            for (int c = 0; c < kWidth; ++c)
              if (c < channels) x[c] = S(lines[i * kWidth + c]);
          }
        }
      });
    }
    if constexpr (kWidth >= 8) {
      for (int c = 0; c < channels; c += kLanes<T>)
        unpack_planes(to + c * count, count, lesser(channels - c, kLanes<T>), count, lines + c,
                      kWidth);
    } else {
      alignas(64) T planes[kWidth][kPoints];
      for (int64_t first = 0; first < count; first += kPoints, lines += kPoints * kWidth) {
        const int some = lesser<int64_t>(count - first, kPoints);
        XLA_OPS_VECTORISE
        for (int i = 0; i < some; ++i) {
          XLA_OPS_UNROLL
          for (int c = 0; c < kWidth; ++c) planes[c][i] = lines[i * kWidth + c];
        }
        for (int c = 0; c < channels; ++c)
          with_elements<T>(to + c * count + first, [&](auto* x) { convert(planes[c], x, some); });
      }
    }
  }

  // The terms of one point for kCorners corners, from `first` on.
  template <int kCorners>
  XLA_OPS_INLINE static void add(const PointRun<T>& run, int point, int first, const T* pulls,
                                 T* sums) {
    Part pull[kWidth / kPart];
    XLA_OPS_UNROLL
    for (int c = 0; c < kWidth; c += kPart)
      pull[c / kPart] = word_at<Part>(pulls + point * kWidth + c);
    XLA_OPS_UNROLL
    for (int k = 0; k < kCorners; ++k) {
      T* line = sums + int64_t{run.places[first + k][point]} * kWidth;
      const T weight = run.weights[first + k][point];
      XLA_OPS_UNROLL
      for (int c = 0; c < kWidth; c += kPart) {
        const Part sum = word_at<Part>(line + c) + pull[c / kPart] * weight;
        memcpy(line + c, &sum, sizeof sum);
      }
    }
  }
};

template <int kWidth, typename T>
void scatter_lines(const GridSampleBackward& problem, int64_t image, int64_t channel, int count) {
  const Lines<kWidth, T> lines{problem, count};
  const int pixels = problem.pixels, corners = problem.corners();
  // The last line takes the terms of corners that are off the map.
  const Scratch<T> scratch((pixels + int64_t{1}) * kWidth);
  T* sums = scratch.data();
  memset(sums, 0, (pixels + int64_t{1}) * kWidth * sizeof(T));
  const Scratch<PointRun<T>> runs(1);
  PointRun<T>& run = runs[0];
  alignas(64) T pulls[kPoints * kWidth + kLanes<T>] = {};
  for (int64_t first = 0; first < problem.points; first += kPoints) {
    run.find_taps(problem, image, first);
    run.find_corners(problem);
    const int end = run.count;
    lines.read(problem.output + problem.index(image, channel, first, problem.points),
               problem.points, end, pulls);
    run.move_off_map_corners(corners, pixels);
    if (corners == 1) {
      for (int i = 0; i < end; ++i) lines.template add<1>(run, i, 0, pulls, sums);
    }
    for (int k = 0; k + 4 <= corners; k += 4) {
      for (int i = 0; i < end; ++i) lines.template add<4>(run, i, k, pulls, sums);
    }
  }
  lines.write(sums, pixels, problem.of_input + problem.index(image, channel, 0, pixels));
}

// The same with no lines, where too few terms would repay turning those into planes.
template <typename T>
void scatter_planes(const GridSampleBackward& problem, int64_t image, int64_t channel, int count) {
  const int64_t pixels = problem.pixels;
  const int corners = problem.corners();
  const FloatBuffer result = problem.of_input + problem.index(image, channel, 0, pixels);
  const bool is_direct = result.element_bytes() == sizeof(T);
  const Scratch<T> scratch(is_direct ? 0 : count * pixels);
  T* sums = is_direct ? static_cast<T*>(result.data) : scratch.data();
  memset(sums, 0, count * pixels * sizeof(T));
  const Scratch<PointRun<T>> runs(1);
  PointRun<T>& run = runs[0];
  alignas(64) T pulls[kPoints] = {}, terms[kPoints];
  for (int64_t first = 0; first < problem.points; first += kPoints) {
    run.find_taps(problem, image, first);
    run.find_corners(problem);
    const int end = run.count;
    for (int c = 0; c < count; ++c) {
      with_elements<T>(problem.output + problem.index(image, channel + c, first, problem.points),
                       [&](const auto* from) { convert(from, pulls, end); });
      T* plane = sums + c * pixels;
      for (int k = 0; k < corners; ++k) {
        for (int i = 0; i < end; i += kLanes<T>)
          store(terms + i,
                where_flagged<T>(run.on_map[k] + i, load(pulls + i) * load(run.weights[k] + i)));
        XLA_OPS_PRAGMA(GCC unroll 4)
        for (int i = 0; i < end; ++i) plane[run.places[k][i]] += terms[i];
      }
    }
  }
  if (!is_direct) with_elements<T>(result, [&](auto* to) { convert(sums, to, count * pixels); });
}

template <typename T>
void pull_back(const GridSampleBackward& problem, const Threads& threads) {
  const int64_t images = problem.images, channels = problem.channels;
  GridSampleBackward dense = problem;  // As the input's gradient is.
  dense.is_view = false, dense.steps = problem.dense_steps();
  // The method follows from the shapes alone, and how planes are shared out changes no sum.
  const bool in_lines = problem.channels_last || (channels > 2 && is_dense(dense));
  const bool is_wide = in_lines && channels > 8;
  const int64_t planes = ceil_div(channels, ceil_div(threads.count(), images));
  const int64_t width = is_wide ? kCacheLine<T> : in_lines ? 4 : lesser<int64_t>(planes, 8);
  const auto scatter = is_wide    ? scatter_lines<kCacheLine<T>, T>
                       : in_lines ? scatter_lines<4, T>
                                  : scatter_planes<T>;
  const int64_t groups = ceil_div(channels, width),
                long_tasks = problem.of_input ? images * groups : 0;
  const int64_t blocks = problem.mode == Interpolation::kNearest || !problem.of_grid
                             ? 0
                             : ceil_div(problem.points, kRuns * kPoints);
  const int64_t step = ceil_div(images * blocks + 1, 16 * threads.count());
  // The long tasks start first, and the others fill the threads that they leave idle.
  threads.parallel_for(long_tasks + ceil_div(images * blocks, step), [&](int64_t task) {
    if (task < long_tasks) {
      const int64_t channel = task % groups * width;
      return scatter(dense, task / groups, channel, lesser(channels - channel, width));
    }
    const int64_t begin = (task - long_tasks) * step;
    for (int64_t block = begin; block < lesser(begin + step, images * blocks); ++block)
      find_grid_gradient(problem, block / blocks, block % blocks * kRuns * kPoints);
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const GridSampleBackward& problem, const Threads& threads) {
  const int64_t pixels = problem.images * problem.channels * problem.pixels;
  const int64_t points = problem.images * problem.points;
  const int64_t grid_bytes = points * problem.rank * problem.grid.element_bytes();
  if (problem.of_grid && (problem.mode == Interpolation::kNearest || problem.channels == 0))
    memset(problem.of_grid.data, 0, grid_bytes);
  if (pixels == 0) return;
  const double work = 0.3 * points * (problem.channels + 2.0) * problem.corners() + 0.1 * pixels;
  with_compute_type(problem.input.dtype,
                    [&]<typename T>() { pull_back<T>(problem, threads.for_nanoseconds(work)); });
}

}  // namespace xla_ops
