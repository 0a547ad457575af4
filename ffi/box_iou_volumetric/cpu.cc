// A tile's second boxes are laid out by coordinate, and vectors run along them.
#include "box_iou_volumetric/problem.h"
#include "runtime/kernel.h"
#include "runtime/simd.h"

XLA_OPS_BEGIN_ISA
namespace {

constexpr int kRows = 128, kColumns = 512;

template <typename T>
void fill_tile(const VolumetricIou& problem, int64_t image, int top, int left) {
  const int rows = lesser(problem.rows - top, kRows),
            columns = lesser(problem.columns - left, kColumns);
  T x1[kColumns], y1[kColumns], z1[kColumns], x2[kColumns], y2[kColumns], z2[kColumns];
  for (int i = 0; i < columns; ++i) {
    const Cuboid<T> box = read_cuboid<T>(problem.second, image * problem.columns + left + i);
    x1[i] = box.base.x1, y1[i] = box.base.y1, z1[i] = box.z1;
    x2[i] = box.base.x2, y2[i] = box.base.y2, z2[i] = box.z2;
  }
  for (int64_t row = image * problem.rows + top, end = row + rows; row < end; ++row) {
    const Cuboid<T> box = read_cuboid<T>(problem.first, row);
    T* results = static_cast<T*>(problem.iou.data) + row * problem.columns + left;
    XLA_OPS_VECTORISE
    for (int i = 0; i < columns; ++i)
      results[i] = iou_of(box, Cuboid<T>{{x1[i], y1[i], x2[i], y2[i]}, z1[i], z2[i]});
  }
}

}  // namespace
XLA_OPS_END_ISA

namespace xla_ops {

template <>
void run_cpu<kIsa>(const VolumetricIou& problem, const Threads& threads) {
  const int64_t down = ceil_div(problem.rows, kRows), across = ceil_div(problem.columns, kColumns);
  const auto fill = problem.iou.dtype == DType::kF64 ? fill_tile<double> : fill_tile<float>;
  threads.for_nanoseconds(0.5 * problem.images * problem.rows * problem.columns)
      .parallel_for(problem.images * down * across, [&](int64_t tile) {
        fill(problem, tile / across / down, tile / across % down * kRows, tile % across * kColumns);
      });
}

}  // namespace xla_ops
