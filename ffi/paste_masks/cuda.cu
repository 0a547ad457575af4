// The images are cleared at the memory's full speed. A block then draws a band of rows of one box,
// with a warp to a row.
#include "paste_masks/problem.h"
#include "runtime/device.cuh"
#include "runtime/launch.cuh"

namespace xla_ops {
namespace paste_cuda {

constexpr int kThreads = 256, kBand = 32;

template <typename T>
__global__ void __launch_bounds__(kThreads, sizeof(T) == 8 ? 2 : 4)
    draw(const __grid_constant__ Paste problem) {
  Digits<unsigned> block{blockIdx.x};
  const int64_t top = kBand * int64_t{block.next(ceil_div(problem.height, kBand))},
                mask = block.rest;
  const PasteAxis<T> across(problem, mask, 0), down(problem, mask, 1);
  const unsigned side = problem.side;
  const auto read = [&](unsigned row, unsigned column) {
    return row < side && column < side ? problem.masks.get<T>((mask * side + row) * side + column)
                                       : T(0);
  };
  const int64_t bottom = lesser<int64_t>(top + kBand, down.end);
  for (int64_t y = greater<int64_t>(top, down.begin) + warp_index(); y < bottom;
       y += kThreads / kWarpSize) {
    const Blend<T> rows = down.at(y);
    for (int64_t x = int64_t{across.begin} + lane_index(); x < across.end; x += kWarpSize) {
      const Blend<T> columns = across.at(x);
      const auto widened = [&](int row) {
        return columns.of(read(row, columns.first), read(row, columns.second));
      };
      const T value = rows.of(widened(rows.first), widened(rows.second));
      const int64_t at = (mask * problem.height + y) * problem.width + x;
      if (problem.is_binary)
        static_cast<uint8_t*>(problem.pasted.data)[at] = value > static_cast<T>(problem.threshold);
      else
        store_float(problem.pasted, at, value);
    }
  }
}

}  // namespace paste_cuda

template <>
void run_cuda(const Paste& problem, Stream stream) {
  using namespace paste_cuda;
  with_compute_type(problem.masks.dtype, [&]<typename T>() {
    const int64_t pixels = problem.count * problem.height * problem.width;
    if (pixels == 0) return;
    fill_bytes(problem.pasted.data, problem.background<T>(), pixels * problem.pixel_bytes(),
               stream);
    launch(draw<T>, {problem.count * ceil_div(problem.height, kBand), kThreads}, stream, problem);
  });
}

}  // namespace xla_ops
