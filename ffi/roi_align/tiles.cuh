// roi_align's gradient by tiles. A block owns a square tile of one gradient map and a run of
// channels, and keeps their sums in registers. It visits the boxes that reach the tile in order and
// writes once, which is repeatable and needs neither atomics nor cleared memory.
//
// Where the tiles are too few to fill a card, the fast form shares each tile's boxes among several
// blocks, which add their sums with atomics.
#pragma once

#include "roi_align/problem.h"
#include "roi_align/taps.cuh"

namespace xla_ops::roi_tiles {

inline constexpr int kSide = 8, kWarps = kSide, kThreads = kWarps * kWarpSize;

// The pixels that a box may reach, with both ends.
struct alignas(16) Reach {
  int top, bottom, left, right;

  __device__ bool meets_tile(int y, int x) const {
    return top - kSide < y && y <= bottom && left - kSide < x && x <= right;
  }
};

// The boxes of one image on one map lie in [~inverted_first, end). Both grow from zero bytes.
struct BoxRange {
  unsigned inverted_first, end;
};

struct Plan {
  int channels_each, shares;
  int64_t blocks;  // For each share.
  int tiles_before[kMaxMaps + 1];
  Reach* reaches;
  int64_t* sheets;   // For each box, image * map_count + map, or -1.
  BoxRange* ranges;  // For each sheet.

  Plan(const RoiProblem& problem, int channels_each)
      : channels_each(channels_each), tiles_before{} {
    constexpr int kBlocksToFillCard = 1024, kFewestBoxesToShare = 32;
    for (int i = 0; i < problem.map_count; ++i) {
      const FeatureMap& map = problem.maps[i];
      tiles_before[i + 1] =
          tiles_before[i] + ceil_div(map.height, kSide) * ceil_div(map.width, kSide);
    }
    blocks = problem.all_images() * tiles_before[problem.map_count] *
             ceil_div(problem.channels, channels_each);
    const int64_t wanted = lesser(kBlocksToFillCard / blocks,
                                  problem.boxes() / problem.all_images() / kFewestBoxesToShare);
    shares = problem.deterministic ? 1 : static_cast<int>(greater<int64_t>(wanted, 1));
  }

  // Where blocks share a tile, the map holds sums in the compute type.
  template <typename S, typename T>
  __device__ void put(const FeatureMap& map, int64_t at, T sum) const {
    if (shares == 1)
      static_cast<S*>(map.data)[at] = S(sum);
    else
      atomicAdd(static_cast<T*>(map.data) + at, sum);
  }
};

template <typename T>
__device__ void pixels_reached(const AxisSamples<T>& axis, int bins, int& first, int& last) {
  // Positions are monotonic in the bin and in the sample, so these two are the extremes.
  const T a = axis.position(0, 0), b = axis.position(bins - 1, axis.grid - 1);
  first = axis.sample_at(lesser(a, b)).low;
  last = axis.sample_at(greater(a, b)).low + 1;
}

template <typename T>
__global__ void locate_boxes(const __grid_constant__ RoiProblem problem,
                             const __grid_constant__ Plan plan) {
  const int64_t index = grid_thread();
  if (index >= problem.boxes()) return;
  const Box<T> box = read_box<T>(problem, index);
  plan.sheets[index] = -1, plan.reaches[index] = {};
  if (box.kind != BoxKind::kOnMap) return;
  const AxisSamples<T> rows = row_samples(problem, box), columns = column_samples(problem, box);
  if (rows.grid <= 0 || columns.grid <= 0) return;
  Reach reach;
  pixels_reached(rows, problem.pooled_height, reach.top, reach.bottom);
  pixels_reached(columns, problem.pooled_width, reach.left, reach.right);
  const int64_t sheet = box.image * problem.map_count + box.map;
  plan.reaches[index] = reach;
  plan.sheets[index] = sheet;
  atomicMax(&plan.ranges[sheet].inverted_first, ~static_cast<unsigned>(index));
  atomicMax(&plan.ranges[sheet].end, static_cast<unsigned>(index + 1));
}

// Shared memory: the boxes that reach a tile, among those that were looked at in one go.
struct BoxList {
  static constexpr int kEach = 4, kMost = kEach * kThreads;

