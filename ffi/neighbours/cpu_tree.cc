// The points lie in columns, and a run of them is split a vector at a time. Each part keeps its
// order, so coincident points are split by their indices.
#include <algorithm>
#include <cmath>

#include "neighbours/tree.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA
namespace {

template <typename T>
class TreeBuilder {
  using Tree = PointTree<T>;
  using Index = typename Tree::Index;
  static constexpr int kFan = Tree::kFan, kLeafSize = Tree::kLeafSize;

 public:
  TreeBuilder(Tree& tree, const Clouds clouds, int64_t cloud, int begin, int end, bool sorts)
      : tree_(tree),
        sorts_(sorts),
        stride_(padded_stride<T>(end - begin + kLeafSize)),
        columns_(8 * stride_) {
    T *x = column(0), *y = column(1), *z = column(2), *index = column(3);
    int size = 0;
    for (int i = begin; i < end; ++i) {
      const Point<T> point = clouds.point<T>(cloud, i);
      x[size] = point.x, y[size] = point.y, z[size] = point.z, index[size] = bits_as<T>(Index{i});
      size += point.is_finite();
    }
    tree.size = size;
    tree.leaves.reserve(size / (kLeafSize * 5 / 8) + 1);
    advise_huge_pages(tree.leaves.data(), tree.leaves.capacity() * sizeof(typename Tree::Leaf));
    add_node(run_of(0, size));
  }

 private:
  struct Run {
    int start, size;
    T low[3], high[3];
  };

  // x, y, z and the bits of the indices. Four more hold the upper part of a run during its split.
  T* column(int number) const { return columns_.data() + number * stride_; }
  Index first_index(const Run& run) const { return bits_as<Index>(column(3)[run.start]); }

  XLA_OPS_INLINE static Mask<T> first_lanes(int count) {
    static constexpr Index kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load(kNumbers) < count;
  }

  Run run_of(int start, int size) const {
    constexpr T kFar = kInfinity<T>;
    Run run{start, size, {-kFar, -kFar, -kFar}, {kFar, kFar, kFar}};
    for (int axis = 0; axis < 3 && size > 0 && sorts_; ++axis) {
      const T* at = column(axis) + start;
      const int whole = (size - 1) / kFan * kFan;
      Vec<T> low = first_lanes(size - whole) ? load(at + whole) : splat(at[0]), high = low;
      for (int i = 0; i < whole; i += kFan)
        low = lane_min(low, load(at + i)), high = lane_max(high, load(at + i));
      run.low[axis] = least_in_all(low)[0], run.high[axis] = largest_in_all(high)[0];
    }
    return run;
  }

  // Of a sample, which is random so that no regular order of the points can mislead it.
  T median(const T* at, int size) {
    constexpr int kSample = 16;
    T sample[kSample];
    const int step = size / kSample;
    for (int i = 0; i < kSample; ++i) {
      random_ = random_ * 1664525 + 1013904223;
      sample[i] = at[int64_t{i} * size / kSample + (uint64_t{random_} * step >> 32)];
    }
    Vec<T> best = splat(-kInfinity<T>);
    for (int first = 0; first < kSample; first += kFan) {
      const Vec<T> values = load(sample + first);
      Mask<T> lower{};
      for (T other : sample) lower -= other < values;
      best = lane_max(best, lower <= kSample / 2 ? values : best);
    }
    return largest_in_all(best)[0];
  }

