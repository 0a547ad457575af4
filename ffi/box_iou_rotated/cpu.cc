// A tile's pairs are screened by their upright bounds. Those that are left queue up until they fill
// a vector, whichever rows they are from.
#include <algorithm>
#include <bit>

#include "box_iou_rotated/boxes.h"
#include "box_iou_rotated/problem.h"
#include "runtime/kernel.h"
#include "runtime/memory.h"

XLA_OPS_BEGIN_ISA
namespace {

constexpr int kRows = 128, kColumns = 1024;

template <typename T>
class NearPairs {
 public:
  explicit NearPairs(bool over_first) : over_first_(over_first) {}

  // For the pair that is added next.
  XLA_OPS_INLINE void set_spans(const Span<T>& a, const Span<T>& b) {
    spans_[0][count_] = a, spans_[1][count_] = b;
  }

  XLA_OPS_INLINE void add(const RotatedBox<T>& a, const RotatedBox<T>& b, T* result) {
    first_.set(count_, a);
    second_.set(count_, b);
    cos_[count_] = a.rotation.cos, sin_[count_] = a.rotation.sin;
    results_[count_] = result;
    if (++count_ == kCapacity) finish();
  }

  void finish() {
    T overlaps[kCapacity], ious[kCapacity];
    XLA_OPS_VECTORISE
    for (int i = 0; i < kCapacity; ++i) {
      RotatedBox<T> a = first_.get(i);
      a.rotation = {cos_[i], sin_[i]};
      overlaps[i] = rotated_overlap(a, second_.get(i)).area;
    }
    for (int i = 0; i < kCapacity; ++i) {
      ious[i] = iou_with_spans(overlaps[i], first_.area[i], second_.area[i], spans_[0][i],
                               spans_[1][i], over_first_);
    }
    for (int i = 0; i < count_; ++i) *results_[i] = ious[i];
    count_ = 0;
  }

 private:
  static constexpr int kCapacity = 32;
  RotatedRivals<T, kCapacity> first_{}, second_{};
  T cos_[kCapacity] = {}, sin_[kCapacity] = {}, *results_[kCapacity];
  Span<T> spans_[2][kCapacity];
  int count_ = 0;
  bool over_first_;
};

template <typename T>
struct Columns {
  T x[kColumns], y[kColumns], x_reach[kColumns], y_reach[kColumns];
  RotatedBox<T> boxes[kColumns];
  Span<T> spans[kColumns];
};

template <typename T>
XLA_OPS_INLINE uint32_t lanes_apart(const T* centres, const T* reaches, T centre, T reach,
                                    int count) {
  const Vec<T> gap = load(centres, count) - centre;
  return lanes_above(lane_max(gap, -gap), load(reaches, count) + reach);
}

template <typename T>
void fill_tile(const RotatedIou& problem, int64_t image, int top, int left) {
  const int rows = lesser(problem.rows - top, kRows);
  const int columns = lesser(problem.columns - left, kColumns);
  const Scratch<Columns<T>> scratch(1);
  Columns<T>& all = scratch[0];
  const int64_t first_row = image * problem.rows + top;
  const int64_t first_column = image * problem.columns + left;
  const bool is_3d = problem.is_3d;
  read_rotated_boxes<T>(
      problem.second, columns, [&](int i) { return first_column + i; },
      [&](int i, const RotatedBox<T>& box) {
        all.x[i] = box.x, all.x_reach[i] = box.x_reach();
        all.y[i] = box.y, all.y_reach[i] = box.y_reach();
        all.boxes[i] = box;
        if (is_3d) all.spans[i] = BoxRow<T>::read(problem.second, first_column + i, true).span;
      },
      is_3d);
  NearPairs<T> near(problem.over_first);
  const auto fill_row = [&](int row, const RotatedBox<T>& box) {
    T* results = static_cast<T*>(problem.iou) + (first_row + row) * problem.columns + left;
    std::fill_n(results, columns, T(0));
    const T x_reach = box.x_reach(), y_reach = box.y_reach();
    const Span<T> span =
        is_3d ? BoxRow<T>::read(problem.first, first_row + row, true).span : Span<T>{};
    for (int start = 0; start < columns; start += 64) {
      uint64_t lanes = 0;
      for (int i = start; i < lesser(start + 64, columns); i += kLanes<T>) {
        const int count = lesser(columns - i, kLanes<T>);
        const uint32_t apart = lanes_apart(all.x + i, all.x_reach + i, box.x, x_reach, count) |
                               lanes_apart(all.y + i, all.y_reach + i, box.y, y_reach, count);
        lanes |= uint64_t{~apart & ((1u << count) - 1)} << (i - start);
      }
      for (; lanes != 0; lanes &= lanes - 1) {
        const int column = start + std::countr_zero(lanes);
        if (is_3d) near.set_spans(span, all.spans[column]);
        near.add(box, all.boxes[column], results + column);
      }
    }
  };
  read_rotated_boxes<T>(problem.first, rows, [&](int i) { return first_row + i; }, fill_row, is_3d);
  near.finish();
}

template <typename T>
void run(const RotatedIou& problem, const Threads& threads) {
  const int64_t down = ceil_div(problem.rows, kRows), across = ceil_div(problem.columns, kColumns);
  const int64_t pairs = problem.images * problem.rows * problem.columns;
  advise_huge_pages(problem.iou, pairs * sizeof(T));
  threads.for_nanoseconds(pairs).parallel_for(problem.images * down * across, [&](int64_t tile) {
    fill_tile<T>(problem, tile / across / down, tile / across % down * kRows,
                 tile % across * kColumns);
  });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const RotatedIou& problem, const Threads& threads) {
  if (problem.in_double)
    run<double>(problem, threads);
  else
    run<float>(problem, threads);
}

}  // namespace xla_ops
