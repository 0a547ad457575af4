// The index that sampling, balls and neighbours share: a k-d tree with a vector of children a node.
//
// Splits are at medians, so its depth does not depend on how the points lie. Rounding never changes
// an order, so the distance to a child's bounds is at most that to any of its points, and searches
// that skip children by it are exact.
#pragma once

#include <vector>

#include "points/clouds.h"
#include "runtime/lanes.h"

XLA_OPS_BEGIN_ISA

template <typename T>
struct PointTree {
  // As wide as T, so that one comparison chooses among both.
  using Index = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
  static constexpr Index kNone = std::numeric_limits<Index>::max();
  static constexpr int kFan = kLanes<T>, kLeafSize = kFan >= 8 ? 32 : 16;

  // Its points are in the order of their indices. Spare places are at infinity, with kNone.
  struct alignas(64) Leaf {
    T at[3][kLeafSize];
    Index index[kLeafSize];

    Leaf() {}

    XLA_OPS_INLINE Vec<T> squared_distances(int first, const Point<T>& to) const {
      return squared(load(at[0] + first) - to.x, load(at[1] + first) - to.y,
                     load(at[2] + first) - to.z);
    }
  };

  // Its children are in the order of their first indices. Spare places are as in a leaf.
  struct alignas(64) Node {
    T low[3][kFan], high[3][kFan];
    Index first[kFan];
    int child[kFan];  // A node's number, or the complement of a leaf's.

    XLA_OPS_INLINE Vec<T> least_squared_distances(const Point<T>& to) const {
      return squared(lane_max(beyond(0, to.x), Vec<T>{}), lane_max(beyond(1, to.y), Vec<T>{}),
                     lane_max(beyond(2, to.z), Vec<T>{}));
    }

    XLA_OPS_INLINE Vec<T> largest_squared_distances(const Point<T>& to) const {
      return squared(across(0, to.x), across(1, to.y), across(2, to.z));
    }

    XLA_OPS_INLINE Vec<T> beyond(int axis, T at) const {
      return lane_max(load(low[axis]) - at, at - load(high[axis]));
    }
    XLA_OPS_INLINE Vec<T> across(int axis, T at) const {
      return lane_max(load(high[axis]) - at, at - load(low[axis]));
    }
  };

  XLA_OPS_INLINE static Vec<T> squared(Vec<T> x, Vec<T> y, Vec<T> z) {
    return (x * x + y * y) + z * z;
  }

  // Of those among the cloud's points from `begin` to `end` that take part. For a few `searches`
  // sorting would not pay, so the points keep their order and each child's bounds are all of space.
  PointTree(const Clouds& clouds, int64_t cloud, int begin, int end, int searches);

  bool fits_in_cache() const { return leaves.size() * sizeof(Leaf) < 400'000; }

  int size = 0;
  std::vector<Node> nodes;  // The root is the first.
  std::vector<Leaf> leaves;
};

XLA_OPS_END_ISA
