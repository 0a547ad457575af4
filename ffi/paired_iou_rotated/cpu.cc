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
  T at[5][kRun];

  // With zeros up to a whole vector.
  void read(FloatBuffer boxes, int64_t first, int count) {
    T rows[5 * kRun];
    with_elements<T>(boxes, [&](auto* from) { convert(from + 5 * first, rows, 5 * count); });
    std::fill(rows + 5 * count, rows + 5 * round_up(count, kLanes<T>), T(0));
    for (int i = 0; i < round_up(count, kLanes<T>); ++i) {
      for (int column = 0; column < 4; ++column) at[column][i] = rows[5 * i + column];
      at[4][i] = within_a_turn(rows[5 * i + 4]);
    }
  }

  void write(FloatBuffer boxes, int64_t first, int count) const {
    T rows[5 * kRun];
    for (int i = 0; i < count; ++i) {
      for (int column = 0; column < 5; ++column) rows[5 * i + column] = at[column][i];
    }
    with_elements<T>(boxes, [&](auto* to) { convert(rows, to + 5 * first, 5 * count); });
  }

  XLA_OPS_INLINE RotatedBox<T> box(int i) const {
    return rotated_box(at[0][i], at[1][i], at[2][i], at[3][i], at[4][i]);
  }
  XLA_OPS_INLINE T sign(int i) const { return at[2][i] < 0 ? T(-1) : T(1); }
  XLA_OPS_INLINE void set(int i, const BoxSlopes<T>& s) {
    at[0][i] = s.x, at[1][i] = s.y, at[2][i] = s.width, at[3][i] = s.height, at[4][i] = s.degrees;
  }
};

template <typename T>
void run(const PairedIou& problem, int64_t first, int count) {
  Columns<T> a, b;
  a.read(problem.boxes[0], first, count), b.read(problem.boxes[1], first, count);
  T overlaps[kRun], areas[2][kRun], ious[kRun];
  for (int start = 0; start < count; start += kLanes<T>) {
    XLA_OPS_VECTORISE
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const int i = start + lane;
      const RotatedBox<T> one = a.box(i), other = b.box(i);
      overlaps[i] = rotated_overlap(one, other).area;
      areas[0][i] = one.area, areas[1][i] = other.area;
    }
  }
  for (int i = 0; i < count; ++i)
    ious[i] = overlaps[i] / whole_area(overlaps[i], areas[0][i], areas[1][i], problem.over_first);
  with_elements<T>(problem.iou, [&](auto* to) { convert(ious, to + first, count); });
}

template <typename T>
void run(const PairedIouBackward& problem, int64_t first, int count) {
  Columns<T> a, b, of_a, of_b;
  a.read(problem.boxes[0], first, count), b.read(problem.boxes[1], first, count);
  T grad[kRun] = {};
  with_elements<T>(problem.iou, [&](auto* from) { convert(from + first, grad, count); });
  const T in_union = problem.over_first ? 0 : 1;
  for (int start = 0; start < count; start += kLanes<T>) {
    XLA_OPS_VECTORISE
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const int i = start + lane;
      const auto found = iou_gradients(a.box(i), b.box(i), a.sign(i), b.sign(i), in_union, grad[i]);
      of_a.set(i, found.first), of_b.set(i, found.second);
    }
  }
  of_a.write(problem.gradients[0], first, count), of_b.write(problem.gradients[1], first, count);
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
