// A warp takes a query, and each lane keeps one of its best points, so a longer list takes a pass
// for each 32. A leaf is 32 points along the curve, and a branch 32 leaves. The lanes weigh their
// bounds together, and the warp skips those that cannot hold a better point.
#include <cmath>

#include "neighbours/curve.cuh"
#include "neighbours/problem.h"

namespace xla_ops {
namespace neighbours_cuda {

constexpr int kBranchPoints = kWarpSize * kWarpSize, kSearchThreads = 128;

template <typename T>
struct Levels {
  const Filed<T>* points;
  Bounds<T>* bounds;  // For each cloud, those of its leaves and then of its branches.
  int size, leaves, branches;
};

template <typename T>
__global__ void bound_runs(Levels<T> levels, int64_t runs) {
  const int64_t run = grid_thread() / kWarpSize;
  if (run >= runs) return;
  Digits<int64_t> place{run};
  const int own = place.next(levels.leaves + levels.branches);
  const int length = own < levels.leaves ? kWarpSize : kBranchPoints;
  const int start = (own < levels.leaves ? own : own - levels.leaves) * length;
  const Bounds<T> found = Bounds<T>::of(levels.points + place.rest * levels.size, start,
                                        lesser(start + length, levels.size));
  if (lane_index() == 0) levels.bounds[run] = found;
}

// What differs between the two searches. Points are ranked by a key, and then by their indices.
template <typename T>
struct Nearest {
  T* distances;

  __device__ bool takes(T) const { return true; }
  __device__ bool may_take_beyond(T) const { return true; }
  __device__ Bits<T> key(T squared) const { return bits_as<Bits<T>>(squared); }
  __device__ void store(int64_t place, Ranked<Bits<T>> found) const {
    distances[place] = found.index == kNone ? kInfinity<T> : std::sqrt(bits_as<T>(found.key));
  }
  __device__ void store_count(int64_t, int) const {}
};

template <typename T>
struct FirstInBall {
  Shell<T> shell;
  IndexBuffer counts;

  __device__ bool takes(T squared) const { return shell.holds(squared); }
  __device__ bool may_take_beyond(T squared) const { return squared < shell.below; }
  __device__ Bits<T> key(T) const { return 0; }
  __device__ void store(int64_t, Ranked<Bits<T>>) const {}
  __device__ void store_count(int64_t row, int count) const { counts.set(row, count); }
};

template <typename T, typename Kind>
struct Walk {
  using Entry = Ranked<Bits<T>>;

  Levels<T> levels;  // Of the query's cloud.
  Kind kind;
  Point<T> query;
  int last_lane;
  // A point must come after the first and before the second.
  Entry floor, bar, mine;

  __device__ static Entry none() { return {~Bits<T>{0}, kNone}; }

  __device__ static Entry of_lane(Entry entry, int lane) {
    return {__shfl_sync(kAllLanes, entry.key, lane), __shfl_sync(kAllLanes, entry.index, lane)};
  }

  // The best that a run may hold.
  __device__ Entry promise(int run, bool exists) const {
    if (!exists) return none();
    const Bounds<T> bounds = levels.bounds[run];
    const T squared = bounds.least_squared_distance(query);
    const bool may_hold = bounds.first != kNone && kind.may_take_beyond(squared);
    return may_hold ? Entry{kind.key(squared), bounds.first} : none();
  }

  __device__ void visit_leaf(int leaf) {
    const int lane = lane_index(), at = leaf * kWarpSize + lane;
    const Filed<T> point = levels.points[lesser(at, levels.size - 1)];
    const T squared = point.squared_distance(query);
    const Entry entry{kind.key(squared), point.index};
    const bool is_better = at < levels.size && point.index != kNone && kind.takes(squared) &&
                           floor < entry && entry < bar;
    for (unsigned lanes = __ballot_sync(kAllLanes, is_better); lanes != 0;) {
      const Entry next = of_lane(entry, pop_lowest(lanes));
      const Entry before = of_lane(mine, greater(lane - 1, 0));
      if (next < mine) mine = lane > 0 && next < before ? before : next;
    }
    bar = of_lane(mine, last_lane);
  }

