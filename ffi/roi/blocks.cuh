// How the RoI kernels share boxes among blocks, and the copies of maps that let threads run along
// channels.
#pragma once

#include "roi/box.h"
#include "runtime/device.cuh"
#include "runtime/layout.cuh"
#include "runtime/scatter.cuh"

namespace xla_ops {

inline constexpr int kMostBins = 64;

// A block's work: a run of one box's bins, and a run of the result's channels.
struct BoxPart {
  int64_t box;
  int first_bin, bins, first_channel, channels;
};

class BoxParts {
 public:
  BoxParts(const RoiProblem& problem, int channels_each)
      : bin_runs_(ceil_div(problem.bins(), kMostBins)),
        bins_each_(ceil_div(problem.bins(), bin_runs_)),
        channel_runs_(ceil_div(problem.pooled_channels, channels_each)),
        channels_each_(channels_each) {}

  int64_t blocks(const RoiProblem& problem) const {
    return problem.boxes() * bin_runs_ * channel_runs_;
  }

  __device__ BoxPart mine(const RoiProblem& problem) const {
    Digits<unsigned> block{blockIdx.x};
    const int bin = bins_each_ * block.next(bin_runs_);
    const int channel = channels_each_ * block.next(channel_runs_);
    return {block.rest, bin, lesser(problem.bins() - bin, bins_each_), channel,
            lesser(problem.pooled_channels - channel, channels_each_)};
  }

 private:
  int bin_runs_, bins_each_, channel_runs_, channels_each_;
};

// Shares a table of `across` columns, at most kThreads, among the block. A thread keeps its column,
// so that it divides only once.
template <int kThreads, typename Visit>
__device__ void for_each_cell(int rows, int across, Visit visit) {
  const int step = kThreads / across, first = block_thread() / across;
  const int column = block_thread() - first * across;
#pragma unroll 1
  for (int row = first < step ? first : rows; row < rows; row += step) visit(row, column);
}

inline int64_t all_pixels(const RoiProblem& problem) {
  int64_t pixels = 0;
  for (int i = 0; i < problem.map_count; ++i)
    pixels += problem.all_images() * problem.maps[i].pixels();
  return pixels;
}

// Calls add_terms(a problem whose maps are zeros of type T), and rounds what it adds into the maps.
template <typename T, typename AddTerms>
void with_sums_as_maps(const RoiProblem& problem, Arena& arena, Stream stream, AddTerms add_terms) {
  RoiProblem summing = problem;
  ScatterTarget targets[kMaxMaps];
  Scatter<T> scatters[kMaxMaps];
  for (int i = 0; i < problem.map_count; ++i) {
    const FeatureMap& map = problem.maps[i];
    targets[i] = {problem.dtype, map.data, problem.all_images() * problem.channels * map.pixels()};
    scatters[i] = begin_scatter<T>(targets[i], arena, stream);
    summing.maps[i].data = scatters[i].sums;
  }
  add_terms(summing);
  for (int i = 0; i < problem.map_count; ++i) finish_scatter(targets[i], scatters[i], stream);
}

// Points the problem at copies of its maps with channels last, if the boxes repay that.
inline bool try_turning_maps(RoiProblem& problem, Stream stream) {
  const int64_t pixels = all_pixels(problem);
  Arena arena(problem.workspace);
  if (problem.channels < 16 || pixels > 4 * problem.boxes() * problem.bins() ||
      !arena.has_room(pixels * problem.channels * bytes_of(problem.dtype), problem.map_count)) {
    return false;
  }
  for (FeatureMap& map : std::span(problem.maps, problem.map_count)) {
    map.data = with_channels_last(problem.dtype, map.data, problem.all_images(), problem.channels,
                                  map.pixels(), arena, stream);
  }
  return true;
}

}  // namespace xla_ops