  int found[kWarps];
  int boxes[kMost];
};

// A block's work.
struct Tile {
  int64_t image;
  int map, top, left, first_channel, share;

  __device__ Tile(const RoiProblem& problem, const Plan& plan) : map(0) {
    Digits<unsigned> block{blockIdx.x};
    share = block.next(plan.shares);
    int place = block.next(plan.tiles_before[problem.map_count]);
    first_channel =
        plan.channels_each * block.next((problem.channels - 1) / plan.channels_each + 1);
    image = block.rest;
    while (place >= plan.tiles_before[map + 1]) ++map;
    place -= plan.tiles_before[map];
    const int across = (problem.maps[map].width - 1) / kSide + 1;
    top = place / across * kSide, left = place % across * kSide;
  }

  // The whole block calls visit(count) for each list. Gives whether the tile must be written.
  template <typename Visit>
  __device__ bool for_each_list(const RoiProblem& problem, const Plan& plan, BoxList& list,
                                Visit visit) const {
    const int64_t sheet = image * problem.map_count + map;
    const BoxRange range = plan.ranges[sheet];
    const unsigned begin = lesser(~range.inverted_first, range.end);
    const unsigned each = (range.end - begin + plan.shares - 1) / plan.shares;
    const unsigned end = lesser(begin + (share + 1) * each, range.end);
    bool is_written = plan.shares == 1;
    for (unsigned first = begin + share * each; first < end; first += BoxList::kMost) {
      const int count = fill(list, plan, sheet, first, end);
      is_written |= count > 0;
      visit(count);
    }
    return is_written;
  }

 private:
  __device__ int fill(BoxList& list, const Plan& plan, int64_t sheet, unsigned first,
                      unsigned end) const {
    first += warp_index() * BoxList::kEach * kWarpSize + lane_index();
    bool reaches[BoxList::kEach];
#pragma unroll
    for (int i = 0; i < BoxList::kEach; ++i) {
      const unsigned index = first + i * kWarpSize, inside = lesser(index, end - 1);
      const Reach reach = plan.reaches[inside];
      reaches[i] = (index < end) & (plan.sheets[inside] == sheet) & reach.meets_tile(top, left);
    }
    int places[BoxList::kEach], found = 0;
#pragma unroll
    for (int i = 0; i < BoxList::kEach; ++i) {
      const unsigned lanes = __ballot_sync(kAllLanes, reaches[i]);
      places[i] = found + __popc(lanes & ((1u << lane_index()) - 1));
      found += __popc(lanes);
    }
    if (lane_index() == 0) list.found[warp_index()] = found;
    __syncthreads();
    int count = 0, before = 0;
    for (int warp = 0; warp < kWarps; ++warp) {
      if (warp == warp_index()) before = count;
      count += list.found[warp];
    }
#pragma unroll
    for (int i = 0; i < BoxList::kEach; ++i) {
      if (reaches[i]) list.boxes[before + places[i]] = first + i * kWarpSize;
    }
    __syncthreads();
    return count;
  }
};

template <typename T>
void launch_tiles(void (*kernel)(RoiProblem, Plan), size_t shared_bytes, const RoiProblem& problem,
                  Plan plan, Arena& arena, Stream stream) {
  const int64_t sheets = problem.all_images() * problem.map_count;
  plan.reaches = arena.take<Reach>(problem.boxes());
  plan.sheets = arena.take<int64_t>(problem.boxes());
  plan.ranges = arena.take<BoxRange>(sheets);
  fill_bytes(plan.ranges, 0, sheets * sizeof(BoxRange), stream);
  launch(locate_boxes<T>, thread_each(problem.boxes()), stream, problem, plan);

  const auto run = [&](const RoiProblem& written) {
    launch(kernel, {plan.blocks * plan.shares, kThreads, shared_bytes}, stream, written, plan);
  };
  plan.shares == 1 ? run(problem) : with_sums_as_maps<T>(problem, arena, stream, run);
}

}  // namespace xla_ops::roi_tiles
