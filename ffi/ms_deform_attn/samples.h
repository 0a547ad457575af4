// The geometry of a run of one head's samples, worked out a vector at a time. A run holds several
// queries if each has few samples.
#pragma once

#include <vector>

#include "ms_deform_attn/problem.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

inline constexpr int kRun = 16;
// Heads of at most this depth are thin: vectors along their channels would be nearly empty.
inline constexpr int kThin = 3;

inline int queries_in_a_run(const AttentionProblem& problem) {
  return greater(kRun / greater(problem.samples(), 1), 1);
}

// The level of each sample of a head, and of a run more, which the next queries begin.
struct SampleLevels {
  std::vector<int> height, width, start;

  explicit SampleLevels(const AttentionProblem& problem) {
    for (int i = 0; i < problem.samples() + kRun; ++i) {
      const Level level =
          problem.levels[problem.points ? i % problem.samples() / problem.points : 0];
      height.push_back(level.height), width.push_back(level.width), start.push_back(level.start);
    }
  }
};

template <typename T>
struct alignas(64) SampleRun {
  // Whole vectors are stored in these two, and the next query overwrites what spills.
  T locations[2 * kRun + kLanes<T>] = {}, weights[kRun + kLanes<T>] = {};
  T y_fractions[kRun], x_fractions[kRun];
  T factors[4][kRun];  // Each corner's share of the weight.
  int pixels[4][kRun];

  // `count` samples of each of some queries. `head` counts those of all queries and images.
  XLA_OPS_INLINE void read(const AttentionProblem& problem, const SampleLevels& levels,
                           int64_t head, int queries, int first, int count) {
    const int64_t at = head * problem.samples() + first;
    const int64_t step = int64_t{problem.heads} * problem.samples();
    copy(problem.operands.locations + 2 * at, 2 * step, queries, 2 * count, locations);
    copy(problem.operands.weights + at, step, queries, count, weights);
    const int *height = &levels.height[first], *width = &levels.width[first];
    const int* start = &levels.start[first];
    XLA_OPS_VECTORISE
    for (int i = 0; i < kRun; ++i) {
      const AttentionSample<T> sample(rounded_product(locations[2 * i], T(width[i])) - T(0.5),
                                      rounded_product(locations[2 * i + 1], T(height[i])) - T(0.5),
                                      {height[i], width[i], start[i]});
      y_fractions[i] = sample.cell.y_fraction, x_fractions[i] = sample.cell.x_fraction;
      XLA_OPS_UNROLL
      for (int corner = 0; corner < 4; ++corner) {
        pixels[corner][i] = sample.pixel(corner);
        factors[corner][i] = sample.share(corner) * weights[i];
      }
    }
  }

 private:
  template <int kSize>
  XLA_OPS_INLINE static void copy(FloatBuffer from, int64_t step, int queries, int count,
                                  T (&to)[kSize]) {
    with_elements<T>(from, [&](auto* x) {
      XLA_OPS_PRAGMA(GCC unroll 1)
      for (int q = 0; q < queries; ++q) {
        for (int i = 0; i < lesser(count, kSize - kLanes<T>); i += kLanes<T>) {
          const auto* at = x + q * step + i;
          prefetch(at, 4 * queries * step * sizeof *x);  // A head's queries lie far apart.
          store(to + q * count + i, count - i < kLanes<T> ? load(at, count - i) : load(at));
        }
      }
    });
  }
};

XLA_OPS_END_ISA
