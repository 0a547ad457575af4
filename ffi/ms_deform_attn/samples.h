// The geometry of a run of one head's samples, worked out a vector at a time.
#pragma once

#include <vector>

#include "ms_deform_attn/problem.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA

inline constexpr int kRun = 16;

// The level of each sample of a head, and a run more.
struct SampleLevels {
  std::vector<int> height, width, start;

  explicit SampleLevels(const AttentionProblem& problem) {
    for (int i = 0; i < problem.samples() + kRun; ++i) {
      const Level level = problem.levels[i < problem.samples() ? i / problem.points : 0];
      height.push_back(level.height), width.push_back(level.width), start.push_back(level.start);
    }
  }
};

template <typename T>
struct alignas(64) SampleRun {
  T locations[2 * kRun] = {}, weights[kRun] = {}, y_fractions[kRun], x_fractions[kRun];
  T factors[4][kRun];  // Each corner's share of the weight.
  int pixels[4][kRun];

  // `head` counts those of all queries and images.
  XLA_OPS_INLINE void read(const AttentionProblem& problem, const SampleLevels& levels,
                           int64_t head, int first, int count) {
    const int64_t at = head * problem.samples() + first;
    with_elements<T>(problem.operands.locations,
                     [&](auto* from) { convert(from + 2 * at, locations, 2 * count); });
    with_elements<T>(problem.operands.weights,
                     [&](auto* from) { convert(from + at, weights, count); });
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
};

XLA_OPS_END_ISA
