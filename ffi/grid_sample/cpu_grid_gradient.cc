#include "grid_sample/backward.h"
#include "runtime/memory.h"
#include "runtime/transpose.h"

XLA_OPS_BEGIN_ISA
namespace {

// Each corner's d_k.
template <typename T>
struct alignas(64) Products {
  T of[kMostCorners][kPoints];
};

// The gradients of a run's samples, whose pixels fit a Quad.
class QuadPulls {
 public:
  template <typename S>
  QuadPulls(const S* grad, int count, int channels) : channels_(channels) {
    convert(grad, copy_, count * channels);
    std::fill(copy_ + count * channels, copy_ + round_up(count, kLanes<float>) * channels + 2, 0.f);
  }

  XLA_OPS_INLINE void read(int first, Vec<float> (&pulls)[4]) const {
    gather_quads([&](int i) { return load_quad(copy_ + (first + i) * channels_); }, pulls);
  }

 private:
  alignas(64) float copy_[4 * kPoints + 2];
  int channels_;
};

template <int kRank, typename S>
void by_pairs(const GridProblem& problem, const PointRun<float>& run, const S* planes,
              const S* grad, int count, Products<float>& products) {
  constexpr int kRows = 2 * (kRank - 1);
  const int64_t step = problem.steps.channel, points = problem.points;
  int offsets[kRows];
  for (int row = 0; row < kRows; ++row) offsets[row] = corner_offset(problem, 2 * row);
  const auto add = [&](int i, auto pull_of, auto pairs_of) __attribute__((always_inline)) {
    Vec<float> sums[2 * kRows];
    for (int k = 0; k < 2 * kRows; ++k) sums[k] = load(products.of[k] + i);
    for (int c = 0; c < count; ++c) {
      const Vec<float> pull = pull_of(c);
      XLA_OPS_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const Pairs pairs = pairs_of(row, c);
        sums[2 * row] = mul_add(pairs.left, pull, sums[2 * row]);
        sums[2 * row + 1] = mul_add(pairs.right, pull, sums[2 * row + 1]);
      }
    }
    for (int k = 0; k < 2 * kRows; ++k) store(products.of[k] + i, sums[k]);
  };
  const int end = run.count;
  if (problem.channels_last) {
    const QuadPulls all(grad, end, count);
    for (int i = 0; i < end; i += kLanes<float>) {
      const QuadPairs<kRank> pairs(planes, count, run.cells + i, offsets);
      Vec<float> pulls[4];
      all.read(i, pulls);
      add(i, [&](int c) { return pulls[c]; }, [&](int row, int c) { return pairs.of(row, c); });
    }
    return;
  }
  for (int i = 0; i < end; i += kLanes<float>) {
    add(
        i, [&](int c) { return load_some(grad + c * points + i, end - i); },
        [&](int row, int c) __attribute__((always_inline)) {
          return Pairs(planes + c * step + offsets[row], run.cells + i);
        });
  }
}

template <typename S, typename T>
void by_corners(const GridProblem& problem, const PointRun<T>& run, const S* planes, const S* grad,
                int count, Products<T>& products) {
  const int corners = problem.corners();
  for (int c = 0; c < count; ++c, planes += problem.steps.channel, grad += problem.points) {
    for (int i = 0, end = run.count; i < end; i += kLanes<T>) {
      const Vec<T> pull = load_some(grad + i, end - i);
      for (int k = 0; k < corners; ++k) {
        T* sum = products.of[k] + i;
        store(sum, mul_add(gather(planes, run.places[k] + i), pull, load(sum)));
      }
    }
  }
}

template <typename S>
void by_rows(const GridProblem& problem, const PointRun<float>& run, const S* plane, const S* grad,
             int count, Products<float>& products) {
  for (int c = 0; c < count; ++c, plane += problem.steps.channel, grad += problem.points) {
    for (int i = 0, end = run.count; i < end; i += kLanes<float>) {
      Vec<float> pull = load_some(grad + i, end - i), pixels[4];
      for (int row = 0; row < 4; ++row) {
        gather_row(run, i, row, plane, pixels);
        XLA_OPS_UNROLL
        for (int x = 0; x < 4; ++x) {
          float* sum = products.of[4 * row + x] + i;
          store(sum, mul_add(pixels[x], pull, load(sum)));
        }
      }
    }
  }
}

