// A window has too few samples to fill a vector, so geometry is worked out for several groups at
// once. Neighbouring windows read the same few rows, so the map and its gradient stay in place.
#include <algorithm>
#include <numeric>

#include "dcnv3/problem.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA
namespace {

constexpr int kRun = 16;

// The samples of some neighbouring groups of one query.
template <typename T>
class Strip {
 public:
  const int most_groups, room;
  T *weights, *x_fractions, *y_fractions;
  T* factors;   // [4, room]: each corner's share of the weight.
  int* pixels;  // [4, room], or -1 off the map.

  explicit Strip(const AttentionProblem& problem)
      : most_groups(std::clamp(4 * kRun / problem.points, 1, problem.heads)),
        room(round_up(most_groups * problem.points, kRun)),
        problem_(problem),
        reals_(int64_t{11} * room),
        integers_(int64_t{4} * room) {
    std::fill_n(reals_.data(), int64_t{11} * room, T(0));
    factors = reals_.data(), weights = factors + 4 * room, pixels = integers_.data();
    x_fractions = weights + room, y_fractions = x_fractions + room;
    x_taps_ = y_fractions + room, y_taps_ = x_taps_ + room, offsets_ = y_taps_ + room;
    for (int i = 0; i < room; ++i) {
      const PlanePoint<T> tap = problem.window.tap<T>(i % problem.points);
      x_taps_[i] = tap.x, y_taps_[i] = tap.y;
    }
  }

  // `first` counts the samples of all images.
  XLA_OPS_INLINE void read(int query, int64_t first, int count) {
    copy(problem_.operands.locations, 2 * first, 2 * count, offsets_);
    copy(problem_.operands.weights, first, count, weights);
    const Level level = problem_.levels[0];
    const PlanePoint<T> origin = problem_.window.origin<T>(query);
    const T gain = problem_.window.offset_scale;
    const int64_t pitch = room;
    for (int64_t run = 0; run < count; run += kRun) {
      const T *offsets = offsets_ + 2 * run, *xs = x_taps_ + run, *ys = y_taps_ + run,
              *weight = weights + run;
      T *across = x_fractions + run, *down = y_fractions + run, *factor = factors + run;
      int* pixel = pixels + run;
      XLA_OPS_VECTORISE
      for (int i = 0; i < kRun; ++i) {
        const AttentionSample<T> sample(sample_position(origin.x, gain, xs[i], offsets[2 * i]),
                                        sample_position(origin.y, gain, ys[i], offsets[2 * i + 1]),
                                        level);
        across[i] = sample.cell.x_fraction, down[i] = sample.cell.y_fraction;
        XLA_OPS_UNROLL
        for (int corner = 0; corner < 4; ++corner) {
          pixel[corner * pitch + i] = sample.pixel(corner);
          factor[corner * pitch + i] = sample.share(corner) * weight[i];
        }
      }
    }
  }

 private:
  // By whole vectors, since a load that follows a partial store must wait for it.
  XLA_OPS_INLINE static void copy(FloatBuffer buffer, int64_t first, int count, T* to) {
    with_elements<T>(buffer, [&](const auto* from) {
      for (int i = 0; i < count; i += kLanes<T>) {
        prefetch(from + first + i, 2048);
        store(to + i, load(from + first + i, lesser(count - i, kLanes<T>)));
      }
    });
  }

