// Each child in the tree knows its point that is furthest from all samples. A new sample visits
// only the children that are nearer to it than that.
#include "neighbours/problem.h"
#include "neighbours/tree.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA
namespace {

template <typename T>
class Sampler {
  using Tree = PointTree<T>;
  static constexpr int kFan = Tree::kFan, kLeafSize = Tree::kLeafSize;
  // The gap of a sample and of a spare place, so that neither is ever the furthest.
  static constexpr T kTaken = -1;

  // Points, with their squared distances from the nearest sample.
  struct Furthest {
    Vec<T> gap;
    Mask<T> index;

    XLA_OPS_INLINE Furthest best_in_all() const {
      const Vec<T> widest = largest_in_all(gap);
      return {widest, least_in_all(gap == widest ? index : Tree::kNone)};
    }
  };

 public:
  explicit Sampler(const Tree& tree)
      : tree_(tree), gaps_(tree.leaves.size() * kLeafSize), children_(tree.nodes.size()) {
    const auto at_first = [](Mask<T> index) __attribute__((always_inline)) {
      return Furthest{index == Tree::kNone ? splat(kTaken) : splat(kInfinity<T>), index};
    };
    for (size_t i = 0; i < tree.nodes.size(); ++i)
      children_[i] = at_first(load(tree.nodes[i].first));
    for (size_t i = 0; i < tree.leaves.size() * kLeafSize; i += kFan)
      store(&gaps_[i], at_first(load(tree.leaves[i / kLeafSize].index + i % kLeafSize)).gap);
  }

  // Gives the next one to take.
  int take(int index, Point<T> point) {
    index_ = index, point_ = point;
    update_node(0);
    return children_[0].best_in_all().index[0];
  }

 private:
  XLA_OPS_INLINE Furthest update_leaf(int number) {
    const auto& leaf = tree_.leaves[number];
    T* gaps = &gaps_[int64_t{number} * kLeafSize];
    Furthest best;
    XLA_OPS_UNROLL
    for (int i = 0; i < kLeafSize; i += kFan) {
      const Mask<T> index = load(leaf.index + i);
      const Vec<T> nearest = lane_min(leaf.squared_distances(i, point_), load(gaps + i));
      const Vec<T> gap = index == index_ ? kTaken : nearest;
      store(gaps + i, gap);
      best = i == 0 ? Furthest{gap, index}
                    : Furthest{lane_max(gap, best.gap), gap > best.gap ? index : best.index};
    }
    return best;
  }

  XLA_OPS_INLINE void prefetch_child(int child) const {
    if (child >= 0) {
      prefetch_all(&tree_.nodes[child], 1), prefetch_all(&children_[child], 1);
    } else {
      prefetch_all(&tree_.leaves[~child], 1);
      prefetch_all(&gaps_[int64_t{~child} * kLeafSize], kLeafSize);
    }
  }

  template <typename Item>
  XLA_OPS_INLINE static void prefetch_all(const Item* items, int count) {
    for (size_t byte = 0; byte < count * sizeof(Item); byte += 64) prefetch(items, byte);
  }

  void update_node(int number) {
    const auto& node = tree_.nodes[number];
    Furthest all = children_[number];
    uint32_t lanes = lanes_above(all.gap, node.least_squared_distances(point_)) |
                     lanes_equal(all.index, splat(index_));
    for (uint32_t later = lanes & (lanes - 1); is_large_ && later != 0; later &= later - 1)
      prefetch_child(node.child[std::countr_zero(later)]);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes), child = node.child[lane];
      if (child >= 0) update_node(child);
      const Furthest best = (child >= 0 ? children_[child] : update_leaf(~child)).best_in_all();
      const Mask<T> is_it = load(node.first) == node.first[lane];
      all = {is_it ? best.gap : all.gap, is_it ? best.index : all.index};
    }
    children_[number] = all;
  }

  const Tree& tree_;
  Scratch<T> gaps_;
  Scratch<Furthest> children_;
  bool is_large_ = !tree_.fits_in_cache();
  typename Tree::Index index_;
  Point<T> point_;
};

template <typename T>
void sample(const FurthestPoints& problem, int64_t cloud) {
  int first = 0, end = problem.clouds.size;
  while (first < end && !problem.clouds.point<T>(cloud, first).is_finite()) ++first;
  if (problem.samples == 1) return problem.indices.set(cloud, first < end ? first : -1);
  const PointTree<T> tree(problem.clouds, cloud, first, end, problem.samples);
  Sampler<T> sampler(tree);
  int next = first;
  for (int i = 0; i < problem.samples; ++i) {
    problem.indices.set(cloud * problem.samples + i, i < tree.size ? next : -1);
    if (i + 1 < lesser(problem.samples, tree.size))
      next = sampler.take(next, problem.clouds.point<T>(cloud, next));
  }
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const FurthestPoints& problem, const Threads& threads) {
  if (problem.samples == 0) return;
  const Clouds& clouds = problem.clouds;
  threads.for_nanoseconds(clouds.count * (20. * clouds.size + 200. * problem.samples))
      .parallel_for(clouds.count, [&](int64_t cloud) {
        with_compute_type(clouds.points.dtype, [&]<typename T>() { sample<T>(problem, cloud); });
      });
}

}  // namespace xla_ops