template <typename S>
void by_quads(const GridProblem& problem, const PointRun<float>& run, const S* map, const S* grad,
              Products<float>& products) {
  constexpr int lanes = kLanes<float>;
  const QuadPixels<S> pixels(problem, run, map);
  const int channels = problem.channels, corners = problem.corners();
  const QuadPulls all(grad, run.count, channels);
  for (int first = 0; first < run.count; first += lanes) {
    Vec<float> pulls[4], values[4];
    all.read(first, pulls);
    for (int k = 0; k < corners; ++k) {
      gather_quads([&](int i) { return pixels.at(k, first + i); }, values);
      Vec<float> sum = mul_add(values[1], pulls[1], values[0] * pulls[0]);
      if (channels > 2) sum = mul_add(values[2], pulls[2], sum);
      if (channels > 3) sum = mul_add(values[3], pulls[3], sum);
      store(products.of[k] + first, sum);
    }
  }
}

template <typename S, typename T>
void by_channels(const GridProblem& problem, const PointRun<T>& run, const S* map, const S* grad,
                 Products<T>& products) {
  constexpr int lanes = kLanes<T>;
  const int64_t channels = problem.channels, whole = channels / lanes * lanes;
  const int tail = channels - whole, corners = problem.corners();
  for (int first = 0, end = run.count; first < end; first += lanes) {
    for (int k = 0; k < corners; k += 2) {
      Vec<T> rows[2][lanes];
      for (int lane = 0; lane < lanes; ++lane) {
        const int i = lesser(first + lane, end - 1);
        const S *pull = grad + i * channels, *a = map + run.places[k][i] * problem.steps.place;
        const S* b = map + run.places[k + 1][i] * problem.steps.place;
        Vec<T> of_a{}, of_b{};
        for (int64_t c = 0; c < whole; c += lanes) {
          const Vec<T> g = load(pull + c);
          of_a = mul_add(load(a + c), g, of_a), of_b = mul_add(load(b + c), g, of_b);
        }
        if (tail) {
          const Vec<T> g = load(pull + whole, tail);
          of_a += load(a + whole, tail) * g, of_b += load(b + whole, tail) * g;
        }
        rows[0][lane] = of_a, rows[1][lane] = of_b;
      }
      for (int side = 0; side < 2; ++side)
        store(products.of[k + side] + first, sum_each(rows[side]));
    }
  }
}

template <typename S, typename T>
void multiply(const GridProblem& problem, const PointRun<T>& run, const S* from, const S* grad,
              int count, Products<T>& to) {
  if constexpr (sizeof(T) == 4) {
    if (reads_pairs(problem))
      return (problem.rank == 2 ? by_pairs<2, S> : by_pairs<3, S>)(problem, run, from, grad, count,
                                                                   to);
    if (has_quad_pixels(problem)) return by_quads(problem, run, from, grad, to);
    if (!problem.channels_last && problem.mode == Interpolation::kBicubic)
      return by_rows(problem, run, from, grad, count, to);
  }
  if (problem.channels_last) return by_channels(problem, run, from, grad, to);
  by_corners(problem, run, from, grad, count, to);
}

// Sums the products over one axis after another. Each sum so far has a value, and a slope along
// each axis that has been summed.
template <int kRank, int kTaps, bool kInside, typename T>
XLA_OPS_INLINE void slopes_of(const PointRun<T>& run, const Products<T>& products, const T* scales,
                              int i, T (&found)[kRank][kPoints]) {
  Vec<T> sums[kMostCorners][1 + kRank];
  int count = kRank == 2 ? kTaps * kTaps : kTaps * kTaps * kTaps;
  XLA_OPS_UNROLL
  for (int k = 0; k < count; ++k) sums[k][0] = load(products.of[k] + i);
  XLA_OPS_UNROLL
  for (int axis = 0; axis < kRank; ++axis) {
    const auto& taps = run.axes[axis];
    count /= kTaps;
    XLA_OPS_UNROLL
    for (int row = 0; row < count; ++row) {
      Vec<T> next[1 + kRank] = {};
      XLA_OPS_UNROLL
      for (int tap = 0; tap < kTaps; ++tap) {
        const Vec<T> share = kInside ? run.inside_share(axis, tap, i) : load(taps.shares[tap] + i);
        const Vec<T> slope =
            kInside ? splat(scales[axis]) : load(taps.slopes[kTaps == 2 ? 1 : tap] + i);
        XLA_OPS_UNROLL
        for (int part = 0; part <= axis; ++part) {
          Vec<T> term = sums[row * kTaps + tap][part];
          if (!kInside) term = where_flagged<T>(taps.on_map[tap] + i, term);
          next[part] = mul_add(term, share, next[part]);
          if (part == 0)
            next[1 + axis] = mul_add(term, kTaps == 2 && tap == 0 ? -slope : slope, next[1 + axis]);
        }
      }
      XLA_OPS_UNROLL
      for (int part = 0; part <= kRank; ++part) sums[row][part] = next[part];
    }
  }
  for (int axis = 0; axis < kRank; ++axis) store(found[axis] + i, sums[0][1 + axis]);
}