  const AttentionProblem& problem_;
  Scratch<T> reals_;
  Scratch<int> integers_;
  T *x_taps_, *y_taps_, *offsets_;
};

// Up to a vector of a pixel's channels, or zeros for pixel -1.
template <typename S>
XLA_OPS_INLINE auto load_pixel(const S* channels, int pixel, int64_t pitch, int lanes) {
  static constexpr S kZeros[kLanes<S>] = {};
  return load(pixel < 0 ? kZeros : channels + pixel * pitch, lanes);
}

// Fetches `width` channels of a pixel that the next rows of windows will read. Their samples are
// too scattered for the processor to foresee.
template <typename S>
XLA_OPS_INLINE void expect(const AttentionProblem& problem, int query, const S* map, int64_t pitch,
                           int64_t width) {
  constexpr int kRowsAhead = 5, kColumnsAhead = 4;
  const PlanePoint<int> centre = problem.window.origin<int>(query);
  const uint64_t pixel =
      (centre.y + kRowsAhead) * int64_t{problem.levels[0].width} + centre.x + kColumnsAhead;
  if (pixel >= uint64_t(problem.pixels)) return;
  for (int64_t i = 0; i < width; i += 64 / sizeof(S)) prefetch(map + pixel * pitch + i, 0);
}

// For some queries of one image.
template <typename S, typename T = Compute<S>>
void forward(const AttentionProblem& problem, int64_t image, int begin, int end) {
  const int64_t pitch = problem.channels(), depth = problem.depth;
  const int taps = problem.points, groups = problem.heads;
  const S* input =
      static_cast<const S*>(problem.operands.value.data) + image * problem.pixels * pitch;
  Strip<T> strip(problem);
  const int64_t room = strip.room;
  for (int query = begin; query < end; ++query) {
    const int64_t place = image * problem.queries + query;
    S* output = static_cast<S*>(problem.output) + place * pitch;
    expect(problem, query, input, pitch, pitch);
    for (int64_t first = 0; first < groups; first += strip.most_groups) {
      const int count = lesser<int64_t>(groups - first, strip.most_groups);
      strip.read(query, (place * groups + first) * taps, count * taps);
      for (int group = 0; group < count; ++group) {
        const int* pixels = strip.pixels + group * taps;
        const T* factors = strip.factors + group * taps;
        for (int64_t c = (first + group) * depth, stop = c + depth; c < stop; c += kLanes<T>) {
          const int lanes = lesser<int64_t>(stop - c, kLanes<T>);
          Vec<T> sums[4] = {};
          for (int i = 0; i < taps; ++i) {
            XLA_OPS_UNROLL
            for (int corner = 0; corner < 4; ++corner) {
              sums[corner] = mul_add(load_pixel(input + c, pixels[corner * room + i], pitch, lanes),
                                     splat(factors[corner * room + i]), sums[corner]);
            }
          }
          store(output + c, (sums[0] + sums[1]) + (sums[2] + sums[3]), lanes);
        }
      }
    }
  }
}

// Adds to the gradients of the pixels that `count` groups read. `grad` and `sums` start at the
// first's.
template <typename S, typename T>
XLA_OPS_INLINE void add_to_pixels(const AttentionProblem& problem, const Strip<T>& strip, int count,
                                  const S* grad, T* sums, int64_t pitch) {
  const int64_t depth = problem.depth, room = strip.room;
  const int taps = problem.points;
  for (int group = 0; group < count; ++group) {
    const int* pixels = strip.pixels + group * taps;
    const T* factors = strip.factors + group * taps;
    for (int64_t c = group * depth, stop = c + depth; c < stop; c += kLanes<T>) {
      const auto add = [&](auto... lanes) __attribute__((always_inline)) {
        const Vec<T> pull = load(grad + c, lanes...);
        for (int i = 0; i < taps; ++i) {
          XLA_OPS_UNROLL
          for (int corner = 0; corner < 4; ++corner) {
            if (pixels[corner * room + i] < 0) continue;
            T* to = sums + pixels[corner * room + i] * pitch + c;
            store(to, mul_add(pull, splat(factors[corner * room + i]), load(to, lanes...)),
                  lanes...);
          }
        }
      };
      stop - c >= kLanes<T> ? add() : add(int(stop - c));
    }
  }
}

// Writes the gradients of their samples, from `first` on. `products` is room for [4, room] vectors.
template <typename S, typename T>
XLA_OPS_INLINE void write_sample_gradients(const AttentionBackward& problem, const Strip<T>& strip,
                                           int count, int64_t first, const S* grad, const S* input,
                                           T* products) {
  constexpr int kWidth = kLanes<T>;
  const int64_t depth = problem.depth, room = strip.room, pitch = problem.channels();
  const int taps = problem.points, samples = count * taps;
  const int* pixels = strip.pixels;
  for (int group = 0; group < count; ++group) {
    for (int64_t done = 0, c = group * depth; done < depth; done += kWidth, c += kWidth) {
      const int lanes = lesser<int64_t>(depth - done, kWidth);
      const Vec<T> pull = load(grad + c, lanes);
      for (int i = group * taps; i < (group + 1) * taps; ++i) {
        XLA_OPS_UNROLL
        for (int corner = 0; corner < 4; ++corner) {
          T* to = products + (corner * room + i) * kWidth;
          const Vec<T> x = load_pixel(input + c, pixels[corner * room + i], pitch, lanes);
          store(to, done == 0 ? x * pull : mul_add(x, pull, load(to)));
        }
      }
    }
  }
  const T gain = problem.window.offset_scale;
  for (int run = 0; run < samples; run += kRun) {
    T dots[4][kRun], of_offsets[2 * kRun], of_weights[kRun];
    for (int corner = 0; corner < 4; ++corner) {
      for (int i = 0; i < kRun; i += kWidth) {
        Vec<T> rows[kWidth];
        XLA_OPS_UNROLL
        for (int j = 0; j < kWidth; ++j)
          rows[j] = load(products + (corner * room + run + i + j) * kWidth);
        store(dots[corner] + i, sum_each(rows));
      }
    }
    const T *down = strip.y_fractions + run, *across = strip.x_fractions + run,
            *weights = strip.weights + run;
    XLA_OPS_VECTORISE
    for (int i = 0; i < kRun; ++i) {
      const SampleGradients<T> found =
          sample_gradients<T>(down[i], across[i], gain, gain, weights[i], dots[0][i], dots[1][i],
                              dots[2][i], dots[3][i]);
      of_offsets[2 * i] = found.x, of_offsets[2 * i + 1] = found.y, of_weights[i] = found.weight;
    }
    const int size = lesser(samples - run, kRun);
    if (problem.gradients.locations)
      with_elements<T>(problem.gradients.locations,
                       [&](auto* to) { convert(of_offsets, to + 2 * (first + run), 2 * size); });
    if (problem.gradients.weights)
      with_elements<T>(problem.gradients.weights,
                       [&](auto* to) { convert(of_weights, to + first + run, size); });
  }
}

// Some groups of one image have one owner, which visits all queries in order.
template <typename S, typename T = Compute<S>>
void backward(const AttentionBackward& problem, int64_t image, int begin, int end) {
  const int64_t pitch = problem.channels(), depth = problem.depth, width = (end - begin) * depth;
  const int64_t start = image * problem.pixels * pitch + begin * depth;
  const S* input = static_cast<const S*>(problem.operands.value.data) + start;
  S* gradient = static_cast<S*>((problem.gradients.value + start).data);
  constexpr bool in_place = std::is_same_v<S, T>;
  const Scratch<T> apart(in_place || !gradient ? 0 : problem.pixels * width);
  T* sums = in_place ? reinterpret_cast<T*>(gradient) : apart.data();
  const int64_t sums_pitch = in_place ? pitch : width;
  for (int i = 0; gradient && i < problem.pixels; ++i)
    std::fill_n(sums + i * sums_pitch, width, T(0));

  Strip<T> strip(problem);
  const Scratch<T> products(int64_t{4} * strip.room * kLanes<T>);
  std::fill_n(products.data(), int64_t{4} * strip.room * kLanes<T>, T(0));
  for (int query = 0; query < problem.queries; ++query) {
    const int64_t place = image * problem.queries + query;
    if (problem.wants_samples()) expect(problem, query, input, pitch, width);
    if (gradient) expect(problem, query, sums, sums_pitch, width);
    for (int64_t i = 0; i < width; i += 64 / sizeof(S))
      prefetch(static_cast<const S*>(problem.output) + place * pitch + begin * depth + i,
               8 * pitch * sizeof(S));
    for (int64_t group = begin; group < end; group += strip.most_groups) {
      const int count = lesser<int64_t>(end - group, strip.most_groups);
      const int64_t first = (place * problem.heads + group) * problem.points,
                    channel = (group - begin) * depth;
      const S* grad = static_cast<const S*>(problem.output) + place * pitch + group * depth;
      strip.read(query, first, count * problem.points);
      if (problem.wants_samples())
        write_sample_gradients(problem, strip, count, first, grad, input + channel,
                               products.data());
      if (gradient) add_to_pixels(problem, strip, count, grad, sums + channel, sums_pitch);
    }
  }
  for (int i = 0; !in_place && gradient && i < problem.pixels; ++i)
    convert(sums + i * width, gradient + i * pitch, width);
}

double nanoseconds_for(const AttentionProblem& problem) {
  return (2 + 0.1 * problem.depth) * problem.images * problem.queries * problem.heads *
         problem.points;
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const Dcn& problem, const Threads& threads) {
  const int step = 1024 / problem.heads + 16;
  const int64_t runs = ceil_div(problem.queries, step);
  with_float_type(problem.operands.value.dtype, [&]<typename S>() {
    threads.for_nanoseconds(nanoseconds_for(problem))
        .parallel_for(problem.images * runs, [&](int64_t item) {
          const int begin = item % runs * step;
          forward<S>(problem, item / runs, begin, begin + lesser(problem.queries - begin, step));
        });
  });
}

template <>
void run_cpu<kIsa>(const DcnBackward& problem, const Threads& all_threads) {
  if (problem.images * problem.depth == 0)
    return problem.clear_sample_gradients(
        [](void* data, int64_t bytes) { memset(data, 0, bytes); });
  const Threads threads = all_threads.for_nanoseconds(3 * nanoseconds_for(problem));
  const int64_t cuts = lesser<int64_t>(
      threads.count() / std::gcd<int64_t>(threads.count(), problem.images), problem.heads);
  with_float_type(problem.operands.value.dtype, [&]<typename S>() {
    threads.parallel_for(problem.images * cuts, [&](int64_t item) {
      const int64_t cut = item % cuts;
      backward<S>(problem, item / cuts, problem.heads * cut / cuts,
                  problem.heads * (cut + 1) / cuts);
    });
  });
}

}  // namespace xla_ops
