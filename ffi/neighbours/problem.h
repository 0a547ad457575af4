#pragma once

#include "points/clouds.h"

namespace xla_ops {

struct FurthestPoints {
  Clouds clouds;
  int samples;
  IndexBuffer indices;  // [clouds, samples]
  Workspace workspace;
};

struct Search {
  Clouds clouds, queries;
  int k;
  IndexBuffer indices;  // [clouds, queries, k]
  Workspace workspace;
};

struct NearestSearch : Search {
  void* distances;  // Like the indices, in the compute type.
};

struct BallSearch : Search {
  double radius, min_radius;
  IndexBuffer counts;  // [clouds, queries]
};

// The squared distances that a ball takes: 0, and from `from` to below `below`.
template <typename T>
struct Shell {
  T from, below;

  explicit Shell(const BallSearch& search)
      : from(T(search.min_radius) * T(search.min_radius)),
        below(greater(T(search.radius) * T(search.radius), std::numeric_limits<T>::denorm_min())) {}

  XLA_OPS_HOST_DEVICE bool holds(T squared) const {
    return squared < below && (squared >= from || squared == 0);
  }
};

}  // namespace xla_ops