  // Calls visit(lane) for the lanes' runs, best first, while they can beat the bar.
  template <typename Visit>
  __device__ void best_first(Entry own, const Visit& visit) {
    for (Entry best; (best = least_of_warp(own)) < bar;) {
      const bool is_own = own.index == best.index;
      if (is_own) own = none();
      visit(__ffs(__ballot_sync(kAllLanes, is_own)) - 1);
    }
  }

  __device__ void run() {
    bar = mine = none();
    // It starts among the 32 branches that have the best, so that the bar is soon low.
    const int groups = ceil_div(levels.branches, kWarpSize);
    const auto branch_promise = [&](int group) {
      const int branch = group * kWarpSize + lane_index();
      return promise(levels.leaves + branch, branch < levels.branches);
    };
    Entry start{none().key, 0};
    for (int group = 0; groups > 1 && group < groups; ++group)
      start.consider({branch_promise(group).key, group});
    const int first_group = least_of_warp(start).index;
    for (int turn = 0; turn < groups; ++turn) {
      const int group = turn == 0 ? first_group : turn - (turn <= first_group);
      best_first(branch_promise(group), [&](int branch) {
        const int first = (group * kWarpSize + branch) * kWarpSize, own = first + lane_index();
        best_first(promise(own, own < levels.leaves), [&](int leaf) { visit_leaf(first + leaf); });
      });
    }
  }
};

template <typename T, typename Kind>
__global__ void __launch_bounds__(kSearchThreads, 1)
    find_best(Search problem, Levels<T> levels, Kind kind) {
  const int64_t row = grid_thread() / kWarpSize;
  if (row >= problem.queries.count * problem.queries.size) return;
  Digits<int64_t> place{row};
  const int query = place.next(problem.queries.size), lane = lane_index();
  levels.points += place.rest * levels.size;
  levels.bounds += place.rest * (levels.leaves + levels.branches);
  Walk<T, Kind> walk{levels, kind, problem.queries.point<T>(place.rest, query)};
  walk.floor = {0, -1};
  bool has_more = walk.query.is_finite();
  int count = 0;
  for (int64_t first = 0; first < problem.k; first += kWarpSize) {
    walk.last_lane = lesser<int64_t>(problem.k - first, kWarpSize) - 1;
    walk.mine = walk.none();
    if (has_more) walk.run();
    const bool is_wanted = lane <= walk.last_lane, is_found = walk.mine.index != kNone;
    if (is_wanted) {
      problem.indices.set(row * problem.k + first + lane, is_found ? walk.mine.index : -1);
      kind.store(row * problem.k + first + lane, walk.mine);
    }
    count += __popc(__ballot_sync(kAllLanes, is_wanted && is_found));
    has_more = count == first + kWarpSize, walk.floor = walk.bar;
  }
  if (lane == 0) kind.store_count(row, count);
}

template <typename T, typename Kind>
void search(const Search& problem, Kind kind, Stream stream) {
  const Clouds& clouds = problem.clouds;
  const int64_t rows = clouds.count * problem.queries.size;
  if (rows == 0) return;
  Arena arena(problem.workspace);
  Levels<T> levels{along_the_curve<T>(clouds, arena, stream), nullptr, clouds.size,
                   int(ceil_div(clouds.size, kWarpSize)),
                   int(ceil_div(clouds.size, kBranchPoints))};
  const int64_t runs = clouds.count * (levels.leaves + levels.branches);
  levels.bounds = arena.take<Bounds<T>>(runs);
  launch(bound_runs<T>, thread_each(runs * kWarpSize), stream, levels, runs);
  launch(find_best<T, Kind>, {ceil_div(rows * kWarpSize, kSearchThreads), kSearchThreads}, stream,
         problem, levels, kind);
}

}  // namespace neighbours_cuda

template <>
void run_cuda(const NearestSearch& problem, Stream stream) {
  using namespace neighbours_cuda;
  with_compute_type(problem.clouds.points.dtype, [&]<typename T>() {
    search<T>(problem, Nearest<T>{static_cast<T*>(problem.distances)}, stream);
  });
}

template <>
void run_cuda(const BallSearch& problem, Stream stream) {
  using namespace neighbours_cuda;
  with_compute_type(problem.clouds.points.dtype, [&]<typename T>() {
    search<T>(problem, FirstInBall<T>{Shell<T>(problem), problem.counts}, stream);
  });
}

}  // namespace xla_ops
