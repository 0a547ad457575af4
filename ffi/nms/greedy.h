// What every greedy pass over ranked boxes does.
#pragma once

#include "nms/kept_boxes.h"
#include "nms/ranking.h"

XLA_OPS_BEGIN_ISA

template <typename Kind>
[[gnu::noinline]] void read_boxes(const Nms& problem, const int64_t* indices, int count,
                                  typename Kind::Box* to) {
  Kind::read(problem.boxes, indices, count, to);
}

// A few boxes from all along a list, without the inert ones.
template <typename Kind>
class BoxSample {
  using T = typename Kind::T;

 public:
  static constexpr int kMost = 63;

  // `first` is the index of the image's first box.
  BoxSample(const Nms& problem, int64_t first, Candidates<T> candidates) {
    int64_t indices[kMost];
    typename Kind::Box boxes[kMost];
    for (int i = 0; i < kMost; ++i)
      indices[i] = first + candidates[i * candidates.size() / kMost].index;
    read_boxes<Kind>(problem, indices, kMost, boxes);
    for (const auto& box : boxes) {
      if (!Kind::is_inert(box, T(0))) bounds_[count_++] = box.bounds;
    }
  }

  bool empty() const { return count_ == 0; }

  // The value of `measure(bounds)` that this share of the boxes is below.
  template <typename Measure>
  [[gnu::noinline]] T quantile(double share, Measure measure) const {
    T values[kMost];
    std::transform(bounds_, bounds_ + count_, values, measure);
    T* chosen = values + static_cast<int>(share * count_);
    std::nth_element(values, chosen, values + count_);
    return *chosen;
  }

  // The width and height of this many typical boxes.
  std::pair<T, T> size_of(T boxes) const {
    const auto length = [&](auto measure) {
      return std::clamp<T>(boxes * quantile(0.5, measure), 1e-30, 1e30);
    };
    return {length([](const Corners<T>& b) { return b.x2 - b.x1; }),
            length([](const Corners<T>& b) { return b.y2 - b.y1; })};
  }

 private:
  Corners<T> bounds_[kMost];
  int count_ = 0;
};

// A few times the size of a typical candidate. A short list is faster to scan whole.
template <typename Kind, typename T = typename Kind::T>
std::pair<T, T> cell_for(int64_t most, const Nms& problem, int64_t first,
                         Candidates<T> candidates) {
  if (most > 512 && !candidates.empty()) {
    const BoxSample<Kind> sample(problem, first, candidates);
    if (!sample.empty()) return sample.size_of(Kind::kBoxesAcrossACell);
  }
  return {kInfinity<T>, kInfinity<T>};
}

template <typename Kind, typename T = typename Kind::T>
KeptBoxes<Kind> room_to_keep(int64_t most, const Nms& problem, int64_t first,
                             Candidates<T> candidates) {
  const auto cell = cell_for<Kind>(most, problem, first, candidates);
  return {static_cast<T>(problem.iou_threshold), most, problem.classes.data != nullptr, cell.first,
          cell.second};
}

// Reading boxes ahead, in a loop of its own, lets their cache misses overlap.
template <typename Kind>
struct BoxesAhead {
  static constexpr size_t kMost = KeptBoxes<Kind>::kMostExpected;

  typename Kind::Box boxes[kMost];
  uint64_t labels[kMost];
  size_t count = 0;

  // Reads the first kMost candidates, apart from those that `is_skipped(index)`.
  template <typename IsSkipped>
  XLA_OPS_INLINE Candidates<typename Kind::T> read(const Nms& problem, int64_t first,
                                                   Candidates<typename Kind::T> candidates,
                                                   IsSkipped is_skipped) {
    candidates = candidates.first(lesser(kMost, candidates.size()));
    int64_t indices[kMost];
    size_t size = 0;
    for (const auto& candidate : candidates) {
      indices[size] = first + candidate.index;
      size += !is_skipped(candidate.index);
    }
    for (size_t i = 0; i < size; ++i)
      labels[i] = problem.classes.data ? problem.classes.get(indices[i]) : 0;
    read_boxes<Kind>(problem, indices, count = size, boxes);
    return candidates;
  }
};

XLA_OPS_END_ISA
