// Each query walks the tree, and skips the children that cannot hold a better point than it has.
#include <cmath>

#include "neighbours/best.h"
#include "neighbours/problem.h"
#include "points/indexed.h"
#include "runtime/kernel.h"

XLA_OPS_BEGIN_ISA
namespace {

// The nearest child comes first.
template <typename T>
class NearestFinder {
  using Tree = PointTree<T>;

 public:
  NearestFinder(const NearestSearch& problem, const Tree& tree)
      : problem_(problem), tree_(tree), kept_(std::clamp(tree.size, 1, problem.k)), best_(kept_) {}

  void find(Point<T> query, int64_t row) {
    query_ = query;
    best_.clear();
    if (query.is_finite()) visit_node(tree_.nodes[0]);
    best_.finish();
    const int k = problem_.k, found = query.is_finite() ? lesser(tree_.size, k) : 0;
    const IndexBuffer indices = problem_.indices;
    T* distances = static_cast<T*>(problem_.distances) + row * k;
    for (int i = 0; i < found; ++i) indices.set(row * k + i, best_[i].index);
    for (int i = 0; i < found; ++i) distances[i] = std::sqrt(best_[i].distance);
    for (int i = found; i < k; ++i) indices.set(row * k + i, -1), distances[i] = kInfinity<T>;
  }

 private:
  XLA_OPS_INLINE void visit_leaf(const typename Tree::Leaf& leaf) {
    const auto bar = best_.bar();
    alignas(64) T distances[Tree::kLeafSize];
    uint32_t lanes = 0;
    XLA_OPS_UNROLL
    for (int i = 0; i < Tree::kLeafSize; i += kLanes<T>) {
      const Vec<T> distance = leaf.squared_distances(i, query_);
      store(distances + i, distance);
      const uint32_t wins_tie = lanes_of(load(leaf.index + i) < bar.index);
      lanes |= (lanes_above(splat(bar.distance), distance) |
                (wins_tie & ~lanes_above(distance, splat(bar.distance))))
               << i;
    }
    best_.offer(lanes, distances, leaf.index);
  }

  void visit_node(const typename Tree::Node& node) {
    // The bits of distances are in their order, and leave room for a mark on visited children.
    Mask<T> keys = (Mask<T>)node.least_squared_distances(query_);
    while (true) {
      const Mask<T> least = least_in_all(keys);
      const int lane = std::countr_zero(lanes_of(keys == least));
      const auto bar = best_.bar();
      const auto bar_key = bits_as<typename Tree::Index>(bar.distance);
      if (least[0] > bar_key || (least[0] == bar_key && node.first[lane] >= bar.index)) return;
      keys = load(node.first) == node.first[lane] ? Tree::kNone : keys;
      if (const int child = node.child[lane]; child >= 0)
        visit_node(tree_.nodes[child]);
      else
        visit_leaf(tree_.leaves[~child]);
    }
  }

  const NearestSearch& problem_;
  const Tree& tree_;
  int kept_;
  BestPoints<T, true> best_;
  Point<T> query_;
};

// The child with the lowest index comes first.
template <typename T>
class BallFinder {
  using Tree = PointTree<T>;

 public:
  BallFinder(const BallSearch& problem, const Tree& tree)
      : problem_(problem),
        tree_(tree),
        shell_(problem),
        kept_(std::clamp(tree.size, 1, greater(problem.k, 1))),
        best_(kept_) {}

  void find(Point<T> query, int64_t row) {
    query_ = query;
    best_.clear();
    if (query.is_finite()) visit_node(tree_.nodes[0]);
    best_.finish();
    const int k = problem_.k, kept = lesser(kept_, k);
    const IndexBuffer indices = problem_.indices;
    int found = 0;
    for (int i = 0; i < kept; ++i) found += best_[i].index != Tree::kNone;
    for (int i = 0; i < kept; ++i) indices.set(row * k + i, i < found ? best_[i].index : -1);
    for (int i = kept; i < k; ++i) indices.set(row * k + i, -1);
    problem_.counts.set(row, found);
  }

 private:
  XLA_OPS_INLINE void visit_leaf(const typename Tree::Leaf& leaf) {
    const auto bar = best_.bar().index;
    uint32_t lanes = 0;
    XLA_OPS_UNROLL
    for (int i = 0; i < Tree::kLeafSize; i += kLanes<T>) {
      const Vec<T> distance = leaf.squared_distances(i, query_);
      const uint32_t in_hole =
          lanes_above(splat(shell_.from), distance) & lanes_above(distance, Vec<T>{});
      lanes |= (lanes_above(splat(shell_.below), distance) & ~in_hole &
                lanes_of(load(leaf.index + i) < bar))
               << i;
    }
    best_.offer(lanes, nullptr, leaf.index);
  }

  void visit_node(const typename Tree::Node& node) {
    const Vec<T> least = node.least_squared_distances(query_);
    uint32_t lanes = lanes_above(splat(shell_.below), least);
    if (shell_.from > 0) {
      lanes &= ~(lanes_above(splat(shell_.from), node.largest_squared_distances(query_)) &
                 lanes_above(least, Vec<T>{}));
    }
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      if (node.first[lane] >= best_.bar().index) return;
      if (const int child = node.child[lane]; child >= 0)
        visit_node(tree_.nodes[child]);
      else
        visit_leaf(tree_.leaves[~child]);
    }
  }

  const BallSearch& problem_;
  const Tree& tree_;
  Shell<T> shell_;
  int kept_;
  BestPoints<T, false> best_;
  Point<T> query_;
};

template <template <typename> class Finder, typename T, typename Problem>
void search(const Problem& problem, const Threads& threads) {
  const Clouds &clouds = problem.clouds, &queries = problem.queries;
  const double each = 20. * clouds.size + queries.size * (100. + 10. * problem.k);
  look_up_in_each<PointTree<T>>(
      threads, clouds.count, each, queries.size, 256,
      [&](PointTree<T>& tree, int64_t cloud) { tree.build(clouds, cloud); },
      [&](const PointTree<T>& tree, int64_t cloud, int begin, int end) {
        Finder<T> finder(problem, tree);
        for (int i = begin; i < end; ++i)
          finder.find(queries.point<T>(cloud, i), cloud * queries.size + i);
      });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const NearestSearch& problem, const Threads& threads) {
  if (problem.k == 0) return;
  with_compute_type(problem.clouds.points.dtype,
                    [&]<typename T>() { search<NearestFinder, T>(problem, threads); });
}

template <>
void run_cpu<kIsa>(const BallSearch& problem, const Threads& threads) {
  with_compute_type(problem.clouds.points.dtype,
                    [&]<typename T>() { search<BallFinder, T>(problem, threads); });
}

}  // namespace xla_ops