  // Moves the points that lie below the pivot to the front, and counts them.
  int partition(const Run& run, int axis, T pivot) const {
    T *lower = column(0) + run.start, *upper = column(4);
    const int64_t stride = stride_;
    const int size = run.size;
    int i = 0, below = 0, above = 0;
    for (; i + kFan <= size; i += kFan) {
      const uint32_t lanes = lanes_above(splat(pivot), load(lower + axis * stride + i));
      XLA_OPS_UNROLL
      for (int c = 0; c < 4; ++c) {
        const Vec<T> values = load(lower + c * stride + i);
        store_chosen(lower + c * stride + below, values, lanes);
        store_chosen(upper + c * stride + above, values, lanes ^ ((1u << kFan) - 1));
      }
      below += std::popcount(lanes), above = i + kFan - below;
    }
    // The last vector reaches into the next run, so it is put back afterwards.
    const uint32_t rest = (1u << (size - i)) - 1;
    const uint32_t lanes = lanes_above(splat(pivot), load(lower + axis * stride + i)) & rest;
    const int count = below + std::popcount(lanes);
    for (int c = 0; c < 4; ++c, lower += stride, upper += stride) {
      const Vec<T> values = load(lower + i), next = load(lower + size);
      store_chosen(lower + below, values, lanes);
      store_chosen(upper + above, values, lanes ^ rest);
      for (int j = 0; j < size - count; j += kFan) store(lower + count + j, load(upper + j));
      store(lower + size, next);
    }
    return count;
  }

  // The size of the first part. Neither part is empty.
  int split(const Run& run) {
    const auto side = [&](int axis) { return run.high[axis] - run.low[axis]; };
    int axis = side(1) > side(0);
    axis = side(2) > side(axis) ? 2 : axis;
    if (!sorts_ || side(axis) == 0) return round_up(run.size / 2, kLeafSize);
    const T pivot = median(column(axis) + run.start, run.size);
    return partition(run, axis,
                     pivot > run.low[axis] ? pivot : std::nextafter(pivot, kInfinity<T>));
  }

  int add_leaf(const Run& run) {
    auto& leaf = tree_.leaves.emplace_back();
    for (int i = 0; i < kLeafSize; i += kFan) {
      const Mask<T> is_used = first_lanes(run.size - i);
      for (int axis = 0; axis < 3; ++axis)
        store(leaf.at[axis] + i, is_used ? load(column(axis) + run.start + i) : kInfinity<T>);
      store(leaf.index + i, is_used ? (Mask<T>)load(column(3) + run.start + i) : Tree::kNone);
    }
    return tree_.leaves.size() - 1;
  }

  int add_node(const Run& whole) {
    // Children are left so large that the nodes below them are well filled.
    constexpr int kUsualFan = greater(kFan * 5 / 8, 2);
    int64_t most = kLeafSize;
    while (most * kUsualFan < whole.size) most *= kUsualFan;
    Run runs[kFan] = {whole};
    int count = whole.size > 0;
    for (; count < kFan; ++count) {
      int largest = 0;
      for (int i = 1; i < count; ++i) largest = runs[i].size > runs[largest].size ? i : largest;
      const Run run = runs[largest];
      if (run.size <= most) break;
      const int size = split(run);
      runs[largest] = run_of(run.start, size);
      runs[count] = run_of(run.start + size, run.size - size);
    }

    typename Tree::Node node{};
    for (int axis = 0; axis < 3; ++axis) store(node.low[axis], splat(kInfinity<T>));
    store(node.first, splat(Tree::kNone));
    Index firsts[kFan];
    for (int i = 0; i < kFan; ++i) firsts[i] = i < count ? first_index(runs[i]) : Tree::kNone;
    const int number = tree_.nodes.size();
    tree_.nodes.emplace_back();
    for (int i = 0; i < count; ++i) {
      const Run& run = runs[i];
      const int lane = std::popcount(lanes_below(load(firsts), splat(firsts[i])));
      for (int axis = 0; axis < 3; ++axis)
        node.low[axis][lane] = run.low[axis], node.high[axis][lane] = run.high[axis];
      node.first[lane] = firsts[i];
      node.child[lane] = run.size <= kLeafSize ? ~add_leaf(run) : add_node(run);
    }
    tree_.nodes[number] = node;
    return number;
  }

  Tree& tree_;
  bool sorts_;
  int64_t stride_;
  Scratch<T> columns_;
  uint32_t random_ = 0;
};

}  // namespace

template <typename T>
PointTree<T>::PointTree(const Clouds& clouds, int64_t cloud, int begin, int end, int searches) {
  TreeBuilder<T>(*this, clouds, cloud, begin, end, searches > 16);
}

template struct PointTree<float>;
template struct PointTree<double>;

XLA_OPS_END_ISA
