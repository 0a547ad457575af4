// Each round scans the remaining boxes a vector at a time, and rescores the few that it overlaps.
#include <algorithm>
#include <bit>

#include "runtime/kernel.h"
#include "runtime/memory.h"
#include "runtime/simd.h"
#include "soft_nms/problem.h"

XLA_OPS_BEGIN_ISA
namespace {

// In the order of their indices. A box that has left keeps its place for a while.
template <typename T>
class Remaining {
  using Key = ScoreKey<T>;
  static constexpr int kRun = 64;

 public:
  Remaining(const SoftNms& problem, int64_t image)
      : problem_(problem),
        size_(problem.boxes_per_image),
        live_(size_),
        room_(round_up(size_, kRun)),
        fields_(5 * room_),
        keys_(room_),
        best_keys_(room_ / kRun),
        indices_(room_) {
    bool is_hopeless = true;
    for (int64_t i = 0, first = image * size_; i < size_; ++i) {
      put(i, i, read_corners<T>(problem.boxes, first + i), problem.scores.get<T>(first + i));
      is_hopeless &= keeps_nothing(problem, field(kScore)[i]);
    }
    if (is_hopeless) live_ = 0;
    close_runs();
  }

  bool is_empty() const { return live_ == 0; }

  // The index and score of the best box, which leaves and lowers the scores of the others.
  std::pair<int, T> take_best(bool is_first) {
    const Key* runs = best_keys_.data();
    const Key key = least(runs, ceil_div(size_, kRun));
    int64_t best = kRun * (std::find(runs, runs + room_ / kRun, key) - runs);
    while (keys_[best] != key) ++best;
    const std::pair taken{indices_[best], field(kScore)[best]};
    const Corners<T> box = box_at(best);
    remove(best);
    rank_run(best - best % kRun);
    for (int64_t start = 0; start < size_; start += kRun) rescore_run(start, box);
    if (is_first) {
      for (int64_t i = 0; i < size_; ++i) {
        if (keys_[i] != kRemoved<T> && is_too_low(i)) remove(i);
      }
    }
    if (is_first || live_ < size_ - size_ / 4 - kRun) compact();
    return taken;
  }

 private:
  enum { kX1, kY1, kX2, kY2, kScore };

  T* field(int which) const { return fields_.data() + which * room_; }
  bool is_too_low(int64_t i) const { return field(kScore)[i] < static_cast<T>(problem_.min_score); }

  Corners<T> box_at(int64_t i) const {
    return {field(kX1)[i], field(kY1)[i], field(kX2)[i], field(kY2)[i]};
  }

  XLA_OPS_INLINE static Key least(const Key* keys, int64_t count) {
    Key found = kRemoved<T>;
    for (int64_t i = 0; i < count; ++i) found = lesser(found, keys[i]);
    return found;
  }

  void put(int64_t i, int index, const Corners<T>& box, T score) {
    field(kX1)[i] = box.x1, field(kY1)[i] = box.y1, field(kX2)[i] = box.x2, field(kY2)[i] = box.y2;
    field(kScore)[i] = score, keys_[i] = score_key(score), indices_[i] = index;
  }

  void blank(int64_t i) { field(kX2)[i] = -kInfinity<T>, keys_[i] = kRemoved<T>; }
  void remove(int64_t i) { blank(i), --live_; }
  void rank_run(int64_t start) { best_keys_[start / kRun] = least(&keys_[start], kRun); }

  void close_runs() {
    for (int64_t i = size_; i % kRun != 0; ++i) put(i, 0, {}, 0), blank(i);
    for (int64_t start = 0; start < size_; start += kRun) rank_run(start);
  }

  void compact() {
    int64_t count = 0;
    for (int64_t i = 0; i < size_; ++i) {
      if (keys_[i] != kRemoved<T>) put(count++, indices_[i], box_at(i), field(kScore)[i]);
    }
    size_ = count;
    close_runs();
  }

  XLA_OPS_INLINE void rescore_run(int64_t start, const Corners<T>& best) {
    uint64_t met = 0;
    XLA_OPS_UNROLL
    for (int i = 0; i < kRun; i += kLanes<T>) {
      const auto at = [&](int which)
                          __attribute__((always_inline)) { return field(which) + start + i; };
      const uint32_t lanes =
          lanes_above(load(at(kX2)), splat(best.x1)) & lanes_above(splat(best.x2), load(at(kX1))) &
          lanes_above(load(at(kY2)), splat(best.y1)) & lanes_above(splat(best.y2), load(at(kY1)));
      met |= uint64_t{lanes} << i;
    }
    if (met == 0) return;
    for (; met != 0; met &= met - 1) {
      const int64_t i = start + std::countr_zero(met);
      keys_[i] = score_key(field(kScore)[i] *= decay(problem_, best, box_at(i)));
      if (is_too_low(i)) remove(i);
    }
    rank_run(start);
  }

  const SoftNms& problem_;
  int64_t size_, live_, room_;
  Scratch<T> fields_;
  Scratch<Key> keys_, best_keys_;
  Scratch<int> indices_;
};

template <typename T>
void suppress(const SoftNms& batch, int64_t image) {
  const SoftNms problem = batch.of_image<T>(image);
  Remaining<T> remaining(problem, image);
  const int64_t first = image * problem.limit;
  int count = 0;
  for (int i = 0; i < problem.limit; ++i) {
    const auto [index, score] =
        remaining.is_empty() ? std::pair{-1, T(0)} : remaining.take_best(count++ == 0);
    problem.indices.set(first + i, index);
    static_cast<T*>(problem.kept_scores)[first + i] = score;
  }
  problem.counts.set(image, count);
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const SoftNms& problem, const Threads& threads) {
  const double rounds = lesser(problem.limit, problem.boxes_per_image);
  threads.for_nanoseconds(problem.images * rounds * (100 + 0.1 * problem.boxes_per_image))
      .parallel_for(problem.images, [&](int64_t image) {
        problem.in_double ? suppress<double>(problem, image) : suppress<float>(problem, image);
      });
}

}  // namespace xla_ops
