// Where roi_align samples. The two axes are independent, so this describes one.
#pragma once

#include "roi/box.h"

namespace xla_ops {

// A sample takes 1 - fraction of pixel `low`, and `fraction` of the next if that is above zero.
template <typename T>
struct Sample {
  int low;
  T fraction;
};

struct SampleRange {
  int begin, end;
};

template <typename T>
struct AxisSamples {
  T start, bin_size;
  int grid;  // Samples in a bin. None if this is 0 or less.
  int extent;

  AxisSamples() = default;

  XLA_OPS_HOST_DEVICE AxisSamples(T low, T high, int bins, int map_extent, int sampling_ratio,
                                  bool aligned)
      : extent(map_extent) {
    const T shift = aligned ? T(0.5) : T(0);
    start = low - shift;
    const T length = (high - shift) - start;
    bin_size = (aligned ? length : greater(length, T(1))) / static_cast<T>(bins);
    grid = sampling_ratio > 0 ? sampling_ratio : rounded_up(bin_size);
  }

  XLA_OPS_HOST_DEVICE T position(int bin, int i) const {
    return (start + rounded_product(static_cast<T>(bin), bin_size)) +
           rounded_product(static_cast<T>(i) + T(0.5), bin_size) / static_cast<T>(grid);
  }

  XLA_OPS_HOST_DEVICE bool on_map(T at) const { return at >= -1 && at <= static_cast<T>(extent); }

  // The samples of a bin that lie in [low, high]. Positions are monotonic within a bin, so a huge
  // box costs a bisection rather than a visit to each sample.
  XLA_OPS_HOST_DEVICE SampleRange samples_between(int bin, T low, T high) const {
    const bool rising = bin_size >= 0;
    const auto count_while = [&](int begin, auto holds) {
      for (int end = grid; begin < end;) {
        const int middle = begin + (end - begin) / 2;
        if (holds(position(bin, middle)))
          begin = middle + 1;
        else
          end = middle;
      }
      return begin;
    };
    const int begin = count_while(0, [&](T at) { return rising ? at < low : at > high; });
    return {begin, count_while(begin, [&](T at) { return rising ? at <= high : at >= low; })};
  }

  // A range that holds every sample of the bin that is on the map, and few others.
  XLA_OPS_HOST_DEVICE SampleRange samples_to_visit(int bin) const {
    return grid <= 16 ? SampleRange{0, grid} : samples_between(bin, -1, static_cast<T>(extent));
  }

  // For a position on the map.
  XLA_OPS_HOST_DEVICE Sample<T> sample_at(T at) const {
    at = greater(at, T(0));
    const int low = static_cast<int>(at);
    if (low >= extent - 1) return {extent - 1, 0};
    return {low, at - static_cast<T>(low)};
  }
};

template <typename T>
XLA_OPS_HOST_DEVICE AxisSamples<T> row_samples(const RoiProblem& problem, const Box<T>& box) {
  return {box.y1,
          box.y2,
          problem.pooled_height,
          problem.maps[box.map].height,
          problem.sampling_ratio,
          problem.aligned};
}

template <typename T>
XLA_OPS_HOST_DEVICE AxisSamples<T> column_samples(const RoiProblem& problem, const Box<T>& box) {
  return {box.x1,
          box.x2,
          problem.pooled_width,
          problem.maps[box.map].width,
          problem.sampling_ratio,
          problem.aligned};
}

}  // namespace xla_ops
