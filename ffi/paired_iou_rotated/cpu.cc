// A run of pairs is turned into columns, so that vectors run along the pairs.
#include <algorithm>

#include "paired_iou_rotated/problem.h"
#include "paired_iou_rotated/slopes.h"
#include "runtime/kernel.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA
namespace {

constexpr int kRun = 64;

template <typename T>
struct alignas(64) Columns {
  T at[7][kRun];

  // With zeros up to a whole vector.
  template <int kWidth>
  void read(FloatBuffer boxes, int64_t first, int count) {
    T rows[kWidth * kRun];
    with_elements<T>(boxes,
                     [&](auto* from) { convert(from + kWidth * first, rows, kWidth * count); });
    std::fill(rows + kWidth * count, rows + kWidth * round_up(count, kLanes<T>), T(0));
    for (int i = 0; i < round_up(count, kLanes<T>); ++i) {
      const auto row = BoxRow<T>::from([&](int j) { return rows[kWidth * i + j]; }, kWidth == 7);
      set(i, {row.x, row.y, row.width, row.height, row.degrees, row.span.centre, row.span.length});
    }
  }

  template <int kWidth>
  void write(FloatBuffer boxes, int64_t first, int count) const {
    T rows[kWidth * kRun];
    for (int i = 0; i < count; ++i) {
      const BoxSlopes<T> slopes{at[0][i], at[1][i], at[2][i], at[3][i],
                                at[4][i], at[5][i], at[6][i]};
      slopes.write([&](int j, T slope) { rows[kWidth * i + j] = slope; }, kWidth == 7);
    }
    with_elements<T>(boxes, [&](auto* to) { convert(rows, to + kWidth * first, kWidth * count); });
  }

  void read(const PairedIou& problem, int set, int64_t first, int count) {
    if (problem.is_3d) return read<7>(problem.boxes[set], first, count);
    read<5>(problem.boxes[set], first, count);
  }

  void write(const PairedIouBackward& problem, int set, int64_t first, int count) const {
    if (problem.is_3d) return write<7>(problem.gradients[set], first, count);
    write<5>(problem.gradients[set], first, count);
  }

  XLA_OPS_INLINE BoxRow<T> row(int i) const {
    return {at[0][i], at[1][i], at[2][i], at[3][i], at[4][i], {at[5][i], at[6][i]}};
  }
  XLA_OPS_INLINE void set(int i, const BoxSlopes<T>& s) {
    at[0][i] = s.x, at[1][i] = s.y, at[2][i] = s.width, at[3][i] = s.height, at[4][i] = s.degrees;
    at[5][i] = s.centre, at[6][i] = s.length;
  }
};

template <typename T>
void run(const PairedIou& problem, int64_t first, int count) {
  Columns<T> a, b;
  a.read(problem, 0, first, count), b.read(problem, 1, first, count);
  T overlaps[kRun], areas[2][kRun], ious[kRun];
  for (int start = 0; start < count; start += kLanes<T>) {
    XLA_OPS_VECTORISE
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const int i = start + lane;
      const RotatedBox<T> one = a.row(i).footprint(), other = b.row(i).footprint();
      overlaps[i] = rotated_overlap(one, other).area;
      areas[0][i] = one.area, areas[1][i] = other.area;
    }
  }
  for (int i = 0; i < count; ++i)
    ious[i] = iou_with_spans(overlaps[i], areas[0][i], areas[1][i], a.row(i).span, b.row(i).span,
                             problem.over_first);
  with_elements<T>(problem.iou, [&](auto* to) { convert(ious, to + first, count); });
}

template <typename T>
void run(const PairedIouBackward& problem, int64_t first, int count) {
  Columns<T> a, b, of_a, of_b;
  a.read(problem, 0, first, count), b.read(problem, 1, first, count);
  T grad[kRun] = {};
  with_elements<T>(problem.iou, [&](auto* from) { convert(from + first, grad, count); });
  const T in_union = problem.over_first ? 0 : 1;
  for (int start = 0; start < count; start += kLanes<T>) {
    XLA_OPS_VECTORISE
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const int i = start + lane;
      const auto found = iou_gradients(a.row(i), b.row(i), in_union, grad[i]);
      of_a.set(i, found.first), of_b.set(i, found.second);
    }
  }
  of_a.write(problem, 0, first, count), of_b.write(problem, 1, first, count);
}

template <typename Problem>
void run_all(const Problem& problem, const Threads& threads) {
  threads.for_nanoseconds(15. * problem.pairs)
      .parallel_ranges(problem.pairs, 16 * kRun, [&](int64_t first, int64_t end) {
        with_compute_type(problem.boxes[0].dtype, [&]<typename T>() {
          for (; first < end; first += kRun)
            run<T>(problem, first, lesser<int64_t>(end - first, kRun));
        });
      });
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const PairedIou& problem, const Threads& threads) {
  run_all(problem, threads);
}

template <>
void run_cpu<kIsa>(const PairedIouBackward& problem, const Threads& threads) {
  run_all(problem, threads);
}

}  // namespace xla_ops