template <int kRank, int kTaps, typename T>
void sum_slopes(const GridProblem& problem, const PointRun<T>& run, const Products<T>& products,
                T* to) {
  T scales[kRank];
  for (int axis = 0; axis < kRank; ++axis) scales[axis] = problem.axis<T>(axis).span / 2;
  alignas(64) T found[kRank][kPoints];
  for (int i = 0, end = run.count; i < end; i += kLanes<T>) {
    if (kTaps == 2 && run.is_inside(i))
      slopes_of<kRank, kTaps, true>(run, products, scales, i, found);
    else
      slopes_of<kRank, kTaps, false>(run, products, scales, i, found);
  }
  XLA_OPS_VECTORISE
  for (int i = 0; i < run.count; ++i) {
    XLA_OPS_UNROLL
    for (int axis = 0; axis < kRank; ++axis) to[i * kRank + axis] = found[axis][i];
  }
}

template <typename T>
void finish(const GridSampleBackward& problem, const PointRun<T>& run, const Products<T>& products,
            int64_t point) {
  const auto sum = problem.rank == 3                         ? sum_slopes<3, 2, T>
                   : problem.mode == Interpolation::kBicubic ? sum_slopes<2, 4, T>
                                                             : sum_slopes<2, 2, T>;
  const FloatBuffer result = problem.of_grid + point * problem.rank;
  if (result.element_bytes() == sizeof(T))
    return sum(problem, run, products, static_cast<T*>(result.data));
  alignas(64) T found[3 * kPoints];
  sum(problem, run, products, found);
  with_elements<T>(result, [&](auto* to) { convert(found, to, run.count * problem.rank); });
}

template <typename S>
void of_points(const GridSampleBackward& problem, int64_t image, int64_t first) {
  using T = Compute<S>;
  const S* input = static_cast<const S*>(problem.input.data);
  const S* grad = static_cast<const S*>(problem.output.data);
  const int count = lesser<int64_t>(ceil_div(problem.points - first, kPoints), kRuns);
  const int64_t channels = problem.channels, step = problem.channels_last ? channels : kPlanes;
  const int together = channels <= step ? 1 : count;
  const Scratch<PointRun<T>> runs(together);
  const Scratch<Products<T>> products(together);
  for (int done = 0; done < count; done += together, first += together * kPoints) {
    for (int r = 0; r < together; ++r) {
      runs[r].find_taps(problem, image, first + r * kPoints);
      if (together == 1) prefetch_map(problem, image, 0, channels, first);
      if (!reads_pairs(problem)) runs[r].find_corners(problem);
      memset(products[r].of, 0, problem.corners() * sizeof products[r].of[0]);
    }
    for (int64_t c = 0; c < channels; c += step) {
      const S* from = input + problem.input_start(image, c);
      for (int r = 0; r < together; ++r) {
        const S* pull = grad + problem.index(image, c, first + r * kPoints, problem.points);
        multiply(problem, runs[r], from, pull, lesser(channels - c, step), products[r]);
      }
    }
    for (int r = 0; r < together; ++r)
      finish(problem, runs[r], products[r], image * problem.points + first + r * kPoints);
  }
}

}  // namespace

void find_grid_gradient(const GridSampleBackward& problem, int64_t image, int64_t first) {
  const DType dtype = problem.input.dtype;
  if (dtype == DType::kF16) return of_points<Float16>(problem, image, first);
  if (dtype == DType::kBF16) return of_points<BFloat16>(problem, image, first);
  (dtype == DType::kF32 ? of_points<float> : of_points<double>)(problem, image, first);
}

XLA_OPS_END_ISA
