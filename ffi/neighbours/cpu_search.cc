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
  static void build(const NearestSearch& problem, int64_t cloud, std::vector<Tree>& trees) {
    trees.emplace_back(problem.clouds, cloud, 0, problem.clouds.size, problem.queries.size);
  }

  NearestFinder(const NearestSearch& problem, const std::vector<Tree>& trees)
      : problem_(problem), tree_(trees[0]), best_(std::clamp(tree_.size, 1, problem.k)) {}

  [[gnu::noinline]] void find(Point<T> query, int64_t row) {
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
      const uint32_t wins_tie = lanes_below(load(leaf.index + i), splat(bar.index));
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
      const int lane = std::countr_zero(lanes_equal(keys, least));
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
  BestPoints<T, true> best_;
  Point<T> query_;
};

// The child with the lowest index comes first.
template <typename T>
class BallFinder {
  using Tree = PointTree<T>;

 public:
  // Crowded balls are filled by the first few points. So those get a tree of their own, and each
  // further tree has more, which keeps a search from going through all that its ball holds.
  static void build(const BallSearch& problem, int64_t cloud, std::vector<Tree>& trees) {
    const int size = problem.clouds.size;
    const double enough = (problem.k + 16.) / share_in_a_ball(problem, cloud);
    int64_t begin = 0, end = enough < size ? enough : size;
    for (; 3 * end <= size && size > 0; begin = end, end *= 4)
      trees.emplace_back(problem.clouds, cloud, begin, end, problem.queries.size);
    trees.emplace_back(problem.clouds, cloud, begin, size, problem.queries.size);
  }

  BallFinder(const BallSearch& problem, const std::vector<Tree>& trees)
      : problem_(problem),
        trees_(trees),
        shell_(problem),
        kept_(greater(lesser(problem.clouds.size, problem.k), 1)),
        best_(kept_) {}

  [[gnu::noinline]] void find(Point<T> query, int64_t row) {
    query_ = query;
    best_.clear();
    for (const Tree& tree : trees_) {
      if (!query.is_finite() || best_.bar().index != Tree::kNone) break;
      visit_node(tree, tree.nodes[0]);
    }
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
  // On average, by a sample of the points and the queries.
  static double share_in_a_ball(const BallSearch& problem, int64_t cloud) {
    constexpr int kQueries = Tree::kLeafSize, kStep = 31;
    typename Tree::Leaf queries;
    for (int i = 0; i < kQueries; ++i) {
      const auto at = problem.queries.point<T>(cloud, int64_t{i} * problem.queries.size / kQueries);
      queries.at[0][i] = at.x, queries.at[1][i] = at.y, queries.at[2][i] = at.z;
    }
    const Shell<T> shell(problem);
    int64_t inside = 1, pairs = 1;
    for (int i = 0; i < problem.clouds.size; i += kStep, pairs += kQueries) {
      const Point<T> point = problem.clouds.point<T>(cloud, i);
      for (int first = 0; first < kQueries; first += kLanes<T>)
        inside += std::popcount(lanes_within(shell, queries.squared_distances(first, point)));
    }
    return double(inside) / pairs;
  }

  XLA_OPS_INLINE static uint32_t lanes_within(const Shell<T>& shell, Vec<T> squared) {
    const uint32_t in_hole =
        lanes_above(splat(shell.from), squared) & lanes_above(squared, Vec<T>{});
    return lanes_above(splat(shell.below), squared) & ~in_hole;
  }

  XLA_OPS_INLINE void visit_leaf(const typename Tree::Leaf& leaf) {
    const auto bar = best_.bar().index;
    uint32_t lanes = 0;
    XLA_OPS_UNROLL
    for (int i = 0; i < Tree::kLeafSize; i += kLanes<T>) {
      const uint32_t within = lanes_within(shell_, leaf.squared_distances(i, query_));
      lanes |= (within & lanes_below(load(leaf.index + i), splat(bar))) << i;
    }
    best_.offer(lanes, nullptr, leaf.index);
  }

  void visit_node(const Tree& tree, const typename Tree::Node& node) {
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
        visit_node(tree, tree.nodes[child]);
      else
        visit_leaf(tree.leaves[~child]);
    }
  }

  const BallSearch& problem_;
  const std::vector<Tree>& trees_;
  Shell<T> shell_;
  int kept_;
  BestPoints<T, false> best_;
  Point<T> query_;
};

// Neighbouring queries read the same leaves, so those of a large cloud go in their own tree's
// order.
template <typename T, typename Find>
void for_each_query(const Clouds& queries, int64_t cloud, int begin, int end, bool in_order,
                    const Find& find) {
  for (int i = begin; i < end; ++i) {
    const Point<T> query = queries.point<T>(cloud, i);
    if (in_order || !query.is_finite()) find(query, i);
  }
  if (in_order) return;
  const PointTree<T> tree(queries, cloud, begin, end, end - begin);
  for (const auto& leaf : tree.leaves) {
    for (int i = 0; i < tree.kLeafSize && leaf.index[i] != tree.kNone; ++i)
      find(Point<T>{leaf.at[0][i], leaf.at[1][i], leaf.at[2][i]}, leaf.index[i]);
  }
}

template <template <typename> class Finder, typename T, typename Problem>
void search(const Problem& problem, const Threads& threads) {
  using Trees = std::vector<PointTree<T>>;
  const Clouds &clouds = problem.clouds, &queries = problem.queries;
  const int64_t rows = clouds.count * queries.size;
  advise_huge_pages(problem.indices.data, rows * problem.k * problem.indices.bytes);
  const double each = 20. * clouds.size + queries.size * (100. + 10. * problem.k);
  const int step = std::clamp<int64_t>(rows / (4 * threads.count()), 64, 1 << 17);
  look_up_in_each<Trees>(
      threads, clouds.count, each, queries.size, step,
      [&](Trees& trees, int64_t cloud) { Finder<T>::build(problem, cloud, trees); },
      [&](const Trees& trees, int64_t cloud, int begin, int end) {
        Finder<T> finder(problem, trees);
        const bool in_order = trees.back().fits_in_cache() || end - begin < 1024;
        for_each_query<T>(queries, cloud, begin, end, in_order, [&](Point<T> query, int index) {
          finder.find(query, cloud * queries.size + index);
        });
      });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const NearestSearch& problem, const Threads& threads) {
  if (problem.k == 0) return;
  with_compute_type(problem.clouds.points.dtype, [&]<typename T>() {
    advise_huge_pages(problem.distances,
                      problem.queries.count * problem.queries.size * problem.k * sizeof(T));
    search<NearestFinder, T>(problem, threads);
  });
}

template <>
void run_cpu<kIsa>(const BallSearch& problem, const Threads& threads) {
  with_compute_type(problem.clouds.points.dtype,
                    [&]<typename T>() { search<BallFinder, T>(problem, threads); });
}

}  // namespace xla_ops
